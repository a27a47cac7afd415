/** A request for a chat completion, as the input of a run. */

import type { ActionRequest, Message } from "../../../worker/infer/types.js";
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

export interface CompletionRequest {
  readonly model: string;
  readonly messages: Message[];
  readonly isStreamed: boolean;
  readonly includesUsage: boolean;
  readonly wantsJson: boolean;
}

/**
 * The definition has the model's settings and tools, so the request's are left aside. What would
 * make the reply differ from the shape that the client counts on is refused.
 */
export function readCompletionRequest(given: unknown): CompletionRequest {
  const body = objectAt(given, "The body");
  const model = nameAt(body.model, "model");
  const messages = listAt(body.messages, "messages").map((message, index) =>
    readMessage(message, `messages[${index}]`),
  );
  if ((body.n ?? 1) !== 1) throw invalid("n", "must be 1: a run has one result");
  for (const field of ["tool_choice", "function_call"]) {
    const choice = Object(body[field]).allowed_tools?.mode ?? body[field] ?? "auto";
    if (choice !== "auto" && choice !== "none")
      throw invalid(field, "cannot be met: an Agent calls its own tools, and never the client's");
  }
  const isStreamed = body.stream ?? false;
  if (typeof isStreamed !== "boolean") throw invalid("stream", "must be true or false");
  const includesUsage =
    objectAt(body.stream_options ?? {}, "stream_options").include_usage === true;
  const { type = "text" } = objectAt(body.response_format ?? {}, "response_format");
  return { model, messages, isStreamed, includesUsage, wantsJson: type !== "text" };
}

function readMessage(given: unknown, at: string): Message {
  const message = objectAt(given, at);
  const contentAt = (value: unknown) => readContent(value, `${at}.content`);
  switch (message.role) {
    case "system":
    case "developer":
      return { role: "system", content: contentAt(message.content) };
    case "user":
      return { role: "user", content: contentAt(message.content) };
    case "assistant": {
      const content = contentAt(message.content ?? message.refusal ?? "");
      const calls = message.tool_calls ?? [];
      if (!Array.isArray(calls)) throw invalid(`${at}.tool_calls`, "must be a list");
      const actionRequests = calls.map((call, index) =>
        readCall(call, `${at}.tool_calls[${index}]`),
      );
      return {
        role: "assistant",
        content,
        ...(calls.length > 0 && { metadata: { actionRequests } }),
      };
    }
    case "tool": {
      const actionRequestId = nameAt(message.tool_call_id, `${at}.tool_call_id`);
      return { role: "tool", content: contentAt(message.content), metadata: { actionRequestId } };
    }
    default:
      throw invalid(`${at}.role`, "must be system, developer, user, assistant or tool");
  }
}

function readContent(content: unknown, at: string): Message["content"] {
  if (typeof content === "string") return content;
  if (!Array.isArray(content) || content.length === 0)
    throw invalid(at, "must be a string or a nonempty list of parts");
  return content.map((part, index) =>
    readPart(objectAt(part, `${at}[${index}]`), `${at}[${index}]`),
  );
}

function readPart(part: Fields, at: string): object {
  switch (part.type) {
    case "text":
    case "refusal":
      return { type: "text", text: stringAt(part[part.type], `${at}.${part.type}`) };
    case "image_url": {
      const { url } = objectAt(part.image_url, `${at}.image_url`);
      return mediaAt(url, `${at}.image_url.url`, imageTypeOf(url));
    }
    case "file": {
      const { file_data, filename } = objectAt(part.file, `${at}.file`);
      return mediaAt(file_data, `${at}.file.file_data`, "application/pdf", filename);
    }
    case "input_audio": {
      const { data, format } = objectAt(part.input_audio, `${at}.input_audio`);
      if (format !== "mp3" && format !== "wav")
        throw invalid(`${at}.input_audio.format`, "must be wav or mp3");
      const mediaType = format === "mp3" ? "audio/mpeg" : "audio/wav";
      return { type: "file", mediaType, data: nameAt(data, `${at}.input_audio.data`) };
    }
    default:
      throw invalid(`${at}.type`, "must be text, image_url, file or input_audio");
  }
}

/** The protocol gives an image at a URL no type, and a part needs one. */
function imageTypeOf(url: unknown): string {
  const path = typeof url === "string" && url.startsWith("https:") ? url.split(/[?#]/, 1)[0] : "";
  return `image/${/\.(png|gif|webp)$/i.exec(path ?? "")?.[1] ?? "jpeg"}`;
}

function readCall(given: unknown, at: string): ActionRequest {
  const call = objectAt(given, at);
  const { name, arguments: text } = objectAt(call.function, `${at}.function`);
  let parsed: unknown;
  try {
    parsed = typeof text === "string" && JSON.parse(text || "{}");
  } catch {
    // It is refused below.
  }
  if (!isObject(parsed)) throw invalid(`${at}.function.arguments`, "must be the JSON of an object");
  return {
    id: nameAt(call.id, `${at}.id`),
    name: nameAt(name, `${at}.function.name`),
    arguments: parsed,
  };
}
