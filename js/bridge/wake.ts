/** A promise for each piece of native I/O. `src/binding/wake.rs` is the other half. */

import { addAbortListener, removeAbortListener } from "../abort/listeners.js";
import { addon } from "./addon.js";
import { enter } from "./entry.js";
import { Operation } from "./generated.js";

const waiting = new Map<number, () => void>();
let isOpen = false;

/** Resolves when the work that holds `ticket` has ended, or rejects when `signal` is aborted. */
export function ended(ticket: number, signal: AbortSignal | undefined): Promise<void> {
  if (!isOpen) addon.wakeOpen(deliver);
  isOpen = true;
  if (waiting.size === 0) addon.wakeHold(true);
  return new Promise((resolve, abort) => {
    waiting.set(ticket, resolve);
    if (!signal) return;
    const listener = { abort };
    addAbortListener(signal, listener);
    waiting.set(ticket, () => {
      removeAbortListener(signal, listener);
      resolve();
    });
  });
}

/** Work that many runs start in step then costs one wake-up of an I/O thread, and not one each. */
export function runJobsSoon(): void {
  Promise.resolve().then(() => enter(Operation.RunJobs));
}

function deliver(ticket: number): void {
  waiting.get(ticket)?.();
  waiting.delete(ticket);
  if (waiting.size === 0) addon.wakeHold(false);
}
