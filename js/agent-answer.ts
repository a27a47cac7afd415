/** A run's result, where that is an agent node's whole value. */

import type { AgentAnswer } from "./index.js";

/** Also as the only value of a Graph without `output`. It has an `error` if the model gave no answer. */
export function answerIn(result: unknown): AgentAnswer | undefined {
  const values = typeof result === "object" ? Object.values(result ?? {}) : [];
  return [result, values.length === 1 && values[0]].find(isAnswer);
}

function isAnswer(value: unknown): value is AgentAnswer {
  const { stopReason, messages } = Object(value);
  return typeof stopReason === "string" && Array.isArray(messages);
}
