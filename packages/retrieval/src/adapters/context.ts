/** `@codesoul-co/ditto-retrieval/adapters/context`: retrieval as the `rag` strategy of SELECT. */

import type { ContextItem } from "@codesoul-co/ditto/contracts";
import { deepFreeze } from "@codesoul-co/ditto/internal";
import type {
  ContextCallOptions,
  ContextRagStrategy,
  ContextSelectInput,
} from "@codesoul-co/ditto/worker/context";
import type { RuntimeClient } from "@codesoul-co/ditto/worker/node";
import type {
  RetrievalDefaults,
  RetrievalSearchInput,
  RetrievalSearchOutput,
  RetrievalSearchProvider,
  RetrievalTarget,
} from "../contracts.js";
import { core, nativeFunction, nativeTask } from "../native.js";

/** With neither `provider` nor `runtime`, the search goes through the CONTEXT Worker's Runtime. */
export type RetrievalContextOptions = {
  target: RetrievalTarget;
  strategy?: string;
  defaults?: RetrievalDefaults;
  /** Writes the whole request. A SELECT that names a corpus needs it. */
  mapInput?(input: ContextSelectInput): RetrievalSearchInput;
  /** Defaults to `mapContextCandidates`. */
  mapOutput?(
    output: RetrievalSearchOutput,
  ): readonly ContextItem[] | Promise<readonly ContextItem[]>;
} & (
  | { provider: RetrievalSearchProvider; runtime?: never }
  | { runtime?: Pick<RuntimeClient, "invoke">; provider?: never }
);

const items = nativeFunction<typeof mapContextCandidates>(core.retrieval.contextItems);
const checkedSnapshot = nativeFunction<(options: RetrievalContextOptions) => object>(
  core.retrieval.contextSnapshot,
);
const select = nativeTask<
  (
    options: RetrievalContextOptions,
    snapshot: object,
    defaultMapper: typeof mapContextCandidates,
    input: ContextSelectInput,
    context: ContextCallOptions,
  ) => Promise<readonly ContextItem[]>
>(core.retrieval.select);

/** One frozen Context item for each candidate, with an id that is stable across searches. */
export function mapContextCandidates(output: RetrievalSearchOutput): readonly ContextItem[] {
  return items(output).map(deepFreeze);
}

/** A CONTEXT Worker's `services.ragStrategy`. */
export function createRetrievalContextStrategy(
  options: RetrievalContextOptions,
): ContextRagStrategy {
  const snapshot = checkedSnapshot(options);
  return Object.freeze<ContextRagStrategy>({
    select: (input, context = {}) =>
      select(options, snapshot, mapContextCandidates, input, context),
  });
}
