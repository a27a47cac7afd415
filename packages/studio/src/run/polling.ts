/** Answers of the server that are kept fresh, since other tabs and processes make runs too. */

import { useEffect, useState } from "react";
import { create } from "zustand";
import { type ApiError, api } from "../shell/api.js";

export const POLL_MS = 2000;

/** Counts the changes that this tab has seen, after each of which all is asked for at once. */
const useChanges = create(() => 0);

export const noteChange = () => useChanges.setState((count) => count + 1, true);

interface Polled<T> {
  readonly path?: string;
  readonly data?: T | undefined;
  readonly error?: ApiError | undefined;
}

/** The last answer stays while the server is away. */
export function usePolled<T>(path: string): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  const changes = useChanges();
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    async function poll() {
      const answer = await api<T>(path, { signal }).then(
        (data) => ({ data, error: undefined }),
        (error: ApiError) => (isPassing(error) ? {} : { data: undefined, error }),
      );
      if (signal.aborted) return;
      setPolled((before) => {
        const now = { ...(before.path === path && before), path, ...answer };
        return JSON.stringify(now) === JSON.stringify(before) ? before : now;
      });
    }
    (async () => {
      while (!signal.aborted) {
        if (!document.hidden) await poll();
        await pause(POLL_MS, signal);
      }
    })();
    return () => controller.abort();
  }, [path, changes]);
  return polled.path === path ? polled : {};
}

/** The frame tells of a server that is away or refuses the token. */
export const isPassing = ({ status }: ApiError) => [0, 401, 503].includes(status);

/** Ends early with `signal`. */
export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", end);
  });
}
