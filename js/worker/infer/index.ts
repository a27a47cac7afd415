/** `@codesoul-co/ditto/worker/infer`: model calls, reasoning strategies and their cache. */

export type { InferCallOptions, InferStreamEvent } from "./client.js";
export type * from "./contracts.js";
export * from "./shared-exports.js";
export type * from "./strategy.js";
export type * from "./types.js";
