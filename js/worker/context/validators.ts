/** The Worker's checks as assertions. Each throws a `ContextError` that calls the value `name`. */

import { core, nativeFunction } from "../../bridge/index.js";
import type {
  Context,
  ContextIngress,
  ContextItem,
  ContextSource,
  JsonObject,
  Message,
  MessageContent,
  Reference,
} from "../../contracts/index.js";
import { ContextError } from "../../errors.js";
import { type ContextHost, host } from "./host.js";
import type { ContextPolicy } from "./services.js";

const checkShape = nativeFunction<
  (host: ContextHost, shape: string, value: unknown, name: string, max?: number) => void
>(core.contextParts.checkShape);
const checkPolicy = nativeFunction<typeof validatePolicy>(core.contextParts.checkPolicy);

/** Checks a policy that has all its fields; only `maxTokens` may be absent. */
export function validatePolicy(policy: ContextPolicy): void {
  checkPolicy(policy);
}

/** Throws a `ContextError` unless `condition` holds. */
export function check(
  condition: unknown,
  message: string,
  code = "INVALID_INPUT",
): asserts condition {
  if (!condition) throw new ContextError(code, message);
}

/** Returns `value`, which must be an object and not an array. */
export function object(value: unknown, name = "value"): Record<string, unknown> {
  checkShape(host, "object", value, name);
  return value as Record<string, unknown>;
}

/** An integer from 0 to `max`, which defaults to 1,000,000. */
export function nonnegativeInteger(
  value: unknown,
  name = "value",
  max?: number,
): asserts value is number {
  checkShape(host, "integer", value, name, max);
}

/** A string other than `""`. */
export function nonempty(value: unknown, name = "value"): asserts value is string {
  checkShape(host, "nonempty", value, name);
}

/** An object of JSON values. */
export function jsonObject(value: unknown, name = "value"): asserts value is JsonObject {
  checkShape(host, "jsonObject", value, name);
}

/** Any JSON value. */
export function messageContent(value: unknown, name = "content"): asserts value is MessageContent {
  checkShape(host, "content", value, name);
}

/** An object with a `uri`. */
export function reference(value: unknown, name = "reference"): asserts value is Reference {
  checkShape(host, "reference", value, name);
}

/** An object with a known `role` and JSON `content`. */
export function message(value: unknown, name = "message"): asserts value is Message {
  checkShape(host, "message", value, name);
}

/** An object with an `id` and JSON `content`. */
export function contextItem(value: unknown, name = "item"): asserts value is ContextItem {
  checkShape(host, "item", value, name);
}

/** An object whose `items` are valid and have distinct ids. */
export function context(value: unknown, name = "context"): asserts value is Context {
  checkShape(host, "context", value, name);
}

/** An item if it has an `id`, a Message if it has a `role`, and otherwise a Reference. */
export function contextSource(value: unknown, name = "source"): asserts value is ContextSource {
  checkShape(host, "source", value, name);
}

/** An object with an `id`, a qualified `sourceNode` and JSON `content`. */
export function ingress(value: unknown, name = "ingress"): asserts value is ContextIngress {
  checkShape(host, "ingress", value, name);
}
