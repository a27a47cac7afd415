/** What an application supplies to the MEMORY Worker. */

import type { RuntimeClient } from "../node/context.js";
import type {
  MemoryDeleteInput,
  MemoryDeleteOutput,
  MemoryGetInput,
  MemoryGetOutput,
  MemoryQueryInput,
  MemoryQueryOutput,
  MemorySearchInput,
  MemorySearchOutput,
  MemoryUpdateInput,
  MemoryUpdateOutput,
  MemoryWriteInput,
  MemoryWriteOutput,
} from "./contracts.js";

export interface MemoryCallOptions {
  /** A store call is never abandoned, so it is for the store to stop early. */
  signal?: AbortSignal;
  /** In a Worker, the handler's context, through which a store can invoke other Nodes. */
  runtime?: Pick<RuntimeClient, "invoke">;
}

/** Where records are kept. Throw a `MemoryError` to have its code and message reported. */
export interface MemoryStore {
  /** May answer in any order, and leaves out what it does not have. */
  get(input: MemoryGetInput, options?: MemoryCallOptions): Promise<MemoryGetOutput>;
  query(input: MemoryQueryInput, options?: MemoryCallOptions): Promise<MemoryQueryOutput>;
  /** Allocates the ids, and answers with one record for each draft. */
  write(input: MemoryWriteInput, options?: MemoryCallOptions): Promise<MemoryWriteOutput>;
  /** Keeps the fields that an entry omits, and fails on an unknown id. */
  update(input: MemoryUpdateInput, options?: MemoryCallOptions): Promise<MemoryUpdateOutput>;
  /** Ignores unknown ids. */
  delete(input: MemoryDeleteInput, options?: MemoryCallOptions): Promise<MemoryDeleteOutput>;
}

export interface MemorySearchProvider {
  /** Answers with complete records, best first, and at most `limit` of them. */
  search(input: MemorySearchInput, options?: MemoryCallOptions): Promise<MemorySearchOutput>;
}

export interface MemoryResources {
  /** Shared by all replicas, and never closed by them. */
  readonly store: MemoryStore & Partial<MemorySearchProvider>;
  /** Answers `MEMORY.SEARCH` in place of the store. */
  readonly search?: MemorySearchProvider;
}

/** The `limit` of a request that has none. Each is an integer from 1 to 10,000. */
export interface MemoryDefaults {
  queryLimit?: number;
  searchLimit?: number;
}

export type MemoryOptions = MemoryResources & {
  /** These win over the Runtime's `workers.memory` settings. */
  readonly defaults?: MemoryDefaults;
  /** Calls at once for each replica of the Worker. Unlimited when absent. */
  readonly concurrency?: number;
};
