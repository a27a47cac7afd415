// What each kind of task asks for. The prompts and the validator read the same table.

import type { Draft } from "./contracts.ts";

export interface Requirements {
  readonly task: string;
  readonly language: Draft["language"];
  /** Of all the sections' text together. */
  readonly maxCharacters: number;
  /** The sources to work from. Each must be cited. */
  readonly sources: readonly string[];
  /** Whether each of their blocks must be, titles aside. */
  readonly citesEveryBlock: boolean;
}

const usual = { language: "en", maxCharacters: 2000, citesEveryBlock: false } as const;

export const modes = {
  generate: {
    ...usual,
    task: "Write an announcement for customers from the brief and the notes.",
    sources: ["brief", "notes"],
  },
  rewrite: {
    ...usual,
    task: "Rewrite the draft in a formal tone. Keep every fact, and reword every paragraph.",
    sources: ["draft"],
    citesEveryBlock: true,
  },
  summarize: {
    ...usual,
    task: "Summarize the brief and the notes in two or three sentences.",
    sources: ["brief", "notes"],
    maxCharacters: 280,
  },
  expand: {
    ...usual,
    task:
      "Expand the draft with further sections that rest on the notes. Its lead, the first " +
      "paragraph, is put before them for you: write only the further sections.",
    sources: ["draft", "notes"],
    maxCharacters: 4000,
  },
  translate: {
    ...usual,
    task: "Translate the brief into Simplified Chinese. Leave names, dates and numbers as they are.",
    sources: ["brief"],
    language: "zh-CN",
    citesEveryBlock: true,
  },
  convert: {
    ...usual,
    task:
      "Structure the draft without changing it. Its first block is the title. Each further " +
      "block is the text of one section, in order and letter for letter. Add only the headings.",
    sources: ["draft"],
    citesEveryBlock: true,
  },
  cite: {
    ...usual,
    task: "Write a fact sheet of the brief and the notes, in which every claim cites its evidence.",
    sources: ["brief", "notes"],
    citesEveryBlock: true,
  },
} satisfies Record<string, Requirements>;

export type Mode = keyof typeof modes;
