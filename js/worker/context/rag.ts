/** A SELECT strategy put together from embedding, retrieval and ranking steps. */

import { core, nativeTask } from "../../bridge/index.js";
import type { ContextItem, JsonObject, MessageContent, Reference } from "../../contracts/index.js";
import type { ContextSelectInput } from "./contracts.js";
import type { ContextCallOptions, ContextRagStrategy } from "./services.js";

export interface RagCandidate {
  readonly item: ContextItem;
  /** For the steps' own use: candidates are never sorted by it. */
  readonly score?: number;
  readonly metadata?: JsonObject;
}

export interface RagEmbedInput {
  readonly items: readonly ContextItem[];
  readonly query?: MessageContent;
  readonly corpus?: Reference;
  readonly options?: JsonObject;
}

export interface RagRetrieveInput<E = unknown> extends RagEmbedInput {
  readonly embedding?: E;
}

export interface RagRankInput extends RagEmbedInput {
  readonly candidates: readonly RagCandidate[];
}

export interface RagEmbedStep<E = unknown> {
  embed(input: RagEmbedInput, options?: ContextCallOptions): Promise<E>;
}

export interface RagRetrieveStep<E = unknown> {
  retrieve(
    input: RagRetrieveInput<E>,
    options?: ContextCallOptions,
  ): Promise<readonly RagCandidate[]>;
}

export interface RagRankStep {
  rank(input: RagRankInput, options?: ContextCallOptions): Promise<readonly RagCandidate[]>;
}

export interface RagPipeline<E = unknown> {
  readonly embed?: RagEmbedStep<E>;
  readonly retrieve: RagRetrieveStep<E>;
  readonly rank?: RagRankStep;
}

const select = nativeTask<
  (pipeline: object, input: ContextSelectInput, options: object) => Promise<ContextItem[]>
>(core.context.rag);

/** Runs the steps in turn, and gives the last one's items in its order, the first for each id. */
export function createRagStrategy<E = unknown>(pipeline: RagPipeline<E>): ContextRagStrategy {
  return Object.freeze<ContextRagStrategy>({
    select: (input, options = {}) => select(pipeline, input, options),
  });
}
