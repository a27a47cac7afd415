/** `@codesoul-co/ditto/worker/infer/providers` */

export { ProviderRegistry } from "./registry.js";
export type { ModelProvider, ModelStreamEvent, ProviderResolver } from "./types.js";
