/** Errors without secrets, paths or stacks, for a server's clients and a report's readers. */

import type { RecordedError } from "./backends/runs/types.js";
import { core, nativeFunction, nativeObject } from "./bridge/index.js";

const redact = nativeFunction<(message: string, anchor: object) => string>(core.server.redact);
const openMask = nativeObject<[environments: object[]], { hide(text: string): string }>(
  core.server.secretMask,
);

/** Hides the values of secret variables, and changes nothing else. */
export const variableMask = (...environments: NodeJS.ProcessEnv[]) =>
  openMask(environments.map((variables) => ({ ...variables }))).hide;

export const safeText = (message: string) => redact(message, {});

/** `holder` itself, or a copy with an error that is fit to send. */
export function withSafeError<Holder extends object>(holder: Holder): Holder {
  const { error } = holder as { error?: RecordedError };
  if (!error) return holder;
  const text = error.message;
  // The place in a definition is a JSON Pointer, which would be taken for a file's path.
  const [place = ""] = (error.name === "AgentValidationError" && /^Agent \S+: /.exec(text)) || [];
  return { ...holder, error: { ...error, message: place + safeText(text.slice(place.length)) } };
}

/** What may be found on an object of JSON. */
interface ResultOrMessage {
  readonly error?: { readonly message?: unknown };
  readonly role?: unknown;
  readonly content?: unknown;
  readonly metadata?: { readonly isError?: unknown };
}

/** How a tool's message to a model begins after a failure: `status: CODE: `. */
export const FAILURE_HEAD = /^[a-z]+: ([\w.-]+): /;

/** As `JSON.stringify`. Only the results of Nodes and the messages of tools are changed. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value, (_, it) =>
    typeof it === "object" && it ? withSafeFailure(it) : it,
  );
}

/**
 * A Node reports its failure in its output, and from there the message goes into later inputs,
 * threads and results.
 */
export function withSafeFailure(value: object): object {
  const { error, role, content, metadata } = value as ResultOrMessage;
  if (typeof error?.message === "string" && ("callId" in value || "executionId" in value))
    return { ...value, error: { ...error, message: safeText(error.message) } };
  if (role !== "tool" || !metadata?.isError || typeof content !== "string") return value;
  const [head = ""] = FAILURE_HEAD.exec(content) ?? [];
  return { ...value, content: head + safeText(content.slice(head.length)) };
}
