/** What a host configures the CONTEXT Worker with. Services are called as methods. */

import type { Context, ContextItem, MessageContent, Reference } from "../../contracts/index.js";
import type { RuntimeClient } from "../node/context.js";
import type { ContextCompressInput, ContextScope, ContextSelectInput } from "./contracts.js";

/** Each limit is an integer from 1 to 1,000,000. */
export interface ContextPolicy {
  /** The most bytes of JSON in an item's content, unless the item refers to its source. */
  readonly maxInlineBytes: number;
  /** LOAD and UPDATE fail beyond it; SELECT and COMPRESS keep within it. */
  readonly maxItems: number;
  /** SELECT and COMPRESS keep within it. */
  readonly maxTokens?: number;
  readonly duplicate: "replace" | "keep-first" | "reject";
  readonly missingRemoval: "ignore" | "reject";
}

export interface ContextCallOptions {
  /** Checked between steps. A service that is running is awaited. */
  readonly signal?: AbortSignal;
  /** Lets services call other Workers. */
  readonly runtime?: Pick<RuntimeClient, "invoke">;
}

/** What a Node runs with, and what it passes to every service but the store and the queue. */
export interface ContextExecution extends ContextCallOptions {
  readonly policy: ContextPolicy;
  readonly services: ContextServices;
}

export interface TokenEstimator {
  estimate(content: MessageContent, options?: ContextCallOptions): number | Promise<number>;
}

export interface ReferenceResolver {
  resolve(reference: Reference, options?: ContextCallOptions): Promise<MessageContent>;
}

export interface ContextSelector {
  /** Ranks items, best first. The Worker then applies protection, groups and budgets. */
  select(input: ContextSelectInput, options?: ContextCallOptions): Promise<readonly ContextItem[]>;
}

export type ContextRagStrategy = ContextSelector;

export interface ContextCompressor {
  /** May drop, reorder and rewrite unprotected items, but not add any. */
  compress(input: ContextCompressInput, options?: ContextCallOptions): Promise<Context>;
}

export interface StoredContext {
  readonly version: string;
  readonly context: Context;
}

/** Keeps a versioned Context for each scope. */
export interface ContextStateStore {
  get(scope: ContextScope, options?: ContextCallOptions): Promise<StoredContext | undefined>;
  /** Writes only if the stored version is the expected one; `undefined` expects nothing stored. */
  compareAndSet(
    scope: ContextScope,
    expectedVersion: string | undefined,
    next: Context,
    options?: ContextCallOptions,
  ): Promise<StoredContext>;
}

/** Orders the operations on each scope. */
export interface ContextOperationQueue {
  enqueue<T>(
    scope: ContextScope,
    operation: () => Promise<T>,
    options?: ContextCallOptions,
  ): Promise<T>;
}

export interface ContextServices {
  readonly tokenEstimator?: TokenEstimator;
  readonly referenceResolver?: ReferenceResolver;
  readonly selector?: ContextSelector;
  readonly ragStrategy?: ContextRagStrategy;
  readonly compressor?: ContextCompressor;
  /** Needed for calls with a `scope`. */
  readonly stateStore?: ContextStateStore;
  /** Without one, overlapping writes to a scope fail with `STATE_CONFLICT`. */
  readonly operationQueue?: ContextOperationQueue;
}
