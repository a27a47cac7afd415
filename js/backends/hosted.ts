/**
 * Stores over a database that another package reaches. It implements one of the two ports here, and
 * `src/backends/hosted` calls that. All text is well formed, but any may hold NUL unless it is JSON.
 */

import { core, nativeObject } from "../bridge/index.js";
import { markedAsStrict } from "./strict-memory.js";
// It defines the class that the core's refusals are raised as.
import "./runs/index.js";
import { type NativeRuns, runStoreOf } from "./runs/store.js";
import type { RunStore } from "./runs/types.js";
import type { SqliteMemory, SqliteMemoryOptions } from "./sqlite.js";

/** `src/runs/storage.rs` says what each operation must do. */
export interface RunStorage {
  create(run: NewRun, batch: Batch): Promise<number | "idIsTaken" | "sourceIsGone">;
  find(id: string): Promise<StoredRun | undefined>;
  claim(id: string): Promise<StoredRun | undefined>;
  append(key: number, batch: Batch): Promise<"notHeld" | "done" | "doneButCancelled">;
  cancel(key: number, at: number): Promise<void>;
  abandon(key: number): Promise<void>;
  entries(key: number, range: EntryRange): Promise<StoredEntry[] | undefined>;
  pieces(names: string[]): Promise<{ name: string; text: string }[]>;
  list(range: RunRange): Promise<StoredRun[]>;
  delete(runs: RunState[]): Promise<string[]>;
}

export interface NewRun {
  id: string;
  user: string;
  source?: { key: number; entryCount: number };
}

export interface Batch {
  status: string;
  updatedAt: number;
  header: string;
  entryCount: number;
  /** Whether the storage holds the run afterwards. */
  keeps: boolean;
  entries: StoredEntry[];
  /** A name is 32 hexadecimal digits. */
  pieces: { name: string; text: string; firstEntry: number }[];
}

export interface StoredEntry {
  number: number;
  kind: string;
  body: string;
}

/** Enough to tell whether a run has changed. */
export interface RunState {
  key: number;
  status: string;
  updatedAt: number;
  cancelledAt?: number | null;
  entryCount: number;
}

export interface StoredRun extends RunState {
  id: string;
  holder: "nobody" | "alive" | "dead";
  createdAt: number;
  header: string;
}

export interface EntryRange {
  from: number;
  to: number;
  kinds: string[];
  limit: number;
}

export interface RunRange {
  before: number;
  user?: string;
  prefix?: string;
  heldOr?: string;
  cancelled: boolean;
  limit: number;
}

/** `Tables` in `src/backends/memory/mod.rs` has the meaning of those operations that it shares. */
export interface MemoryTables {
  get(ids: string[], keys: string[]): Promise<StoredRecord[]>;
  list(filter: Filter, order: SortKey[], limit: number, keyword?: Keyword): Promise<StoredRecord[]>;
  byTerms(filter: Filter, terms: string[], bm25: Bm25, limit: number): Promise<Hit[]>;
  /** A vector is the JSON text of an array, and has the length 1 or 0. */
  byVector(filter: Filter, vector: string, limit: number): Promise<Hit[]>;
  /** Does nothing, and gives `false`, if one of the keys is taken. */
  insert(records: NewRecord[]): Promise<boolean>;
  /** Gives those records that exist, as they were, and changes none unless all do. */
  update(changes: Change[]): Promise<StoredRecord[]>;
  delete(ids: string[]): Promise<string[]>;
  unembedded(section: number, after: number, limit: number): Promise<Unembedded[]>;
  storeVectors(vectors: { document: number; vector?: string }[]): Promise<void>;
  /** Of the vectors that there are. */
  dimensions(): Promise<number | undefined>;
}

export interface StoredRecord {
  id: string;
  key: string | null;
  content: string;
  metadata: string | null;
}

export type Hit = StoredRecord & { score: number };
export type Unembedded = { document: number; content: string };
export type Bm25 = { k1: number; b: number };

export interface Change {
  id: string;
  content?: StoredContent;
  metadata?: StoredMetadata;
}

export type NewRecord = Required<Change> & { key?: string };

export interface StoredContent {
  json: string;
  /** What a keyword is sought in. */
  folded: string;
  /** The JSON text of an object that has the count of each term. `length` is their sum. */
  terms: string;
  length: number;
}

export interface StoredMetadata {
  json?: string;
  section: number;
  /** Values sort by their bytes, and compare only with those of the same first character. */
  fields: [name: string, value: string][];
}

export type Field = "id" | "key" | { name: string };

/** All tests must hold. `=` holds for any of its operands, and the others have just one. */
export interface Filter {
  section: number;
  tests: { field: Field; operator: "=" | ">" | ">=" | "<" | "<="; operands: string[] }[];
}

export interface SortKey {
  field: Field;
  descends: boolean;
  /** The last record's value, on all pages but the first. `null` is missing, which sorts first. */
  after?: string | null;
}

/** Records that have `folded`, or with `orEscapes` any backslash. The core tests them again. */
export interface Keyword {
  folded: string;
  orEscapes: boolean;
}

const openRuns = nativeObject<[RunStorage], Omit<NativeRuns, "close">>(core.runs.openHosted);
const openMemory = nativeObject<[MemoryTables, SqliteMemoryOptions], Pick<SqliteMemory, "store">>(
  core.memory.openHosted,
);

export function runStoreOver(storage: RunStorage): RunStore {
  const { release: _, ...native } = openRuns(storage);
  const { methods, close } = closable(native);
  return runStoreOf({ ...methods, close });
}

export function memoryOver(tables: MemoryTables, options: SqliteMemoryOptions): SqliteMemory {
  const { methods, close } = closable(openMemory(tables, options).store);
  return { store: markedAsStrict(methods), close };
}

/** `close` waits for the earlier calls of `methods`, and makes later ones fail. */
function closable<T extends object>(methods: T): { methods: T; close(): Promise<void> } {
  const calls = new Set<Promise<unknown>>();
  let isClosed = false;
  const tracked =
    (method: (...values: unknown[]) => Promise<unknown>) =>
    async (...values: unknown[]) => {
      if (isClosed) throw new Error("The store is closed");
      const call = method(...values);
      calls.add(call);
      return call.finally(() => calls.delete(call));
    };
  const entries = Object.entries(methods).map(([name, method]) => [name, tracked(method)]);
  return {
    methods: Object.fromEntries(entries),
    async close() {
      isClosed = true;
      await Promise.allSettled(calls);
    },
  };
}
