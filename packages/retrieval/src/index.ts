/** `@codesoul-co/ditto-retrieval`: the RETRIEVAL Worker, and the providers to compose it from. */

export {
  createHttpEmbeddingProvider,
  embeddingConfigFromEnv,
  type HttpEmbeddingOptions,
} from "@codesoul-co/ditto/backends";
export type * from "./contracts.js";
export * from "./databases.js";
export * from "./embedding.js";
export { RetrievalError } from "./native.js";
export * from "./registry.js";
export * from "./rerank.js";
export * from "./search.js";
export * from "./worker.js";
