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

/** The listeners of one signal. They share one of its own, as it finds those by scanning. */
class Listeners extends Set<() => void> {
  handleEvent(): void {
    for (const listener of this) listener();
  }
}

const listeners = new WeakMap<AbortSignal, Listeners>();

/** Calls `listener` when the signal is aborted, until the returned function is called. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const known = listeners.get(signal) ?? new Listeners();
  if (known.size === 0) signal.addEventListener("abort", known);
  listeners.set(signal, known.add(listener));
  return () => {
    if (known.delete(listener) && known.size === 0) signal.removeEventListener("abort", known);
  };
}

/** Waits, unless the signal is or gets aborted. */
export function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    throwIfAborted(signal);
    const timer = setTimeout(() => resolve(stopListening()), milliseconds);
    const stopListening = onAbort(signal, () => {
      clearTimeout(timer);
      stopListening();
      reject(signal?.reason);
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
    const stopListening = onAbort(outer, () => controller.abort(outer?.reason));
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
