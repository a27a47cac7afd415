/** What the user has typed or chosen, and the server does not have. A reload keeps it. */

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

const MAX_DRAFTS = 100;

const useDrafts = create(
  persist((): Record<string, string | undefined> => ({}), {
    name: "ditto-run-drafts",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

export function setDraft(name: string, text: string | undefined): void {
  const others = Object.entries(useDrafts.getState()).filter(([key]) => key !== name);
  try {
    useDrafts.setState({ ...Object.fromEntries(others.slice(-MAX_DRAFTS)), [name]: text }, true);
  } catch {
    // One that is too long for the browser to store still lasts as long as the page.
  }
}

export const useDraft = (name: string) => useDrafts((drafts) => drafts[name]);
