/** Each area has a `messages.ts`. The type checker sees to it that both languages have every text. */

import { usePreferences } from "./preferences.js";

/** Gives a hook for the texts in the current language. A text with values in it is a function. */
export function defineMessages<Messages>(en: Messages, zh: NoInfer<Messages>): () => Messages {
  return function useMessages() {
    return usePreferences((it) => it.language) === "zh" ? zh : en;
  };
}
