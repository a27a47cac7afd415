/** The language and the theme, which the browser remembers. */

import { create } from "zustand";
import { persist } from "zustand/middleware";

export type Language = "en" | "zh";

interface Preferences {
  readonly language: Language;
  /** Without one, the system decides. */
  readonly theme?: "light" | "dark";
}

export const usePreferences = create(
  persist((): Preferences => ({ language: navigator.language.startsWith("zh") ? "zh" : "en" }), {
    name: "ditto-studio",
  }),
);

function apply({ language, theme }: Preferences): void {
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  document.documentElement.dataset.theme = theme ?? "system";
}

apply(usePreferences.getState());
usePreferences.subscribe(apply);

export function switchLanguage(): void {
  usePreferences.setState(({ language }) => ({ language: language === "en" ? "zh" : "en" }));
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  usePreferences.setState(({ theme = system }) => ({ theme: theme === "dark" ? "light" : "dark" }));
}
