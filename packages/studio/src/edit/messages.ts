import { defineMessages } from "../../../../js/ui/i18n.js";
import { en } from "./messages.en.js";
import { zh } from "./messages.zh.js";

export type Messages = typeof en;

export const useMessages = defineMessages<Messages>(en, zh);
