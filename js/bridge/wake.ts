/** A promise for each piece of native I/O. `src/binding/wake.rs` is the other half. */

import { addAbortListener, removeAbortListener } from "../abort/listeners.js";
import { builtin } from "../builtins.js";
import { addon } from "./addon.js";
import { enter } from "./entry.js";
import { Operation } from "./generated.js";

/**
 * Runs that are resumed together take their steps in turns, so each one's request is alive until all
 * have ended theirs. Without a bound, a large commit would also hold up the event loop for seconds,
 * and the disk would be idle until the last run had made its next entry.
 */
export const MAX_RESUMED_AT_ONCE = 32;

/** Taken early, so that a host's fake timers do not hold up our I/O. */
const { setImmediate } = builtin("node:timers");
const due: number[] = [];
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
  if (due.push(ticket) === 1) Promise.resolve().then(resumeSome);
}

function resumeSome(): void {
  for (const ticket of due.splice(0, MAX_RESUMED_AT_ONCE)) {
    waiting.get(ticket)?.();
    waiting.delete(ticket);
  }
  if (due.length > 0) setImmediate(resumeSome);
  if (waiting.size === 0) addon.wakeHold(false);
}
