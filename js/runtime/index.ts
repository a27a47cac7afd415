/** `@codesoul-co/ditto/runtime` */

export { NoWorkerAvailableError } from "../errors.js";
export * from "./agent/index.js";
export * from "./artifacts.js";
export * from "./branch.js";
export * from "./budget.js";
export * from "./checkpoint.js";
export * from "./config.js";
export * from "./events.js";
export * from "./flows.js";
export {
  ExecutionGraph,
  type GraphRunOptions,
  type GraphTask,
  graph,
  type RunOptions,
} from "./graph.js";
export * from "./idempotency.js";
export type * from "./invocation.js";
export {
  type AsyncGraphPlan,
  type AsyncLoopPlanDefinition,
  type GraphInvocation,
  type GraphPlan,
  graphStep,
  type LoopDefinition,
  type LoopGraphEvent,
  type LoopPlanDefinition,
  type LoopRunOptions,
  loop,
} from "./loop.js";
export type { Middleware, NodeCall } from "./middleware.js";
export { failedNode, type NodeEvent, type NodeFailure, type NodePlace } from "./node-events.js";
export type {
  ExecutionAttempt,
  ExecutionEvent,
  ExecutionObserver,
  ExecutionOperation,
  RecoveryPolicy,
} from "./observer.js";
export {
  createDitto,
  type DittoOptions,
  DittoRuntime,
  type WorkerHandle,
  type WorkerRegistrationOptions,
  type WorkerStatus,
} from "./runtime.js";
export * from "./services.js";
export * from "./transport.js";
export * from "./transports/http.js";
export * from "./transports/ipc.js";
export type * from "./transports/server.js";
export type { RoutingOptions } from "./waiting.js";
