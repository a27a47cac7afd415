/** Text and vector search over a backend, and the fusion of several searches. */

import type { RetrievalCandidate, RetrievalSearchProvider } from "./contracts.js";
import type { EmbeddingProvider } from "./embedding.js";
import { core, nativeFunction, nativeProvider } from "./native.js";

export interface VectorProviderOptions {
  /** Receives the vector as `query.content`. */
  backend: RetrievalSearchProvider;
  /** Embeds a query that is not a vector already. */
  embedding?: EmbeddingProvider;
  /** Instead of `embedding`: such a query goes to the backend as it is. */
  nativeEmbedding?: boolean;
  /** The length that a vector must have. */
  dimensions?: number;
}

export interface HybridBranch {
  provider: RetrievalSearchProvider;
  /** The strategy that this branch's request names. */
  strategy: string;
  /** Above 0. Defaults to 1. */
  weight?: number;
}

export interface HybridProviderOptions {
  branches: readonly HybridBranch[];
  /** How many candidates each branch is asked for, at least. Defaults to 100. */
  candidateLimit?: number;
  /** A candidate scores `weight / (rrfK + rank)` in each branch. Defaults to 60. */
  rrfK?: number;
  /** Tells which candidates are the same. Defaults to the source target, and the id or ref. */
  key?: (candidate: RetrievalCandidate) => string;
}

const text = nativeProvider<[backend: RetrievalSearchProvider]>(core.retrieval.text);
const checkVectorOptions = nativeFunction<(options: VectorProviderOptions) => void>(
  core.retrieval.checkVectorOptions,
);
const vector = nativeProvider<[VectorProviderOptions]>(core.retrieval.vector);
const checkedBranches = nativeFunction<(branches: readonly HybridBranch[]) => HybridBranch[]>(
  core.retrieval.branches,
);
const hybrid = nativeProvider<[HybridProviderOptions, HybridBranch[]]>(core.retrieval.hybrid);

/** Lets only nonblank strings through to `backend`, and checks its reply. */
export function createTextSearchProvider(
  backend: RetrievalSearchProvider,
): RetrievalSearchProvider {
  return text(backend);
}

/** Checks the query's vector, or has the query embedded, and searches `backend` with it. */
export function createVectorSearchProvider(
  options: VectorProviderOptions,
): RetrievalSearchProvider {
  checkVectorOptions(options);
  return vector(options);
}

/** Runs all branches at once and joins them by reciprocal rank fusion. Fails if any branch does. */
export function createHybridSearchProvider(
  options: HybridProviderOptions,
): RetrievalSearchProvider {
  return hybrid(options, checkedBranches(options.branches));
}
