/** A thread's messages as the `UIMessage`s that a page begins with. */

import type { ActionRequest, Message } from "../../../worker/infer/types.js";
import { textOf } from "../../text.js";
import { isObject } from "../fields.js";
import { resultOfMessage } from "./tool-result.js";

export interface UiMessage {
  id: string;
  readonly role: "user" | "assistant";
  readonly parts: object[];
}

/** How the ids of a thread's messages begin. */
export const STORED = "stored-";

/** How an agent node sends back an answer that misses its `outputFormat`. */
const CORRECTION = /^That was not accepted: .*only JSON that fits the schema\.$/s;

/** All the steps of a turn make one message of the assistant, as they do in a stream. */
export function uiMessagesOf(thread: readonly Message[]): UiMessage[] {
  const messages: UiMessage[] = [];
  const add = (role: UiMessage["role"], parts: object[]) =>
    messages.push({ id: STORED + messages.length, role, parts });
  for (const [at, message] of thread.entries()) {
    if (isCorrection(message) || isCorrection(thread[at + 1])) continue;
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
      parts.push(toolPart(request, thread[at + 1 + index] as Message));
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

export function partsOf(content: unknown): object[] {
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
