/** What the INFER Worker asks of a model provider. */

import type { SampleInput, SampleOutput } from "../types.js";

/** An adapter for one model service. Any object will do; it reports failure by throwing. */
export interface ModelProvider {
  /** Makes one model call and resolves to the whole reply. */
  invoke(input: SampleInput, options: { signal: AbortSignal }): Promise<SampleOutput>;
  /** Makes one model call and yields deltas, then exactly one `result`. */
  stream?(input: SampleInput, options: { signal: AbortSignal }): AsyncIterable<ModelStreamEvent>;
}

/**
 * One step of a streamed reply. In `action_delta`, `index` tells the reply's calls apart, `id` and
 * `name` are their values so far, and `delta` is only the next piece of the arguments' JSON.
 */
export type ModelStreamEvent =
  | { type: "text_delta" | "reasoning_delta"; delta: string }
  | { type: "action_delta"; index: number; id?: string; name?: string; delta: string }
  | { type: "result"; output: SampleOutput };

/** A piece of a reply. `branch` tells apart the calls that a strategy makes in parallel. */
export type ModelDelta = Exclude<ModelStreamEvent, { type: "result" }> & { branch?: number };

/** Finds a provider by name, or the default one when no name is given. */
export interface ProviderResolver {
  get(name?: string): ModelProvider;
}
