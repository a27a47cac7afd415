/**
 * Lets any number of waits follow one `AbortSignal`. They share a listener, since a signal finds
 * listeners by scanning, and older versions of Node.js warn at the eleventh.
 */

export interface Follower {
  abort(reason: unknown): void;
}

class Followers extends Set<Follower> {
  handleEvent({ target }: Event): void {
    for (const follower of this) follower.abort((target as AbortSignal).reason);
  }
}

const followers = new WeakMap<AbortSignal, Followers>();

export function follow(signal: AbortSignal, follower: Follower): void {
  const known = followers.get(signal) ?? new Followers();
  if (known.size === 0) signal.addEventListener("abort", known);
  followers.set(signal, known.add(follower));
}

export function unfollow(signal: AbortSignal, follower: Follower): void {
  const known = followers.get(signal);
  if (known?.delete(follower) && known.size === 0) signal.removeEventListener("abort", known);
}

/** Calls `abort` when the signal is aborted, until the returned function is called. */
export function onAbort(signal: AbortSignal | undefined, abort: Follower["abort"]): () => void {
  if (!signal) return () => {};
  const follower = { abort };
  follow(signal, follower);
  return () => unfollow(signal, follower);
}
