/** A MEMORY store in a SQLite file, with full-text and vector search. */

import { core, nativeObject } from "../bridge/index.js";
import type { MemorySearchProvider, MemoryStore } from "../worker/memory/store.js";
import { markedAsStrict } from "./strict-memory.js";

/** One vector for each content, in order, as ordinary arrays. */
export type SqliteMemoryEmbed = (
  input: { contents: readonly string[]; purpose: "query" | "document" },
  context: { signal?: AbortSignal },
) => Promise<readonly (readonly number[])[]> | readonly (readonly number[])[];

export interface SqliteMemoryOptions {
  /** Enables the `vector` and `hybrid` strategies. A retrieval `EmbeddingProvider` fits. */
  readonly embed?: SqliteMemoryEmbed | { embed: SqliteMemoryEmbed };
  /** The name that vectors are stored under. Change it with the model, to embed records anew. */
  readonly embeddingModel?: string;
  /** The most texts for one call of `embed`, if it takes fewer than 64. */
  readonly embeddingBatchSize?: number | undefined;
}

export interface SqliteMemory {
  /** Its search strategies are `keyword` (the default), `fulltext`, `vector` and `hybrid`. */
  readonly store: MemoryStore & MemorySearchProvider;
  /** Waits for earlier calls; later ones fail. An idle store does not keep the process alive. */
  close(): Promise<void>;
}

const open = nativeObject<[string, SqliteMemoryOptions], SqliteMemory>(core.sqlite.openMemory);

/**
 * Opens the file, or creates it in a directory that exists. Throws if it is corrupt or of a newer
 * version. A new file can be read by its owner alone.
 */
export function openSqliteMemory(path: string, options: SqliteMemoryOptions = {}): SqliteMemory {
  const { store, close } = open(path, options);
  return { store: markedAsStrict(store), close };
}
