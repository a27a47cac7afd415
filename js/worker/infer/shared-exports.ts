/** The part of INFER's entry that `./worker` and the root have too: the names that clash with none. */

export {
  INFER_CACHE_NAMESPACE,
  type InferCacheCallOptions,
  type InferCacheProvider,
  InMemoryInferCache,
} from "./cache.js";
export { createInfer, type InferClient, type InferMethod, type InferOptions } from "./client.js";
export type {
  CacheInvalidateInput,
  CacheInvalidateOutput,
  CacheLookupInput,
  CacheLookupOutput,
  CacheWriteInput,
  CacheWriteOutput,
  DeliberateInput,
  DeliberateOutput,
  InferCacheKey,
  ReflectInput,
  ReflectionMode,
  ReflectOutput,
  TrajectoryInput,
  TrajectoryOutput,
} from "./contracts.js";
export * from "./providers/index.js";
export type {
  DeliberationMode,
  MediaPart,
  ModelErrorDetails,
  ModelPrice,
  OutputFormat,
  SampleInput,
  SampleOutput,
} from "./types.js";
export * from "./worker.js";
