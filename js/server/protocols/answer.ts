/** What a stopped run has to say to a client that expects one reply. */

import { answerIn, safeJson } from "../../internal/index.js";
import type { PendingNodeCall } from "../../runtime/checkpoint.js";
import { HttpError } from "../errors.js";
import type { ServedRun } from "../runs.js";

export interface Answer {
  readonly text: string;
  /** What `text` is the JSON of, if the result is no text. */
  readonly data?: unknown;
  /** The model ran out of tokens. */
  readonly isCutOff?: boolean;
}

/**
 * A run without an answer gives an error that names it. Its status is one that no client repeats a
 * request for, as they do for 409 and 5xx: a second run would call the tools again.
 */
export function outcomeOf(run: ServedRun): Answer | HttpError {
  const { id, status, suspended, uncertain, error } = run;
  const failure = (status: 422 | 424, code: string, message: string, more?: object) =>
    new HttpError(status, code, message, { runId: id, ...more });
  if (status === "completed") {
    const { answer, error } = readResult(run.result);
    return answer ?? failure(424, error.code, error.message);
  }
  if (status === "cancelled") return failure(422, "RUN_CANCELLED", `The run ${id} was cancelled`);
  if (suspended.length + uncertain.length > 0) {
    const waiting = [...suspended, ...uncertain].map((call) => call.id).join(", ");
    const [code, need] =
      uncertain.length > 0
        ? ["RUN_UNCERTAIN", "to be told what became"]
        : ["RUN_SUSPENDED", "for the approval"];
    const message = `The run ${id} waits ${need} of ${waiting}. Answer at POST /runs/${id}/decisions`;
    return failure(422, code, message, {
      suspended: suspended.map(shownOf),
      uncertain: uncertain.map(shownOf),
    });
  }
  return error
    ? failure(424, "RUN_FAILED", `The run ${id} failed: ${error.message}`)
    : failure(422, "RUN_STOPPED", `The run ${id} is ${status}`);
}

/** The input of any call but a tool's may hold the Agent's instructions. */
const shownOf = ({ id, node, input }: PendingNodeCall) =>
  node.startsWith("INTERACTION.ACT.") ? { id, node, input } : { id, node };

type Result =
  | { answer: Answer; error?: undefined }
  | { answer?: undefined; error: { code: string; message: string } };

/** An agent node's whole value stands for its answer. */
function readResult(result: unknown): Result {
  if (typeof result === "string") return { answer: { text: result } };
  // A list stays one whatever its length, or the reply's form would change with it.
  const whole = Array.isArray(result) ? undefined : answerIn(result);
  if (!whole) {
    const text = safeJson(result ?? null);
    return { answer: { text, data: JSON.parse(text) } };
  }
  const { text = "", output, error, stopReason } = whole;
  if (error) return { error };
  return output === undefined
    ? { answer: { text, isCutOff: stopReason === "max_tokens" } }
    : { answer: { text: JSON.stringify(output), data: output } };
}
