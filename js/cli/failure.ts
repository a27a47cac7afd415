/** How a command ends, and what it says when it fails. */

import { getSystemErrorMap } from "node:util";
import { core, nativeFunction } from "../internal/index.js";
import { ProblemsError, showProblems } from "./problems.js";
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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why a file could not be used, without its path, which the error's own message has. */
export const reasonOf = (error: unknown) =>
  getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];

/** What to set or pass, for the usual failures. One may have passed through a `NodeResult`, which keeps only its words. */
export function remedyFor(message: string): string | undefined {
  const [, kind, name] = /Permission denied: (tools|mcp|skills|network):(\S+)/.exec(message) ?? [];
  if (kind) return `add ${name} to DITTO_SHARED_SANDBOX_ALLOW_${kind.toUpperCase()}`;
  if (message.includes("Unknown tool")) return "export it in `tools` from the module of --host";
  if (message.includes("Unknown MCP server")) return 'list it in the "mcpServers" of --mcp FILE';
  if (/(^|MCP error -32001: )Request timed out/.test(message)) {
    return 'to wait longer, give the node a "timeoutMs", or raise runtime.timeoutMs';
  }
  if (/\bHTTP 401\b/.test(message)) {
    return "check the key in the provider's DITTO_SHARED_PROVIDER_<NAME>_API_KEY";
  }
  if (message.includes("EXECUTION_FAILED: fetch failed (")) {
    return "the model's server was not reached: see that it runs, and check the provider's DITTO_SHARED_PROVIDER_<NAME>_BASE_URL";
  }
  if (message.startsWith("There is no run ")) return "see: ditto runs";
  if (/PROVIDER_NOT_FOUND|INVALID_INPUT: (model |No model)/.test(message)) {
    return "set DITTO_SHARED_PROVIDERS and the other variables of .env.example";
  }
  return undefined;
}

export function reportFailure(error: unknown, json: boolean): Exit {
  const message = messageOf(error);
  const hint = (error instanceof CommandError && error.hint) || remedyFor(message);
  const problems = error instanceof ProblemsError ? error.problems : undefined;
  if (json) stdout.json({ error: { message, hint }, problems });
  else {
    const alone = { severity: "error", code: "FAILED", message, ...(hint && { hint }) } as const;
    showProblems(stderr, problems ?? [alone]);
  }
  return isWrongUsage(error) ? Exit.Usage : Exit.Failed;
}

export function reportLostOutput({ message }: Error): Exit {
  const hint = "a run keeps its result in the store; see: ditto runs";
  return reportFailure(new CommandError(`stdout could not be written (${message})`, hint), false);
}

/** Some options, such as `--status`, are left to the run store to check. */
function isWrongUsage(error: unknown): boolean {
  const { name, code } = (error ?? {}) as { name?: string; code?: string };
  const isRefused =
    name === "RunStoreError" && (code === "INVALID_INPUT" || code === "ALREADY_DECIDED");
  return error instanceof UsageError || isRefused;
}

/** The built-in Workers report most failures as data. This gives the code and message of one. */
export const failureIn = nativeFunction<(output: unknown) => string | undefined>(
  core.check.failureIn,
);
