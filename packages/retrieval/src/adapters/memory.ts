/** `@codesoul-co/ditto-retrieval/adapters/memory`: between `MEMORY.SEARCH` and retrieval. */

import type {
  MemoryCallOptions,
  MemorySearchInput,
  MemorySearchOutput,
  MemorySearchProvider,
} from "@codesoul-co/ditto/worker/memory";
import type { RuntimeClient } from "@codesoul-co/ditto/worker/node";
import type {
  RetrievalDefaults,
  RetrievalSearchInput,
  RetrievalSearchOutput,
  RetrievalSearchProvider,
  RetrievalTarget,
} from "../contracts.js";
import { core, nativeFunction, nativeProvider, nativeTask } from "../native.js";

interface AdapterOptions {
  target: RetrievalTarget;
  /** Defaults to `mapMemoryCandidates`. */
  mapOutput?: (output: RetrievalSearchOutput) => MemorySearchOutput | Promise<MemorySearchOutput>;
}

interface InlineSearchOptions extends AdapterOptions {
  provider: RetrievalSearchProvider;
  /** The Runtime's settings play no part. */
  defaults?: RetrievalDefaults;
  /** For a request that names none. */
  strategy?: string;
}

export interface RemoteRetrievalSearchOptions extends AdapterOptions {
  /** Defaults to the one that the MEMORY Worker's call came through. */
  runtime?: Pick<RuntimeClient, "invoke">;
}

type MapInput = (input: RetrievalSearchInput) => MemorySearchInput;
type Snapshot = (options: AdapterOptions) => object;
type Search = (
  options: AdapterOptions,
  snapshot: object,
  defaultMapper: typeof mapMemoryCandidates,
  input: MemorySearchInput,
  context: MemoryCallOptions,
) => Promise<MemorySearchOutput>;

const hits = nativeFunction<typeof mapMemoryCandidates>(core.retrieval.memoryHits);
const searchMemory = nativeProvider<[MemorySearchProvider, MapInput | undefined]>(
  core.retrieval.searchMemory,
);
const inlineSnapshot = nativeFunction<Snapshot>(core.retrieval.inlineSnapshot);
const inlineSearch = nativeTask<Search>(core.retrieval.inlineSearch);
const remoteSnapshot = nativeFunction<Snapshot>(core.retrieval.remoteSnapshot);
const remoteSearch = nativeTask<Search>(core.retrieval.remoteSearch);

/** Turns candidates into hits. The `content` of each must be a complete `MemoryItem`. */
export function mapMemoryCandidates(output: RetrievalSearchOutput): MemorySearchOutput {
  return hits(output);
}

/** A retrieval provider that searches memory. A target with a namespace needs `mapInput`. */
export function createMemoryRetrievalProvider(
  search: MemorySearchProvider,
  mapInput?: MapInput,
): RetrievalSearchProvider {
  return searchMemory(search, mapInput);
}

/** A MEMORY Worker's `search` that runs a retrieval provider in the same process. */
export function createRetrievalMemorySearchProvider(
  options: InlineSearchOptions,
): MemorySearchProvider {
  const snapshot = inlineSnapshot(options);
  return {
    search: (input, context = {}) =>
      inlineSearch(options, snapshot, mapMemoryCandidates, input, context),
  };
}

/** A MEMORY Worker's `search` that invokes `RETRIEVAL.SEARCH`, wherever that Worker runs. */
export class RemoteRetrievalSearchProvider implements MemorySearchProvider {
  readonly #options: RemoteRetrievalSearchOptions;
  readonly #snapshot: object;

  constructor(options: RemoteRetrievalSearchOptions) {
    this.#options = options;
    this.#snapshot = remoteSnapshot(options);
  }

  search(input: MemorySearchInput, context: MemoryCallOptions = {}): Promise<MemorySearchOutput> {
    return remoteSearch(this.#options, this.#snapshot, mapMemoryCandidates, input, context);
  }
}
