/** A folder's documents as passages in a SQLite file, and a tool that searches them. */

import { core, nativeObject } from "../bridge/index.js";
import { builtin } from "../builtins.js";
import type { RegistrableTool } from "../worker/interaction/tools.js";
import { openFolder } from "./folder.js";
import type { SqliteMemoryOptions } from "./sqlite.js";

// Not an interface, which TypeScript would refuse where JSON is wanted.
export type Passage = {
  /** The file's path within the folder, with `/` between its parts. */
  source: string;
  /** Where the passage begins, counted from 1. */
  line: number;
  /** The Markdown headings under which it begins, such as `Refunds > Timing`. */
  heading?: string;
  text: string;
};

export interface IngestOptions {
  /** Lets this folder take the place of the one that the collection holds. */
  readonly replace?: boolean | undefined;
  /** The files that are done by then stay done. */
  readonly signal?: AbortSignal | undefined;
}

/** Files are named as in a passage's `source`. */
export interface IngestReport {
  added: string[];
  changed: string[];
  removed: string[];
  unchanged: number;
  /** Links, and files that are neither text nor Markdown by their extension. */
  skipped: string[];
  /** Whatever the collection had of these, it keeps. */
  failed: { source: string; reason: string }[];
}

/** The methods need no `this`. */
export interface Collection {
  /** Makes the collection match `folder`. Rejects if that cannot be listed, or nothing can be embedded. */
  ingest(folder: string, options?: IngestOptions): Promise<IngestReport>;
  /** The best passages first: 5, unless `limit` says otherwise. */
  search(
    query: string,
    options?: { readonly limit?: number | undefined; readonly signal?: AbortSignal | undefined },
  ): Promise<Passage[]>;
  close(): Promise<void>;
}

interface NativeCollection extends Omit<Collection, "ingest"> {
  ingest(folder: object, options?: IngestOptions): Promise<IngestReport>;
}

const open = nativeObject<[string, SqliteMemoryOptions], NativeCollection>(
  core.sqlite.openCollection,
);

/**
 * Opens the file, or creates it in a directory that exists. With `embed` passages are found by their
 * meaning and their words, and otherwise by their words.
 */
export function openCollection(path: string, options: SqliteMemoryOptions = {}): Collection {
  const { ingest, search, close } = open(path, options);
  const file = builtin("node:path").resolve(path);
  return {
    async ingest(folder, call) {
      // An empty path would be taken for the working directory.
      if (typeof folder !== "string" || !folder) throw new TypeError("folder must be a path");
      return ingest(await openFolder(folder, file), call);
    },
    search,
    close,
  };
}

export interface DocumentSearchToolOptions {
  /** `search_documents` by default. */
  readonly name?: string;
  /** Say here what the documents are about. */
  readonly description?: string;
  /** Passages for each call; 5 by default. */
  readonly limit?: number;
}

/** A tool that takes `{ query }`, and gives `{ passages }` as its `structuredContent`. */
export function createDocumentSearchTool(
  collection: Pick<Collection, "search">,
  { name, description, limit }: DocumentSearchToolOptions = {},
): RegistrableTool {
  const query = { type: "string", description: "A question, or the words to look for" };
  return {
    name: name ?? "search_documents",
    description:
      description ??
      "Searches the documents. Gives the closest passages, which may not hold the answer, each with its source.",
    inputSchema: { type: "object", properties: { query }, required: ["query"] },
    effects: ["read"],
    idempotent: true,
    async execute(args, { signal }) {
      const passages = await collection.search(args.query as string, { limit, signal });
      return { status: "success", structuredContent: { passages } };
    },
  };
}
