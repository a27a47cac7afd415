/** What the command says once a run has stopped, and what it suggests next. */

import type { Run } from "../../backends/index.js";
import { AgentValidationError, failedNode } from "../../index.js";
import { located } from "../definition.js";
import { Exit, failureIn, messageOf, remedyFor } from "../failure.js";
import { originOf } from "../host.js";
import type { Problem, Source } from "../problems.js";
import { commandLine, counted, duration, preview } from "../terminal.js";
import { request, uncertainty } from "./decisions.js";
import { Interruption } from "./interrupt.js";

export function exitOf(
  run: Run,
  failure: { error: unknown } | undefined,
  signal: AbortSignal,
): Exit {
  if (run.status === "completed") return Exit.Done;
  if (signal.reason instanceof Interruption) return signal.reason.exit;
  return failure ? Exit.Failed : Exit.Waiting;
}

/** Why a run failed. With the definition's `source`, an expression or `require` has its line. */
export function problemOf(error: unknown, source: Source | undefined, run?: Run): Problem {
  const failed = failedNode(error);
  const reported = failureIn(failed?.output);
  const isOurs = error instanceof AgentValidationError;
  const cause = isOurs && source ? error.diagnostic.message : messageOf(error);
  // An agent node raises the very failure that its call returned.
  const message = [failed?.nodeId, !reported?.includes(cause) && cause, reported]
    .filter(Boolean)
    .join(": ");
  const hint =
    remedyFor(message) ??
    (isOurs ? evidence(error, reported ? undefined : failed?.output, run) : originOf(error));
  const problem = {
    severity: "error",
    code: "RUN_FAILED",
    message,
    ...(hint && { hint }),
  } as const;
  return isOurs && source ? { ...located(source, error.diagnostic), ...problem } : problem;
}

/** The value on which a `require` or a reference to the input failed. */
function evidence({ message }: Error, output: unknown, run?: Run): string | undefined {
  if (output !== undefined) return `its output was ${preview(output)}`;
  if (!run || !/missing reference input\b/.test(message)) return undefined;
  const input = preview(run.input);
  return input === "{}"
    ? "the run has no input: give --input JSON or --input-file FILE"
    : `the run's input is ${input}`;
}

export function summaryOf(
  { id, status, callCount, usage, cost }: Run,
  milliseconds: number,
): string {
  const tokens = usage.totalTokens ? [counted(usage.totalTokens, "token")] : [];
  const figures = [
    counted(callCount, "call"),
    ...tokens,
    ...(cost === undefined ? [] : [`cost ${cost}`]),
    duration(milliseconds),
  ];
  return `Run ${id} ${status === "completed" || status === "failed" ? status : `is ${status}`}: ${figures.join(", ")}`;
}

/** The Loop or an expression failed on values that are all recorded, so a resume would fail alike. */
function isHopeless({ error, uncertain }: Run): boolean {
  const isOfCall = uncertain.length > 0 || error?.message.includes("output requirement failed");
  const isOfDefinition =
    error?.name === "AgentValidationError" || error?.message === "Loop iteration limit reached";
  return isOfDefinition && !isOfCall;
}

/** `storeOptions` are the words that lead another command to the same store. */
export function nextSteps(run: Run, storeOptions: readonly string[]): string[] {
  if (["completed", "running", "cancelled"].includes(run.status)) return [];
  if (isHopeless(run)) {
    // A run that has made no call has nothing to save.
    if (run.iteration === 0 && run.callCount <= 1) return [];
    return [
      `To go on once the definition is corrected: ${commandLine("resume", run.id, "FILE", ...storeOptions)}`,
    ];
  }
  const { suspended, uncertain } = run;
  const answers = [
    ...uncertain.flatMap(({ id }) => ["--retry", id]),
    ...suspended.flatMap(({ id }) => ["--approve", id]),
  ];
  return [
    ...uncertain.map((call) => uncertainty(run, call)),
    ...suspended.map(request),
    `To go on: ${commandLine("resume", run.id, ...storeOptions, ...answers)}`,
    ...(uncertain.length > 0
      ? ["For a call that took effect, give --output NODE=JSON instead."]
      : []),
    ...(suspended.length > 0 ? ["To refuse a call, give --deny instead."] : []),
  ];
}
