/** Which provider serves each target and strategy. */

import type { RetrievalSearchProvider, RetrievalTarget } from "./contracts.js";
import { core, nativeFunction, nativeTask } from "./native.js";

export interface RetrievalProviderRegistry {
  /** Synchronous, and asked on every search. */
  resolve(target: RetrievalTarget, strategy?: string): RetrievalSearchProvider;
}

export interface RetrievalTargetBinding {
  defaultStrategy: string;
  /** By strategy. Any name will do, except `rag`. */
  providers: Record<string, RetrievalSearchProvider>;
}

type Table = Record<string, RetrievalTargetBinding>;
type Search = RetrievalSearchProvider["search"];

const checkedTable = nativeFunction<(targets: Table, replace: typeof standIn) => Table>(
  core.retrieval.registry,
);
const resolve = nativeFunction<
  (table: Table, target: RetrievalTarget, strategy?: string) => RetrievalSearchProvider
>(core.retrieval.resolve);
const searchAs = nativeTask<
  (
    provider: RetrievalSearchProvider,
    strategy: string,
    ...call: Parameters<Search>
  ) => ReturnType<Search>
>(core.retrieval.searchAs);

function standIn(provider: RetrievalSearchProvider, strategy: string): RetrievalSearchProvider {
  return { search: (input, context) => searchAs(provider, strategy, input, context) };
}

/** A fixed set of targets, each with its providers. Look-ups are exact and have no fallback. */
export class RetrievalTargetRegistry implements RetrievalProviderRegistry {
  readonly #table: Table;

  /** `targets` is keyed by target name, and read once. */
  constructor(targets: Record<string, RetrievalTargetBinding>) {
    this.#table = checkedTable(targets, standIn);
  }

  /** The provider, behind a stand-in that writes the strategy into its request and its reply. */
  resolve(target: RetrievalTarget, strategy?: string): RetrievalSearchProvider {
    return resolve(this.#table, target, strategy);
  }
}
