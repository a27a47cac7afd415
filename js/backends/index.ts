/** Built-in backends, which do their I/O off the main thread. Each fits an existing port. */

export * from "./collection.js";
export * from "./embedding.js";
export { nativeFetch } from "./fetch.js";
export {
  connectRedis,
  createRedisInferCache,
  type RedisClient,
  type RedisInferCacheOptions,
  type RedisOptions,
} from "./redis.js";
export * from "./redis-artifacts.js";
export * from "./runs/index.js";
export * from "./sqlite.js";
