/** `RETRIEVAL.SEARCH`, as a direct client and as a Worker. */

import type { NodeResult } from "@codesoul-co/ditto/contracts";
import { createNodeScaffold, defineWorker, type WorkerDefinition } from "@codesoul-co/ditto/worker";
import type {
  RetrievalDefaults,
  RetrievalExecutionContext,
  RetrievalSearchInput,
  RetrievalSearchOutput,
} from "./contracts.js";
import { core, nativeFunction, nativeTask } from "./native.js";
import type { RetrievalProviderRegistry } from "./registry.js";

export interface RetrievalResources {
  /** Shared by all replicas, and never disposed of by them. */
  providers: RetrievalProviderRegistry;
}

export interface RetrievalOptions extends RetrievalResources {
  /** These win over the Runtime's `workers.retrieval` settings, field by field. */
  defaults?: RetrievalDefaults;
  /** Calls at once for each replica of the Worker. Unlimited when absent. */
  concurrency?: number;
}

/** `RETRIEVAL.SEARCH` without a Runtime. */
export interface RetrievalClient {
  /** Never rejects. The signal goes in `context`, the third argument. */
  search(
    input: RetrievalSearchInput,
    runtimeDefaults?: RetrievalDefaults,
    context?: RetrievalExecutionContext,
  ): Promise<NodeResult<RetrievalSearchOutput>>;
}

/** To implement `RETRIEVAL.SEARCH` yourself, `define` this with a handler. */
export const retrievalSearchNode = createNodeScaffold("RETRIEVAL.SEARCH");

const checkedDefaults = nativeFunction<
  (providers: RetrievalProviderRegistry, defaults?: RetrievalDefaults) => RetrievalDefaults
>(core.retrieval.nodeDefaults);
const executeNode = nativeTask<
  (
    providers: RetrievalProviderRegistry,
    defaults: RetrievalDefaults,
    ...call: Parameters<RetrievalClient["search"]>
  ) => Promise<NodeResult<RetrievalSearchOutput>>
>(core.retrieval.node);

/** Searches directly, with the checks and results of the Worker. */
export function createRetrieval(options: RetrievalOptions): RetrievalClient {
  const { providers } = options;
  const defaults = checkedDefaults(providers, options.defaults);
  return {
    search: (input, runtimeDefaults = {}, context = {}) =>
      executeNode(providers, defaults, input, runtimeDefaults, context),
  };
}

/** A Worker of type `RETRIEVAL` that serves `RETRIEVAL.SEARCH` from the registered providers. */
export function createRetrievalWorker(options: RetrievalOptions): WorkerDefinition {
  const { search } = createRetrieval(options);
  const { concurrency } = options;
  return defineWorker({
    type: "RETRIEVAL",
    nodes: {
      "RETRIEVAL.SEARCH": (input, { services, signal }) =>
        search(input, services.config.retrieval, signal ? { signal } : {}),
    },
    ...(concurrency === undefined ? {} : { concurrency }),
  });
}
