/** What is known of the providers that this package made, also after a host has spread one. */

import type { ModelProvider } from "./types.js";

/** Made and read by `src/workers/infer/providers/expectation.rs`. */
export type Expectation = readonly unknown[];

/** The `kind` and `preset` of each HTTP provider, by its `invoke`. */
export const vendors = new WeakMap<object, { kind: string; preset: string | undefined }>();

const invokeOf = new WeakMap<object, ModelProvider["invoke"]>();

export function pair(provider: Required<ModelProvider>): ModelProvider {
  invokeOf.set(provider.stream, provider.invoke);
  return provider;
}

/** Has `wrapper` count as one that `bypassesInvoke` if `provider` does. */
export function pairLike(provider: ModelProvider, wrapper: Required<ModelProvider>): ModelProvider {
  if (bypassesInvoke(provider)) invokeOf.set(wrapper.stream, provider.invoke);
  return wrapper;
}

/** Whether streaming would go around a host's own `invoke`, with its meter or its redaction. */
export function bypassesInvoke({ invoke, stream }: ModelProvider): boolean {
  const own = stream && invokeOf.get(stream);
  return own !== undefined && own !== invoke;
}
