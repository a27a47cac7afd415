/** Putting candidates in a better order. */

import type {
  RetrievalCandidate,
  RetrievalExecutionContext,
  RetrievalQuery,
  RetrievalSearchProvider,
} from "./contracts.js";
import type { EmbeddingProvider } from "./embedding.js";
import { core, nativeProvider, nativeTask } from "./native.js";

export interface RerankInput {
  query: RetrievalQuery;
  candidates: readonly RetrievalCandidate[];
  limit: number;
}

export interface RerankResult {
  /** The candidate's position in the input, from 0. */
  index: number;
  /** Replaces the candidate's own. */
  score?: number;
}

export interface RerankProvider {
  /** Best first: exactly `limit` results, or one for each candidate if there are fewer. */
  rank(input: RerankInput, context?: RetrievalExecutionContext): Promise<readonly RerankResult[]>;
}

interface RerankSearchOptions {
  search: RetrievalSearchProvider;
  reranker: RerankProvider;
  /** How many candidates `search` is asked for, at least. Defaults to 100. */
  candidateLimit?: number;
}

const rerank = nativeTask<typeof rerankCandidates>(core.retrieval.rerank);
const rerankSearch = nativeProvider<[RerankSearchOptions]>(core.retrieval.rerankSearch);
const rankByCosine = nativeTask<
  (
    embedding: EmbeddingProvider,
    input: RerankInput,
    context: RetrievalExecutionContext,
  ) => Promise<RerankResult[]>
>(core.retrieval.cosine);

/** Asks `provider` for an order, checks it, and gives the candidates in that order. */
export function rerankCandidates(
  provider: RerankProvider,
  input: RerankInput,
  context: RetrievalExecutionContext = {},
): Promise<RetrievalCandidate[]> {
  return rerank(provider, input, context);
}

/** Searches for a pool of candidates, and keeps those that the reranker puts first. */
export function createRerankSearchProvider(options: RerankSearchOptions): RetrievalSearchProvider {
  return rerankSearch(options);
}

/** Embeds the query and every candidate's content, and ranks by cosine similarity. */
export function createCosineReranker(embedding: EmbeddingProvider): RerankProvider {
  return { rank: (input, context = {}) => rankByCosine(embedding, input, context) };
}
