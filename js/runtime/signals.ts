/** Following an `AbortSignal`: checks, waits and time limits. */

import { onAbort } from "../abort/listeners.js";

/** Throws the signal's own reason once it has been aborted. */
export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw signal.reason;
}

/** A signal that follows both. Where only one applies, that one itself. */
export function eitherSignal(
  first: AbortSignal | undefined,
  second: AbortSignal | undefined,
): AbortSignal | undefined {
  return first && second && first !== second ? AbortSignal.any([first, second]) : (first ?? second);
}

/** Waits, unless the signal is or gets aborted. */
export function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    throwIfAborted(signal);
    const timer = setTimeout(() => resolve(stopListening()), milliseconds);
    const stopListening = onAbort(signal, (reason) => {
      clearTimeout(timer);
      stopListening();
      reject(reason);
    });
  });
}

/**
 * Gives `work` a signal that follows `outer`, and fails at the deadline without waiting for it. An
 * abort of `outer` is only passed on, so the work is still waited for.
 */
export function within<T>(
  milliseconds: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    throwIfAborted(outer);
    const controller = new AbortController();
    const stopListening = onAbort(outer, (reason) => controller.abort(reason));
    const timer = setTimeout(() => {
      stopListening();
      controller.abort(new DOMException(`Node timed out after ${milliseconds} ms`, "TimeoutError"));
      reject(controller.signal.reason);
    }, milliseconds);
    const end = () => {
      clearTimeout(timer);
      stopListening();
    };
    work(controller.signal).finally(end).then(resolve, reject);
  });
}
