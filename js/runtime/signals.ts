/** Following an `AbortSignal`: checks and waits. */

import { onAbort } from "../abort/listeners.js";

/** Throws the signal's own reason once it has been aborted. */
export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw signal.reason;
}

/**
 * A signal that follows both. Where only one applies, that one itself. Node.js keeps some of what
 * `AbortSignal.any` was given for ever, so work that knows its own end takes a `Deadline` instead.
 */
export function eitherSignal(
  first: AbortSignal | undefined,
  second: AbortSignal | undefined,
): AbortSignal | undefined {
  if (!first || !second || first === second) return first ?? second;
  return [first, second].find((it) => it.aborted) ?? AbortSignal.any([first, second]);
}

/** Waits, unless one of the signals is or gets aborted. */
export function pause(
  milliseconds: number,
  ...signals: (AbortSignal | undefined)[]
): Promise<void> {
  return new Promise((resolve, reject) => {
    signals.forEach(throwIfAborted);
    const end = () => {
      clearTimeout(timer);
      for (const stopListening of listening) stopListening();
    };
    const timer = setTimeout(() => resolve(end()), milliseconds);
    const listening = signals.map((signal) =>
      onAbort(signal, (reason) => {
        end();
        reject(reason);
      }),
    );
  });
}
