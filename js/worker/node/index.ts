/** `@codesoul-co/ditto/worker/node` */

export type { RuntimeClient, WorkerContext } from "./context.js";
export { defineNode, type NodeDefinition, type NodeHandler, type WorkerType } from "./define.js";
