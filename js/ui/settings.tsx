/** The switches for the language and the theme. */

import { Languages, SunMoon } from "lucide-react";
import { IconButton } from "./controls.js";
import { defineMessages } from "./i18n.js";
import { switchLanguage, switchTheme } from "./preferences.js";

const useMessages = defineMessages(
  { theme: "Switch between light and dark", language: "切换到中文" },
  { theme: "切换浅色或深色", language: "Switch to English" },
);

export function Settings() {
  const t = useMessages();
  return (
    <>
      <IconButton icon={Languages} label={t.language} onClick={switchLanguage} />
      <IconButton icon={SunMoon} label={t.theme} onClick={switchTheme} />
    </>
  );
}
