/** A client's answers to the calls that wait, and why a run may not go on with them. */

import type { ResumeOptions, Run } from "../backends/runs/types.js";
import { denial, withSafeError } from "../internal/index.js";
import { HttpError } from "./errors.js";

export type Decisions = Pick<ResumeOptions, "approvals" | "resolutions">;

const conflict = (code: string, message: string) => new HttpError(409, code, message);

export function answeredIn({ approvals, resolutions }: Decisions): string[] {
  return Object.keys({ ...approvals, ...resolutions });
}

/**
 * Gives the decisions for the store, which has the last word. It would pass over an approval of a
 * call that does not wait, and a client must not take that for done.
 */
export function checkDecisions(run: Run, decisions: Decisions): Decisions {
  const [answered, decided] = [answeredIn(decisions), new Set(run.decided)];
  if (run.status === "cancelled") throw conflict("RUN_CANCELLED", "The run was cancelled");
  if (answered.length > 0 && answered.every((id) => decided.has(id)))
    throw conflict("ALREADY_DECIDED", "Nothing was changed: it had been decided");
  if (run.status === "running") throw conflict("RUN_BUSY", "The run is still running");
  for (const [answers = {}, calls, what] of [
    [decisions.approvals, run.suspended, "approval"],
    [decisions.resolutions, run.uncertain, "a resolution"],
  ] as const) {
    const waiting = new Set(calls.map(({ id }) => id));
    const stray = Object.keys(answers).find((id) => !decided.has(id) && !waiting.has(id));
    if (stray !== undefined) throw conflict("NOT_WAITING", `No call ${stray} waits for ${what}`);
  }
  const approvals = { ...decisions.approvals };
  for (const call of run.suspended) {
    if (approvals[call.id] === false) approvals[call.id] = denial(call);
  }
  return { ...decisions, approvals };
}

/** Besides the store, the definition may refuse a decision, or need a Worker that is gone. */
export function refusalToResume(error: unknown): unknown {
  const { name, code, message } = Object(error);
  if (code === "NODE_REFUSED") {
    const advice = "The run cannot go on without this call. Give it an output, or cancel the run";
    return conflict(code, advice);
  }
  if (name !== "AgentValidationError") return error;
  const safe = withSafeError({ error: { name, message } }).error;
  return conflict("CANNOT_RESUME", safe.message);
}
