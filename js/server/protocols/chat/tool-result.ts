/** A tool's result as a page gets it, in one form whether it comes live or from the thread. */

import { FAILURE_HEAD, safeText } from "../../../internal/index.js";
import type { Message } from "../../../worker/infer/types.js";
import { isExactJson } from "../../http.js";
import { textOf } from "../../text.js";
import { isObject } from "../fields.js";

export type ToolResult =
  | { readonly state: "output-available"; readonly output: unknown }
  | { readonly state: "output-error"; readonly errorText: string }
  | { readonly state: "output-denied" };

const DENIED = "APPROVAL_DENIED";

export const failed = (errorText: string): ToolResult => ({ state: "output-error", errorText });

/** Of a Node's output. Whoever answers for a waiting call may give just its value. */
export function resultOfOutput(output: unknown): ToolResult {
  const result = isObject(output) && output.operation === "invoke" ? output.result : output;
  if (!isObject(result) || typeof result.status !== "string") return available(result);
  const { status, error, structuredContent, content } = result;
  if (!isObject(error) || status === "success")
    return available(structuredContent ?? content ?? ("callId" in result ? null : result));
  return error.code === DENIED
    ? { state: "output-denied" }
    : failed(safeText(String(error.message)));
}

/** Of what the model was told, which for a failure is `status: CODE: message`. */
export function resultOfMessage({ content, metadata }: Message): ToolResult {
  if (!metadata?.isError) return available(content);
  const text = textOf(content);
  const [head = "", code] = FAILURE_HEAD.exec(text) ?? [];
  return code === DENIED ? { state: "output-denied" } : failed(safeText(text.slice(head.length)));
}

/** A thread has data as the text of its JSON. It stays a text if a page would round its numbers. */
function available(value: unknown): ToolResult {
  const isData = typeof value === "string" && /^[[{]/.test(value) && isExactJson(value);
  const output = isData ? JSON.parse(value) : (value ?? null);
  return { state: "output-available", output };
}
