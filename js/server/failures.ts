/**
 * The errors within values. A Node reports its failure in its output, and from there the message
 * goes into later inputs, threads and results.
 */

import { safeText } from "./errors.js";

/** How a tool's message to a model begins after a failure: `status: CODE: `. */
export const FAILURE_HEAD = /^[a-z]+: ([\w.-]+): /;

/** As `JSON.stringify`. Only the results of Nodes and the messages of tools are changed. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value, (_, it) =>
    typeof it === "object" && it ? withSafeFailure(it) : it,
  );
}

// biome-ignore lint/suspicious/noExplicitAny: it may be any object of JSON.
function withSafeFailure(value: Record<string, any>): object {
  const { error, role, content, metadata } = value;
  if (typeof error?.message === "string" && ("callId" in value || "executionId" in value))
    return { ...value, error: { ...error, message: safeText(error.message) } };
  if (role !== "tool" || !metadata?.isError || typeof content !== "string") return value;
  const [head = ""] = FAILURE_HEAD.exec(content) ?? [];
  return { ...value, content: head + safeText(content.slice(head.length)) };
}
