/** Holds the host's model providers by name. */

import { InferError } from "../../../errors.js";
import type { ModelProvider, ProviderResolver } from "./types.js";

/** Named model providers. INFER looks one up for every model call, so changes apply at once. */
export class ProviderRegistry implements ProviderResolver {
  readonly #providers = new Map<string, ModelProvider>();

  constructor(providers: Readonly<Record<string, ModelProvider>> = {}) {
    for (const [name, provider] of Object.entries(providers)) this.register(name, provider);
  }

  /**
   * Adds `provider`, and returns a function that removes it and says whether it was still there.
   * @throws if `name` is blank or taken.
   */
  register(name: string, provider: ModelProvider): () => boolean {
    const providers = this.#providers;
    if (!name.trim() || providers.has(name)) {
      throw new Error(`Duplicate or empty provider: ${name}`);
    }
    providers.set(name, provider);
    return () => providers.get(name) === provider && providers.delete(name);
  }

  /**
   * The provider called `name`, or without a name the only one.
   * @throws an error with the code `PROVIDER_NOT_FOUND` otherwise.
   */
  get(name?: string): ModelProvider {
    const providers = this.#providers;
    const key = name ?? (providers.size === 1 ? providers.keys().next().value : undefined);
    const provider = key === undefined ? undefined : providers.get(key);
    if (provider) return provider;
    throw new InferError(
      "PROVIDER_NOT_FOUND",
      `Provider is not configured or ambiguous: ${name ?? "(default)"}`,
    );
  }
}
