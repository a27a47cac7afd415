/** Mistakes in files and in the environment, shown as a compiler would. `src/check` finds them. */

import { core, nativeFunction } from "../internal/index.js";
import { type Output, printable } from "./terminal.js";

export interface Problem {
  /** A run goes ahead in spite of a warning. */
  readonly severity: "error" | "warning";
  readonly code: string;
  readonly message: string;
  readonly hint?: string;
  readonly file?: string;
  /** Both count from 1. */
  readonly line?: number;
  readonly column?: number;
  /** That line, cut to fit a screen and without what looks secret. */
  readonly source?: string;
  /** Where in `source` the column is, from 0. */
  readonly sourceOffset?: number;
  /** A JSON Pointer into the definition. */
  readonly path?: string;
  readonly variable?: string;
}

/** Everything that is wrong with what a command was to read. */
export class ProblemsError extends Error {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.find(isError)?.message);
    this.problems = problems;
  }
}

export const isError = (problem: Problem) => problem.severity === "error";

/** A text, and what messages call it. */
export interface Source {
  readonly file: string;
  readonly text: string;
}

const EXCERPT_BEFORE = 70;
const EXCERPT_AFTER = 50;
/** Problems end up in the logs of CI. */
const mask = nativeFunction<(line: string) => string>(core.check.mask);

export function linesOf({ text }: Source): string[] {
  return text.split(/\r\n?|\n/);
}

/** Adds the file, and the line that each problem is on. */
export function foundIn(source: Source, problems: readonly Problem[]): Problem[] {
  const lines = problems.length > 0 ? linesOf(source) : [];
  return problems.map((problem) => ({
    ...problem,
    file: source.file,
    ...excerpt(lines[(problem.line ?? 0) - 1], (problem.column ?? 1) - 1),
  }));
}

function excerpt(line: string | undefined, offset: number) {
  if (line === undefined) return {};
  const [start, end] = [Math.max(0, offset - EXCERPT_BEFORE), offset + EXCERPT_AFTER];
  const masked = mask(line.slice(0, end));
  const shown = (text: string) => printable(text).replaceAll("\t", " ");
  const before = (start > 0 ? "…" : "") + shown(masked.slice(start, offset));
  const after = shown(masked.slice(offset)) + (line.length > end ? "…" : "");
  return { source: before + after, sourceOffset: before.length };
}

export function showProblems(output: Output, problems: readonly Problem[]): void {
  for (const { severity, message, hint, file, line, column, source, sourceOffset } of problems) {
    const colour = severity === "error" ? "red" : "yellow";
    const place = [file, line, column].filter((part) => part !== undefined).join(":");
    const prefix = place && `${output.paint("bold", printable(place))}: `;
    output.line(`${prefix}${output.paint(colour, severity)}: ${printable(message)}`);
    if (source !== undefined) {
      const caret = " ".repeat(sourceOffset ?? 0) + output.paint(colour, "^");
      output.line(`  ${line} | ${source}\n  ${" ".repeat(`${line}`.length)} | ${caret}`);
    }
    if (hint) output.line(`  ${output.paint("cyan", "hint")}: ${printable(hint)}`);
  }
}
