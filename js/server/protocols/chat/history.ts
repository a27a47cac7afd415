/** A chat's thread as the `UIMessage`s that a page begins with. */

import { isDeepStrictEqual } from "node:util";
import type { ThreadTurn } from "../../../index.js";
import type { ActionRequest, Message } from "../../../worker/infer/types.js";
import type { ServedSummary } from "../../runs.js";
import { textOf } from "../../text.js";
import { isObject } from "../fields.js";
import { type ChatRuns, digest, hasEnded, messageOf } from "./runs.js";
import { resultOfMessage } from "./tool-result.js";

interface UiMessage {
  readonly id: string;
  readonly role: "user" | "assistant";
  readonly parts: object[];
}

/** How the ids of a thread's messages begin. */
export const STORED = "stored-";

/** Of the first message of a turn. */
export const messageIdOf = (turnId: string) => STORED + digest(turnId);

/** How an agent node sends back an answer that misses its `outputFormat`. */
const CORRECTION = /^That was not accepted: .*only JSON that fits the schema\.$/s;

/**
 * Of a turn that has not ended there is only the question, since its stream gives the whole reply.
 * The newest turn has the ids that its stream uses, so that a page which gets both shows it once.
 */
export async function historyOf(
  chat: ChatRuns,
  newest: ServedSummary | undefined,
): Promise<UiMessage[]> {
  const turns = await chat.threads.turns(chat.thread);
  if (!newest) return turns.flatMap(uiMessagesOf);
  const [id, trace] = [chat.keyOf(newest.id), await chat.traceOf(newest.id)];
  if (hasEnded(newest)) {
    const own = turns.find((turn) => trace.saved.has(turn.id));
    const named = (message: UiMessage, at: number) => ({
      ...message,
      id: [id, newest.id][at] ?? message.id,
    });
    return turns.flatMap((it) => (it === own ? uiMessagesOf(it).map(named) : uiMessagesOf(it)));
  }
  const parts = partsOf(messageOf(await chat.get(newest.id)));
  const earlier = turns.filter((turn) => !trace.saved.has(turn.id)).map(uiMessagesOf);
  const isUnrecorded = trace.isSaving && trace.saved.size === 0;
  if (isUnrecorded && isDeepStrictEqual(earlier.at(-1)?.[0]?.parts, parts)) earlier.pop();
  return [...earlier.flat(), { id, role: "user", parts }];
}

/** All the steps of a turn make one message of the assistant, as they do in a stream. */
function uiMessagesOf({ id: turnId, messages: turn }: ThreadTurn): UiMessage[] {
  const messages: UiMessage[] = [];
  const id = messageIdOf(turnId);
  const add = (role: UiMessage["role"], parts: object[]) =>
    messages.push({ id: messages.length === 0 ? id : `${id}-${messages.length}`, role, parts });
  for (const [at, message] of turn.entries()) {
    if (isCorrection(message) || isCorrection(turn[at + 1])) continue;
    if (message.role === "user") add("user", partsOf(message.content));
    if (message.role !== "assistant") continue;
    if (messages.at(-1)?.role !== "assistant") add("assistant", []);
    const { parts } = messages.at(-1) as UiMessage;
    const text = textOf(message.content);
    parts.push({ type: "step-start" });
    if (text !== "") parts.push({ type: "text", text, state: "done" });
    const requests = (message.metadata?.actionRequests ?? []) as ActionRequest[];
    // Each call has its result right behind it, in the same order.
    for (const [index, request] of requests.entries())
      parts.push(toolPart(request, turn[at + 1 + index] as Message));
  }
  return messages;
}

const isCorrection = (message: Message | undefined) =>
  message?.role === "user" && CORRECTION.test(textOf(message.content));

function toolPart({ id, name, arguments: input }: ActionRequest, answer: Message): object {
  const result = resultOfMessage(answer);
  const denial = result.state === "output-denied" && { approval: { id, approved: false } };
  return {
    type: `tool-${name}`,
    toolCallId: id,
    input,
    providerExecuted: true,
    ...result,
    ...denial,
  };
}

function partsOf(content: unknown): object[] {
  if (!Array.isArray(content)) return [{ type: "text", text: textOf(content) }];
  return content
    .filter(isObject)
    .flatMap(({ type, text, mediaType, data, url, name }): object[] => {
      if (type === "text") return [{ type, text }];
      if (mediaType === undefined) return [];
      const source = url ?? `data:${mediaType};base64,${data}`;
      return [
        { type: "file", mediaType, url: source, ...(name !== undefined && { filename: name }) },
      ];
    });
}
