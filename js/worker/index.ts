/** `@codesoul-co/ditto/worker`: defining Workers, and the built-in ones. */

export * from "./context/index.js";
export {
  defineWorker,
  extendWorker,
  type ScopedWorkerNodes,
  type ScopedWorkerOptions,
  type WorkerDefinition,
  type WorkerExecutor,
  type WorkerNodes,
  type WorkerOptions,
} from "./define.js";
export * from "./infer/shared-exports.js";
export * from "./interaction/index.js";
export * from "./memory/index.js";
export { createNodeScaffold, type NodeScaffold } from "./node/define.js";
export * from "./node/index.js";
