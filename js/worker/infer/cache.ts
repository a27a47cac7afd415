/** Where the CACHE Nodes keep their entries. */

import { core, nativeObject } from "../../bridge/index.js";
import type {
  CacheInvalidateInput,
  CacheInvalidateOutput,
  CacheLookupInput,
  CacheLookupOutput,
  CacheWriteInput,
  CacheWriteOutput,
} from "./contracts.js";

/** The prefix of the three CACHE Nodes. It is not a Node itself. */
export const INFER_CACHE_NAMESPACE = "INFER.CACHE";

export interface InferCacheCallOptions {
  readonly signal?: AbortSignal;
}

/** A cache backend. The Nodes check its input, and return its output as it is. */
export interface InferCacheProvider {
  lookup(input: CacheLookupInput, options?: InferCacheCallOptions): Promise<CacheLookupOutput>;
  write(input: CacheWriteInput, options?: InferCacheCallOptions): Promise<CacheWriteOutput>;
  invalidate(
    input: CacheInvalidateInput,
    options?: InferCacheCallOptions,
  ): Promise<CacheInvalidateOutput>;
}

interface Table {
  lookup(input: CacheLookupInput): CacheLookupOutput;
  write(input: CacheWriteInput): CacheWriteOutput;
  invalidate(input: CacheInvalidateInput): CacheInvalidateOutput;
}

const openTable = nativeObject<[number | undefined, () => number], Table>(core.infer.memoryCache);

/**
 * Keeps up to `maxEntries` (1,000) entries. When it is full, an expired entry makes room, else the
 * least recently used. Values are copied in and out as by `structuredClone`.
 */
export class InMemoryInferCache implements InferCacheProvider {
  readonly #table: Table;

  constructor({ maxEntries, now = Date.now }: { maxEntries?: number; now?: () => number } = {}) {
    this.#table = openTable(maxEntries, now);
  }

  async lookup(
    input: CacheLookupInput,
    _options?: InferCacheCallOptions,
  ): Promise<CacheLookupOutput> {
    return this.#table.lookup(input);
  }

  async write(input: CacheWriteInput, _options?: InferCacheCallOptions): Promise<CacheWriteOutput> {
    return this.#table.write(input);
  }

  async invalidate(
    input: CacheInvalidateInput,
    _options?: InferCacheCallOptions,
  ): Promise<CacheInvalidateOutput> {
    return this.#table.invalidate(input);
  }
}
