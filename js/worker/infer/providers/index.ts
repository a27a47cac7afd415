/** `@codesoul-co/ditto/worker/infer/providers` */

export {
  createHttpProvider,
  type HttpProviderOptions,
  type PresetProviderOptions,
} from "./http.js";
export { ProviderRegistry } from "./registry.js";
export type { ModelDelta, ModelProvider, ModelStreamEvent, ProviderResolver } from "./types.js";
