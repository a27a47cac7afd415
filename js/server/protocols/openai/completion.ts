/** A run's events as a chat completion, whole or in chunks. */

import type { Usage } from "../../../worker/infer/types.js";
import { drained, HttpError } from "../../errors.js";
import type { ServerEvent } from "../../follower.js";
import type { ServedRun } from "../../runs.js";
import { type Answer, outcomeOf } from "../answer.js";
import { isSameText, replyIn, type Speaker } from "../speaker.js";

export interface Completion {
  /** The run's. */
  readonly id: string;
  readonly model: string;
  readonly speaker: Speaker;
  readonly events: AsyncIterable<ServerEvent>;
}

export function errorBody({ status, code, message, extra }: HttpError): object {
  const type = TYPES[status] ?? (status < 424 ? "invalid_request_error" : "server_error");
  const lowered = code === "AGENT_NOT_FOUND" ? "model_not_found" : code.toLowerCase();
  return { error: { message, type, param: null, code: lowered, ...extra } };
}

const TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
};

export async function wholeCompletion({ id, model, speaker, events }: Completion): Promise<object> {
  let isCutOff = false;
  for await (const event of events) {
    if (event.type === "node.finished" && speaker.stepOf(event))
      isCutOff = replyIn(event.output)?.isCutOff ?? false;
    if (event.type !== "end") continue;
    const answer = answerOf(event.run);
    const message = { role: "assistant", content: answer.text, refusal: null };
    const finish_reason = isCutOff || answer.isCutOff ? "length" : "stop";
    const choices = [{ index: 0, message, logprobs: null, finish_reason }];
    const created = seconds(event.run.createdAt);
    return {
      id,
      object: "chat.completion",
      created,
      model,
      choices,
      usage: usageOf(event.run.usage),
    };
  }
  throw drained(id);
}

export async function* completionChunks(
  { id, model, speaker, events }: Completion,
  includesUsage: boolean,
): AsyncGenerator<string> {
  const head = { id, object: "chat.completion.chunk", created: seconds(Date.now()), model };
  const opening = `data: ${JSON.stringify(head).slice(0, -1)},"choices":[`;
  const closing = includesUsage ? '],"usage":null}\n\n' : "]}\n\n";
  const chunk = (delta: object, finish_reason: string | null = null) =>
    opening + JSON.stringify({ index: 0, delta, logprobs: null, finish_reason }) + closing;
  const text = new SentText(id);
  let first = chunk({ role: "assistant", content: "" });
  let [step, callId, isCutOff] = [0, "", false];
  try {
    for await (const event of events) {
      if (first) yield first;
      first = "";
      if (event.type === "node.started") {
        const next = speaker.stepOf(event);
        if (next === undefined) continue;
        text.begin(next !== step);
        [step, callId] = [next, event.nodeId];
      } else if (event.type === "text_delta" && event.nodeId === callId) {
        const content = text.add(event.delta);
        if (content) yield chunk({ content });
      } else if (event.type === "reasoning_delta" && event.nodeId === callId) {
        yield chunk({ reasoning_content: event.delta });
      } else if (event.type === "node.finished" && event.nodeId === callId) {
        const reply = replyIn(event.output);
        if (reply) text.confirm(reply.text);
        isCutOff = reply?.isCutOff ?? false;
      } else if (event.type === "end") {
        const answer = answerOf(event.run);
        const content = text.end(answer.text);
        const usage = includesUsage && JSON.stringify(usageOf(event.run.usage));
        yield (content && chunk({ content })) +
          chunk({}, isCutOff || answer.isCutOff ? "length" : "stop") +
          (usage ? `${opening}],"usage":${usage}}\n\n` : "") +
          "data: [DONE]\n\n";
        return;
      }
    }
    throw drained(id);
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    yield `data: ${JSON.stringify(errorBody(error))}\n\n`;
  }
}

/** What the client has been sent. The protocol cannot take a word of it back. */
class SentText {
  readonly #runId: string;
  /** Of this step, and how much of that the present attempt has said. */
  #sent = "";
  #said = 0;
  #separator = "";

  constructor(runId: string) {
    this.#runId = runId;
  }

  begin(isNewStep: boolean): void {
    if (isNewStep && this.#sent) [this.#sent, this.#separator] = ["", "\n\n"];
    this.#said = 0;
  }

  /** Gives what is new. An attempt may go on from one that broke off only with the same words. */
  add(delta: string): string {
    const repeated =
      this.#said < this.#sent.length ? this.#sent.slice(this.#said, this.#said + delta.length) : "";
    if (!delta.startsWith(repeated)) throw this.#changed();
    this.#said += delta.length;
    const fresh = delta.slice(repeated.length);
    if (fresh === "") return "";
    const separator = this.#separator;
    [this.#sent, this.#separator] = [this.#sent + fresh, ""];
    return separator + fresh;
  }

  confirm(whole: string): void {
    if (!isSameText(whole, this.#sent)) throw this.#changed();
  }

  /** Gives what is still to be sent of the run's answer. */
  end(answer: string): string {
    if (isSameText(answer, this.#sent)) return "";
    this.begin(true);
    return this.add(answer);
  }

  #changed(): HttpError {
    const runId = this.#runId;
    const message = `The reply changed after a part of it was sent. The whole answer will be at /runs/${runId}`;
    return new HttpError(424, "REPLY_CHANGED", message, { runId });
  }
}

function answerOf(run: ServedRun): Answer {
  const outcome = outcomeOf(run);
  if (outcome instanceof HttpError) throw outcome;
  return outcome;
}

export const seconds = (time: number) => Math.floor(time / 1000);

/** Of all the run's model calls. */
function usageOf(usage: Usage): object {
  const { inputTokens = 0, outputTokens = 0, cachedInputTokens = 0, reasoningTokens = 0 } = usage;
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: usage.totalTokens ?? inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedInputTokens },
    completion_tokens_details: { reasoning_tokens: reasoningTokens },
  };
}
