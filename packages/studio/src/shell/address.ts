/** Where the user is. It is kept in the fragment, so that a reload and the back button work. */

import { useSyncExternalStore } from "react";

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

/** `["runs", "a/b"]` for `#/runs/a%2Fb`. */
export function usePath(): string[] {
  const fragment = useSyncExternalStore(subscribe, () => location.hash);
  try {
    return fragment.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

export const linkTo = (...path: string[]) => `#/${path.map(encodeURIComponent).join("/")}`;

export function navigate(...path: string[]): void {
  location.hash = linkTo(...path);
}
