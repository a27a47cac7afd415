/** How a command ends, and what it says when it fails. */

import { stderr, stdout } from "./terminal.js";

export const enum Exit {
  Done = 0,
  Failed = 1,
  Usage = 2,
  /** The run is saved, and waits for a decision. */
  Waiting = 3,
  /** As a shell reports SIGINT and SIGTERM. */
  Interrupted = 130,
  Terminated = 143,
}

/** A failure that the user can mend, with a `hint` of how. */
export class CommandError extends Error {
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

export class UsageError extends CommandError {}

/** A mistake in a file, or in the environment. */
export interface Problem {
  readonly severity: "error" | "warning";
  readonly code: string;
  readonly message: string;
  readonly hint?: string;
  readonly file?: string;
  /** Both count from 1, and a column counts UTF-16 units, as editors do. */
  readonly line?: number;
  readonly column?: number;
}

/** Everything that is wrong with what a command was to read. */
export class ProblemsError extends Error {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems[0]?.message);
    this.problems = problems;
  }
}

export function reportFailure(error: unknown, json: boolean): Exit {
  const message = error instanceof Error ? error.message : String(error);
  const hint = error instanceof CommandError ? error.hint : undefined;
  const problems = error instanceof ProblemsError ? error.problems : undefined;
  if (json) stdout.json({ error: { message, hint }, problems });
  else {
    for (const problem of problems ?? [{ message, hint }]) {
      stderr.line(`${stderr.paint("red", "error")}: ${problem.message}`);
      if (problem.hint) stderr.line(`  ${problem.hint}`);
    }
  }
  return error instanceof UsageError ? Exit.Usage : Exit.Failed;
}
