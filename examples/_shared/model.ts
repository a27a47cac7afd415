import type { ModelSelection, RuntimeConfig } from "@codesoul-co/ditto/runtime";

/** The model of the provider that is named, or else of the environment's default provider. */
export function configuredModel(
  config: RuntimeConfig,
  provider = config.model?.provider,
): ModelSelection {
  if (!provider) {
    throw new Error("Set DITTO_WORKER_INFER_MODEL_PROVIDER and DITTO_WORKER_INFER_MODEL");
  }
  const settings = config.providers[provider];
  if (!settings) throw new Error(`DITTO_SHARED_PROVIDERS does not list "${provider}"`);
  const model = settings.model ?? (provider === config.model?.provider && config.model.model);
  if (!model) throw new Error(`Set DITTO_SHARED_PROVIDER_${provider.toUpperCase()}_MODEL`);
  return { provider, model };
}
