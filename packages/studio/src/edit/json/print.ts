/** Writes new values in the manner of the text that they go into. */

import { isObject, type Json } from "./value.js";

const LINE_WIDTH = 100;

export interface Style {
  readonly newline: string;
  /** One level. A text without indentation has none, and gets new values on one line. */
  readonly indent: string;
  readonly space: "" | " ";
  /** Whether even a short list or object has a line for each member, as `JSON.stringify` makes it. */
  readonly isSpread: boolean;
}

export function styleOf(text: string): Style {
  const structure = text.replace(/"(?:[^"\\]|\\.)*"/g, '""');
  return {
    newline: newlineOf(text),
    indent: /[\r\n]([ \t]+)\S/.exec(text)?.[1] ?? "",
    space: /":\S/.test(structure) && !structure.includes('": ') ? "" : " ",
    isSpread: !/[[{] *[^\s\]}]/.test(structure.replace(/^\s*[[{]/, "")),
  };
}

export const newlineOf = (text: string) => /\r\n?|\n/.exec(text)?.[0] ?? "\n";

/** The white space with which the line at `offset` begins. */
export function marginAt(text: string, offset: number): string {
  let start = offset;
  while (start > 0 && text[start - 1] !== "\n" && text[start - 1] !== "\r") start--;
  return /^[ \t]*/.exec(text.slice(start, offset))?.[0] ?? "";
}

export const printKey = (key: string, style: Style) => `${JSON.stringify(key)}:${style.space}`;

/** `margin` is that of the line on which the value begins. Without one, it stays on that line. */
export function print(value: Json, style: Style, margin?: string, keyLength = 0): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const members = isObject(value)
    ? Object.entries(value).map(([key, it]) => [printKey(key, style), it] as const)
    : value.map((it) => ["", it] as const);
  const [open, close, padding] = isObject(value) ? ["{", "}", style.space] : ["[", "]", ""];
  if (members.length === 0) return open + close;

  const inner = members.map(([key, it]) => key + print(it, style)).join(`,${style.space}`);
  const line = open + padding + inner + padding + close;
  if (margin === undefined || style.indent === "") return line;
  if (!style.isSpread && margin.length + keyLength + line.length < LINE_WIDTH) return line;

  const deeper = margin + style.indent;
  const lines = members.map(([key, it]) => deeper + key + print(it, style, deeper, key.length));
  return [open, lines.join(`,${style.newline}`), margin + close].join(style.newline);
}

/** A whole file in the place of one that has nothing to keep, but for its BOM and its line ends. */
export function printFile(value: Json, before: string): string {
  const style = { newline: newlineOf(before), indent: "  ", space: " ", isSpread: false } as const;
  return (before.startsWith("\uFEFF") ? "\uFEFF" : "") + print(value, style, "") + style.newline;
}
