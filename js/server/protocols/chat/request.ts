/**
 * What `useChat` posts. Of all the messages that it sends, only the user's last words or the
 * answers to approvals are read, so that an edited history changes nothing.
 */

import type { MediaPart } from "../../../worker/infer/types.js";
import {
  type Fields,
  invalid,
  isObject,
  listAt,
  mediaAt,
  nameAt,
  objectAt,
  stringAt,
} from "../fields.js";

export type Content = string | readonly (MediaPart | { type: "text"; text: string })[];

export interface Question {
  readonly kind: "question";
  readonly thread: string;
  readonly messageId: string;
  readonly message: Content;
  /** It comes from `regenerate()`, or from an edit. */
  readonly isRewrite: boolean;
}

export interface Verdict {
  readonly isApproved: boolean;
  /** Empty if the user gave none. */
  readonly reason: string;
}

export interface Answers {
  readonly kind: "answers";
  readonly thread: string;
  /** A reply has the id of its run. */
  readonly runId: string;
  /** By approval id. */
  readonly answers: ReadonlyMap<string, Verdict>;
  /** Every approval that the page shows. */
  readonly shown: ReadonlySet<string>;
  /** The `toolCallId`s of the parts that it has answered. */
  readonly answeredParts: readonly string[];
}

export function readChatRequest(given: unknown): Question | Answers {
  const body = objectAt(given, "The body");
  const thread = nameAt(body.id, "id");
  const isRegenerated = body.trigger === "regenerate-message";
  // The AI SDK's guide has a page send `message`, its last one alone.
  const isAlone = body.messages === undefined && body.message !== undefined;
  const messages = isAlone ? [body.message] : listAt(body.messages, "messages");
  const isNamed = (it: unknown) => !isRegenerated && isObject(it) && it.id === body.messageId;
  const named = typeof body.messageId === "string" ? messages.findLastIndex(isNamed) : -1;
  const index = named === -1 ? messages.length - 1 : named;
  const at = isAlone ? "message" : `messages[${index}]`;
  const message = objectAt(messages[index], at);
  const id = message.id === undefined ? crypto.randomUUID() : nameAt(message.id, `${at}.id`);
  const parts = listAt(message.parts, `${at}.parts`).map((part, index) =>
    objectAt(part, `${at}.parts[${index}]`),
  );
  if (message.role === "assistant") return { thread, runId: id, ...readAnswers(parts, at) };
  if (message.role !== "user") throw invalid(`${at}.role`, 'must be "user" or "assistant"');
  const isRewrite = isRegenerated || named !== -1;
  return { kind: "question", thread, messageId: id, message: readContent(parts, at), isRewrite };
}

function readContent(parts: readonly Fields[], within: string): Content {
  const content = parts.flatMap((part, index): Exclude<Content, string> => {
    const at = `${within}.parts[${index}]`;
    if (part.type === "text") {
      const text = stringAt(part.text, `${at}.text`);
      // Vendors refuse an empty text, which a page sends beside a file.
      return text.trim() === "" ? [] : [{ type: "text", text }];
    }
    if (part.type === "file") {
      const mediaType = stringAt(part.mediaType, `${at}.mediaType`);
      return [mediaAt(part.url, `${at}.url`, mediaType, part.filename)];
    }
    // A page's own data is not for the model.
    if (typeof part.type === "string" && part.type.startsWith("data-")) return [];
    throw invalid(`${at}.type`, 'must be "text" or "file" in a message of the user');
  });
  if (content.length === 0) throw invalid(within, "has neither text nor a file");
  const texts = content.filter((part) => part.type === "text");
  return texts.length === content.length ? texts.map(({ text }) => text).join("\n") : content;
}

function readAnswers(parts: readonly Fields[], at: string): Omit<Answers, "thread" | "runId"> {
  const [answers, shown] = [new Map<string, Verdict>(), new Set<string>()];
  const answeredParts: string[] = [];
  for (const [index, { state, approval, toolCallId }] of parts.entries()) {
    if (!isObject(approval) || typeof approval.id !== "string") continue;
    shown.add(approval.id);
    if (state !== "approval-responded") continue;
    const within = `${at}.parts[${index}].approval`;
    if (typeof approval.approved !== "boolean")
      throw invalid(`${within}.approved`, "must be true or false");
    const reason = stringAt(approval.reason ?? "", `${within}.reason`);
    answers.set(approval.id, { isApproved: approval.approved, reason });
    if (typeof toolCallId === "string") answeredParts.push(toolCallId);
  }
  if (answers.size === 0) throw invalid(at, "must be the user's, or answer an approval");
  return { kind: "answers", answers, shown, answeredParts };
}
