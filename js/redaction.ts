/** Errors without secrets, paths or stacks, for a server's clients and a report's readers. */

import type { RecordedError } from "./backends/runs/types.js";
import { core, nativeFunction } from "./bridge/index.js";

const redact = nativeFunction<(message: string) => string>(core.server.redact);

/** No pattern finds a key that a tool merely quotes, but the environment tells what it is. */
export function variableMask(...environments: NodeJS.ProcessEnv[]): (text: string) => string {
  const secrets = environments
    .flatMap((variables) => Object.entries(variables))
    .filter(([name, value = ""]) => value.length >= 8 && /KEY|TOKEN|SECRET|PASSWORD/i.test(name));
  return (text) =>
    secrets.reduce((rest, [, value]) => rest.replaceAll(value as string, "[redacted]"), text);
}

const withoutVariables = (message: string) => variableMask(process.env)(message);

export const safeText = (message: string) => redact(withoutVariables(message));

/** `holder` itself, or a copy with an error that is fit to send. */
export function withSafeError<Holder extends object>(holder: Holder): Holder {
  const { error } = holder as { error?: RecordedError };
  if (!error) return holder;
  const text = withoutVariables(error.message);
  // The place in a definition is a JSON Pointer, which would be taken for a file's path.
  const [place = ""] = (error.name === "AgentValidationError" && /^Agent \S+: /.exec(text)) || [];
  return { ...holder, error: { ...error, message: place + redact(text.slice(place.length)) } };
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
// biome-ignore lint/suspicious/noExplicitAny: it may be any object of JSON.
export function withSafeFailure(value: Record<string, any>): object {
  const { error, role, content, metadata } = value;
  if (typeof error?.message === "string" && ("callId" in value || "executionId" in value))
    return { ...value, error: { ...error, message: safeText(error.message) } };
  if (role !== "tool" || !metadata?.isError || typeof content !== "string") return value;
  const [head = ""] = FAILURE_HEAD.exec(content) ?? [];
  return { ...value, content: head + safeText(content.slice(head.length)) };
}
