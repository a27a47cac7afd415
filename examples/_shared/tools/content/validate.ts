// The checks that need no model. They show that a draft is consistent with its sources, not that it
// means the same: that is for the review.

import { isDeepStrictEqual } from "node:util";
import type { Draft, Material, Request, Review, Section } from "./contracts.ts";
import { evidenceFor, originalOf } from "./material.ts";
import { modes } from "./modes.ts";

export const validateRequest = (request: Request) => refuse("request", requestProblems(request));

/** The draft has the shape of `draftSchema` already. */
export const validateDraft = (request: Request, material: Material, draft: Draft) =>
  refuse("draft", [
    ...proseProblems(request, draft),
    ...evidenceProblems(request, material, draft),
    ...modeProblems(request, material, draft),
  ]);

export function validateReview({ approved, checks, issues }: Review): void {
  const failed = Object.entries({ approved, ...checks }).filter(([, passed]) => !passed);
  refuse("draft, in review,", [...failed.map(([name]) => `${name} is false`), ...issues]);
}

function refuse(subject: string, problems: Iterable<string>): void {
  const lines = [...problems].map((problem) => `\n- ${problem}`);
  if (lines.length > 0) throw new Error(`The ${subject} was refused:${lines.join("")}`);
}

const isText = (value: unknown) => typeof value === "string" && value.trim() !== "";

/** A request may come from a file, so its type proves nothing. */
function* requestProblems({ mode, anchors, sources }: Request) {
  if (!Array.isArray(anchors) || anchors.length !== 3 || !anchors.every(isText)) {
    yield "anchors must be three texts";
  }
  if (!Array.isArray(sources) || !sources.every((it) => isText(it?.id) && isText(it.file))) {
    yield "sources must be a list of { id, file, sha256 }";
    return;
  }
  const ids = sources.map(({ id }) => id);
  // An id goes into links and file names.
  if (!ids.every((id) => /^[a-z\d-]{1,64}$/.test(id)) || new Set(ids).size < ids.length) {
    yield "source ids must differ, and be lower-case letters, digits and -";
  }
  for (const id of modes[mode].sources) if (!ids.includes(id)) yield `source "${id}" is missing`;
}

function* proseProblems({ mode, anchors }: Request, { title, language, sections }: Draft) {
  const { language: wanted, maxCharacters } = modes[mode];
  if (![title, ...sections.flatMap(({ heading, text }) => [heading, text])].every(isText)) {
    yield "a title, heading or text is empty";
  }
  const texts = sections.map(({ text }) => text);
  const prose = texts.join("\n");
  if (language !== wanted || languageOf(prose) !== wanted) yield `the language is not ${wanted}`;
  if ([...texts.join("")].length > maxCharacters) yield `it is over ${maxCharacters} characters`;
  for (const anchor of anchors) {
    const whole = new RegExp(`(?<![A-Za-z\\d])${RegExp.escape(anchor)}(?![A-Za-z\\d])`);
    if (!whole.test(prose)) yield `"${anchor}" is missing`;
  }
}

/** By script alone: a Chinese character weighs as much as a run of Latin letters. */
function languageOf(text: string): Draft["language"] {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return count(/\p{Script=Han}/gu) > count(/\p{Script=Latin}+/gu) ? "zh-CN" : "en";
}

function* evidenceProblems(request: Request, material: Material, { title, sections }: Draft) {
  const sources = evidenceFor(request, material);
  const texts = new Map(sources.flatMap(({ blocks }) => blocks.map(({ id, text }) => [id, text])));
  yield* unsupportedNumbers("the title", title, [...texts.values()]);
  for (const [index, section] of sections.entries()) {
    yield* sectionProblems(`section ${index + 1}`, section, texts);
  }

  const cited = new Set(sections.flatMap(({ citations }) => citations.map((it) => it.blockId)));
  for (const { id, blocks } of sources) {
    const uncited = blocks.slice(1).filter((block) => !cited.has(block.id));
    if (uncited.length === blocks.length - 1) yield `source "${id}" is not cited`;
    else if (modes[request.mode].citesEveryBlock) {
      for (const block of uncited) yield `${block.id} is not cited`;
    }
  }
}

function* sectionProblems(name: string, section: Section, texts: Map<string, string>) {
  const { heading, text, citations } = section;
  if (citations.length === 0) yield `${name} cites nothing`;
  for (const { blockId, quote } of citations) {
    if (!texts.has(blockId)) yield `${name} cites the unknown block ${JSON.stringify(blockId)}`;
    else if (texts.get(blockId) !== quote) yield `${name} misquotes ${blockId}`;
  }
  const quotes = citations.map(({ quote }) => quote);
  yield* unsupportedNumbers(name, `${heading}\n${text}`, quotes);
}

/** A date, a time or a decimal counts as one number. */
function* unsupportedNumbers(name: string, text: string, evidence: string[]) {
  const numbersIn = (text: string) => new Set(text.match(/\p{Nd}+(?:[.,:/-]\p{Nd}+)*/gu));
  for (const number of numbersIn(text).difference(numbersIn(evidence.join("\n")))) {
    yield `${name} has the number ${number}, which its evidence does not`;
  }
}

function* modeProblems({ mode }: Request, material: Material, { title, sections }: Draft) {
  if (!modes[mode].sources.includes("draft")) return;
  const original = originalOf(material);
  const before = original.paragraphs.map(({ text }) => text);
  const after = sections.map(({ text }) => text);
  if (mode === "rewrite" && before.every((paragraph) => after.join("\n").includes(paragraph))) {
    yield "nothing was reworded";
  }
  if (mode === "expand" && after[0] !== original.lead.text) yield "the lead was changed";
  if (mode === "convert" && title !== original.title.text) yield "the title was changed";
  if (mode === "convert" && !isDeepStrictEqual(after, before)) {
    yield "the paragraphs were changed or reordered";
  }
}
