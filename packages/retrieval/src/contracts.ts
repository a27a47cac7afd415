/** The input and output of `RETRIEVAL.SEARCH`, and the provider that turns one into the other. */

import type { NodeContract, NodeResult } from "@codesoul-co/ditto/contracts";

export interface RetrievalQuery {
  /** Any value. It reaches a local provider as the same object. */
  content: unknown;
  metadata?: Record<string, unknown>;
}

/** What to search. `name` selects the provider; the rest is for the provider to interpret. */
export interface RetrievalTarget {
  name: string;
  type?: string;
  namespace?: string;
  metadata?: Record<string, unknown>;
}

export interface RetrievalCandidate {
  id?: string;
  content: unknown;
  /** On the provider's own scale. */
  score?: number;
  source?: { target?: string; ref?: string };
  metadata?: Record<string, unknown>;
}

export interface RetrievalSearchInput {
  query: RetrievalQuery;
  target: RetrievalTarget;
  /** A name registered for the target. Defaults to its `defaultStrategy`. */
  strategy?: string;
  filter?: Record<string, unknown>;
  /** From 1 to 10,000. Defaults to `searchLimit`, and then to 10. */
  limit?: number;
  options?: Record<string, unknown>;
}

export interface RetrievalSearchOutput {
  /** Best first, and no more than the request's `limit`. */
  candidates: readonly RetrievalCandidate[];
  /** The request's. */
  target: RetrievalTarget;
  strategy?: string;
  metadata?: Record<string, unknown>;
}

/** What applies when neither a request nor a provider's options say otherwise. */
export interface RetrievalDefaults {
  searchLimit?: number;
  embedding?: { batchSize?: number; dimensions?: number };
  hybrid?: { candidateLimit?: number; rrfK?: number };
  rerank?: { candidateLimit?: number };
}

export interface RetrievalExecutionContext {
  /** A running provider is never abandoned, so it is for the provider to stop early. */
  signal?: AbortSignal;
  defaults?: RetrievalDefaults;
}

/** One way to search one backend. */
export interface RetrievalSearchProvider {
  search(
    input: RetrievalSearchInput,
    context?: RetrievalExecutionContext,
  ): Promise<RetrievalSearchOutput>;
}

declare module "@codesoul-co/ditto/contracts" {
  interface NodeContractMap {
    "RETRIEVAL.SEARCH": NodeContract<RetrievalSearchInput, NodeResult<RetrievalSearchOutput>>;
  }
}
