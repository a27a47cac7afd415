/**
 * Lets any number of waits listen to one `AbortSignal`. They share a listener, since a signal finds
 * listeners by scanning, and older versions of Node.js warn at the eleventh.
 */

export interface AbortListener {
  abort(reason: unknown): void;
}

class AbortListeners extends Set<AbortListener> {
  handleEvent({ target }: Event): void {
    for (const listener of this) listener.abort((target as AbortSignal).reason);
  }
}

const listeners = new WeakMap<AbortSignal, AbortListeners>();

export function addAbortListener(signal: AbortSignal, listener: AbortListener): void {
  const known = listeners.get(signal) ?? new AbortListeners();
  if (known.size === 0) signal.addEventListener("abort", known);
  listeners.set(signal, known.add(listener));
}

export function removeAbortListener(signal: AbortSignal, listener: AbortListener): void {
  const known = listeners.get(signal);
  if (known?.delete(listener) && known.size === 0) signal.removeEventListener("abort", known);
}

/** Calls `abort` when the signal is aborted, until the returned function is called. */
export function onAbort(
  signal: AbortSignal | undefined,
  abort: AbortListener["abort"],
): () => void {
  if (!signal) return () => {};
  const listener = { abort };
  addAbortListener(signal, listener);
  return () => removeAbortListener(signal, listener);
}
