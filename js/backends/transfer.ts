/** One request of the native HTTP client. `src/backends/http` does the work. */

import type { NativeObject } from "../bridge/index.js";
import { builtin } from "../builtins.js";

export interface NativeRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly redirect?: Request["redirect"];
  /** The body, as text or as bytes in Latin-1. */
  readonly text?: string;
  readonly bytes?: string | undefined;
}

export interface Transfer<Head, Piece> {
  head(): Promise<Head>;
  read(): Promise<Piece>;
  cancel(): void;
}

/** How long bodies may be read before timers, signals and other I/O get their turn. */
const MAX_BUSY_MS = 10;

let nextTurn: Promise<void> | undefined;
let busySince = 0;

/**
 * Passes a piece on. While a fast server keeps a transfer's inbox full, each read is answered
 * within a microtask, so the event loop would never turn.
 */
export function afterDueTurn<T>(piece: T): T | Promise<T> {
  if (nextTurn)
    return performance.now() - busySince > MAX_BUSY_MS ? nextTurn.then(() => piece) : piece;
  busySince = performance.now();
  nextTurn = builtin("node:timers/promises")
    .setImmediate()
    .then(() => {
      nextTurn = undefined;
    });
  return piece;
}

/** Closes the connection if the body is unfinished, and frees the transfer. Call it once. */
export function endTransfer(transfer: NativeObject<{ cancel(): void }>): void {
  transfer.cancel();
  transfer.release();
}

/** The errors of Node's `fetch` before and during the body, by which hosts tell network faults. */
export function fetchFailed(cause: unknown): never {
  throw new TypeError("fetch failed", { cause });
}

export function terminated(cause: unknown): never {
  throw new TypeError("terminated", { cause });
}
