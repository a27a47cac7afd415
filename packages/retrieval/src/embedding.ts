/** Turning content into vectors. */

import type { RetrievalExecutionContext } from "./contracts.js";
import { core, nativeFunction, nativeTask } from "./native.js";

export interface EmbeddingInput {
  contents: readonly unknown[];
  purpose: "query" | "document";
}

export interface EmbeddingProvider {
  /** One vector for each content, in order, as ordinary arrays. */
  embed(
    input: EmbeddingInput,
    context?: RetrievalExecutionContext,
  ): Promise<readonly (readonly number[])[]>;
}

const validate = nativeFunction<(value: unknown, dimensions?: number) => void>(
  core.retrieval.validateVector,
);
const embed = nativeTask<typeof embedContents>(core.retrieval.embedContents);

/** Throws `RETRIEVAL_INVALID_EMBEDDING` unless `value` is a nonempty array of finite numbers. */
export function validateVector(
  value: unknown,
  dimensions?: number,
): asserts value is readonly number[] {
  validate(value, dimensions);
}

/** Embeds in consecutive batches (of 64 by default), and checks that all vectors have one length. */
export function embedContents(
  provider: EmbeddingProvider,
  input: EmbeddingInput,
  options: { batchSize?: number; dimensions?: number } = {},
  context: RetrievalExecutionContext = {},
): Promise<readonly (readonly number[])[]> {
  return embed(provider, input, options, context);
}
