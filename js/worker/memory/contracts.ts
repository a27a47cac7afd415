/** The input and output of the six MEMORY Nodes. */

import type { NodeContract, NodeResult } from "../../contracts/index.js";

/** A record that has yet to be given its id. */
export interface MemoryDraft {
  /** A name of the application's choosing, which the store keeps unique. */
  key?: string;
  /** Any value. It is never inspected or copied on its way to and from a local store. */
  content: unknown;
  metadata?: Record<string, unknown>;
}

/** A stored record. */
export interface MemoryItem extends MemoryDraft {
  id: string;
}

/** A change to one record: at least one of `content` and `metadata`, which is replaced whole. */
export interface MemoryUpdateEntry {
  id: string;
  content?: unknown;
  metadata?: Record<string, unknown>;
}

export interface MemorySearchResult {
  memory: MemoryItem;
  /** On the store's own scale. */
  score?: number;
  metadata?: Record<string, unknown>;
}

/** At least one of the two. */
export interface MemoryGetInput {
  ids?: readonly string[];
  keys?: readonly string[];
}

/** The records that exist: those of `ids` in request order, then those of `keys`. */
export type MemoryGetOutput = readonly MemoryItem[];

export interface MemoryQueryInput {
  /** In the store's own language. */
  filter?: Record<string, unknown>;
  /** From 1 to 10,000. Defaults to `queryLimit`, and then to 100. */
  limit?: number;
  /** The `nextCursor` of the previous page. */
  cursor?: string;
  orderBy?: readonly { field: string; direction?: "asc" | "desc" }[];
}

export type MemoryQueryOutput = {
  items: readonly MemoryItem[];
  /** Absent on the last page. */
  nextCursor?: string;
};

export interface MemorySearchInput {
  query: unknown;
  /** A name that the store knows, such as `keyword` or `vector`. */
  strategy?: string;
  filter?: Record<string, unknown>;
  /** From 1 to 10,000. Defaults to `searchLimit`, and then to 10. */
  limit?: number;
  options?: Record<string, unknown>;
}

export type MemorySearchOutput = readonly MemorySearchResult[];

export interface MemoryWriteInput {
  memories: readonly MemoryDraft[];
}

export type MemoryWriteOutput = readonly MemoryItem[];

export interface MemoryUpdateInput {
  memories: readonly MemoryUpdateEntry[];
}

export type MemoryUpdateOutput = readonly MemoryItem[];

export interface MemoryDeleteInput {
  ids: readonly string[];
}

// Not an interface, which TypeScript would refuse where JSON is wanted.
export type MemoryDeleteOutput = {
  /** The ids that this call removed. */
  deleted: readonly string[];
};

/** Each Node's input, and its output as a store returns it, outside any `NodeResult`. */
export interface MemoryContractMap {
  "MEMORY.GET": NodeContract<MemoryGetInput, MemoryGetOutput>;
  "MEMORY.QUERY": NodeContract<MemoryQueryInput, MemoryQueryOutput>;
  "MEMORY.SEARCH": NodeContract<MemorySearchInput, MemorySearchOutput>;
  "MEMORY.WRITE": NodeContract<MemoryWriteInput, MemoryWriteOutput>;
  "MEMORY.UPDATE": NodeContract<MemoryUpdateInput, MemoryUpdateOutput>;
  "MEMORY.DELETE": NodeContract<MemoryDeleteInput, MemoryDeleteOutput>;
}

export type MemoryNode = keyof MemoryContractMap;
export type MemoryInput<N extends MemoryNode> = MemoryContractMap[N]["input"];
export type MemoryOutput<N extends MemoryNode> = MemoryContractMap[N]["output"];

type MemoryNodeContracts = {
  [N in MemoryNode]: NodeContract<MemoryInput<N>, NodeResult<MemoryOutput<N>>>;
};

declare module "../../contracts/index.js" {
  interface NodeContractMap extends MemoryNodeContracts {}
}
