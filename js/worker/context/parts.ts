/** The Worker's own rules as functions, for building strategies. None validates its input. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { Context, ContextItem, ContextSource, MessageContent } from "../../contracts/index.js";
import { clone, deepFreeze } from "../../values.js";
import type { ContextCompressInput, ContextSelectInput } from "./contracts.js";
import { type ContextHost, host } from "./host.js";
import type { ContextExecution, ContextPolicy } from "./services.js";

const parts = core.contextParts;

const native = {
  stableId: nativeFunction<(host: ContextHost, prefix: string, value: unknown) => string>(
    parts.stableId,
  ),
  textContent: nativeFunction<(host: ContextHost, content: MessageContent) => string>(
    parts.textContent,
  ),
  inlineBytes: nativeFunction<typeof inlineBytes>(parts.inlineBytes),
  estimateTokens: nativeTask<
    (host: ContextHost, content: MessageContent, execution: ContextExecution) => Promise<number>
  >(parts.estimateTokens),
  number: nativeFunction<(field: unknown) => number>(parts.number),
  flag: nativeFunction<(field: unknown) => boolean>(parts.flag),
  isProtected: nativeFunction<(metadata: ContextItem["metadata"]) => boolean>(parts.isProtected),
  convert: nativeFunction<(host: ContextHost, source: ContextSource) => ContextItem | undefined>(
    parts.convert,
  ),
  checkInline: nativeFunction<
    (host: ContextHost, item: ContextItem, policy: ContextPolicy) => void
  >(parts.checkInline),
  replaces: nativeFunction<(policy: ContextPolicy, id: string) => boolean>(parts.replaces),
  rank: nativeFunction<
    (host: ContextHost, items: readonly ContextItem[], purpose: string, query: unknown) => number[]
  >(parts.rank),
  prune: nativeTask<
    (
      host: ContextHost,
      items: readonly ContextItem[],
      input: ContextCompressInput,
      execution: ContextExecution,
    ) => Promise<number[]>
  >(parts.prune),
};

/** `prefix`, a colon, and the SHA-256 of `value` as JSON with sorted keys. */
export function stableContextId(prefix: string, value: unknown): string {
  return native.stableId(host, prefix, value);
}

/** The text in which SELECT looks for terms. */
export function textContent(content: MessageContent): string {
  return native.textContent(host, content);
}

/** The UTF-8 length of the content as JSON. */
export function inlineBytes(content: MessageContent): number {
  return native.inlineBytes(content);
}

/** What `services.tokenEstimator` answers, or else a token for every four bytes. */
export function estimateTokens(
  content: MessageContent,
  execution: ContextExecution,
): Promise<number> {
  return native.estimateTokens(host, content, execution);
}

/** The field if it is a finite number, and otherwise 0. */
export function numericMetadata(item: ContextItem, key: string): number {
  return native.number(item.metadata?.[key]);
}

/** Whether the field is exactly `true`. */
export function booleanMetadata(item: ContextItem, key: string): boolean {
  return native.flag(item.metadata?.[key]);
}

/** Whether it has role `system`, or is marked `protected`, `safety`, `currentGoal` or `pending`. */
export function isProtectedContextItem(item: ContextItem): boolean {
  return native.isProtected(item.metadata);
}

/** A copy that is frozen at every level. */
export function snapshotItem(item: ContextItem): ContextItem {
  return deepFreeze(clone(item, true));
}

/** A Context of copies, frozen at every level. */
export function snapshotContext(items: readonly ContextItem[]): Context {
  return Object.freeze({ items: Object.freeze(items.map(snapshotItem)) });
}

/** A frozen copy of an item that is within the inline limit. */
export function checkedItem(item: ContextItem, execution: ContextExecution): ContextItem {
  native.checkInline(host, item, execution.policy);
  return snapshotItem(item);
}

/** The item that LOAD makes of a source. */
export function normalizeSource(source: ContextSource, execution: ContextExecution): ContextItem {
  return checkedItem(native.convert(host, source) ?? (source as ContextItem), execution);
}

/** Puts an item in a map by id, under the policy's rule for duplicates. */
export function putItem(
  items: Map<string, ContextItem>,
  item: ContextItem,
  policy: ContextPolicy,
): void {
  if (!items.has(item.id) || native.replaces(policy, item.id)) items.set(item.id, item);
}

/** The whole built-in ranking, as the input's own items. Budgets and groups play no part. */
export async function defaultSelect(input: ContextSelectInput): Promise<readonly ContextItem[]> {
  const { items } = input.context;
  return pick(items, native.rank(host, items, input.purpose, input.query));
}

/** The built-in strategy of COMPRESS, whether or not `execution` has a compressor. */
export async function deterministicCompress(
  input: ContextCompressInput,
  execution: ContextExecution,
): Promise<Context> {
  const { items } = snapshotContext(input.context.items);
  const survivors = pick(items, await native.prune(host, items, input, execution));
  return Object.freeze({ items: Object.freeze(survivors) });
}

function pick(items: readonly ContextItem[], indices: number[]): ContextItem[] {
  return indices.map((index) => items[index] as ContextItem);
}
