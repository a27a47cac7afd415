/** Following an `AbortSignal`: checks and waits. */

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
