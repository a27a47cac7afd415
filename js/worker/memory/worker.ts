/** The MEMORY Nodes, as a direct client and as a Worker. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { NodeResult } from "../../contracts/index.js";
import { defineWorker, type WorkerDefinition } from "../define.js";
import type { WorkerContext } from "../node/context.js";
import { createNodeScaffold } from "../node/define.js";
import type { MemoryInput, MemoryNode, MemoryOutput } from "./contracts.js";
import type { MemoryCallOptions, MemoryDefaults, MemoryOptions } from "./store.js";

type MemoryMethod<N extends MemoryNode> = (
  input: MemoryInput<N>,
  options?: MemoryCallOptions,
) => Promise<NodeResult<MemoryOutput<N>>>;

/** The MEMORY Nodes without a Runtime. The methods need no `this`, and never reject. */
export interface MemoryClient {
  /** Limits in `options` apply when neither the request nor the factory has one. */
  execute<N extends MemoryNode>(
    node: N,
    input: MemoryInput<N>,
    options?: MemoryDefaults & MemoryCallOptions,
  ): Promise<NodeResult<MemoryOutput<N>>>;
  get: MemoryMethod<"MEMORY.GET">;
  query: MemoryMethod<"MEMORY.QUERY">;
  search: MemoryMethod<"MEMORY.SEARCH">;
  write: MemoryMethod<"MEMORY.WRITE">;
  update: MemoryMethod<"MEMORY.UPDATE">;
  delete: MemoryMethod<"MEMORY.DELETE">;
}

/** To implement `MEMORY.GET` yourself, `define` this with a handler. */
export const memoryGetNode = createNodeScaffold("MEMORY.GET");
/** To implement `MEMORY.QUERY` yourself, `define` this with a handler. */
export const memoryQueryNode = createNodeScaffold("MEMORY.QUERY");
/** To implement `MEMORY.SEARCH` yourself, `define` this with a handler. */
export const memorySearchNode = createNodeScaffold("MEMORY.SEARCH");
/** To implement `MEMORY.WRITE` yourself, `define` this with a handler. */
export const memoryWriteNode = createNodeScaffold("MEMORY.WRITE");
/** To implement `MEMORY.UPDATE` yourself, `define` this with a handler. */
export const memoryUpdateNode = createNodeScaffold("MEMORY.UPDATE");
/** To implement `MEMORY.DELETE` yourself, `define` this with a handler. */
export const memoryDeleteNode = createNodeScaffold("MEMORY.DELETE");

const checkedDefaults = nativeFunction<(defaults?: MemoryDefaults) => MemoryDefaults>(
  core.memory.checkedDefaults,
);
const executeNode = nativeTask<
  <N extends MemoryNode>(
    node: N,
    input: MemoryInput<N>,
    store: MemoryOptions["store"],
    search: MemoryOptions["search"],
    defaults: MemoryDefaults,
    fallback: MemoryDefaults | undefined,
    runtime: MemoryCallOptions["runtime"],
    signal: AbortSignal | undefined,
  ) => Promise<NodeResult<MemoryOutput<N>>>
>(core.memory.execute);

/** Calls a store directly, with the checks and results of the Worker. */
export function createMemory(options: MemoryOptions): MemoryClient {
  const { store, search } = options;
  const defaults = checkedDefaults(options.defaults);
  const execute: MemoryClient["execute"] = (node, input, call) =>
    executeNode(node, input, store, search, defaults, call, call?.runtime, call?.signal);
  return {
    execute,
    get: (input, call) => execute("MEMORY.GET", input, call),
    query: (input, call) => execute("MEMORY.QUERY", input, call),
    search: (input, call) => execute("MEMORY.SEARCH", input, call),
    write: (input, call) => execute("MEMORY.WRITE", input, call),
    update: (input, call) => execute("MEMORY.UPDATE", input, call),
    delete: (input, call) => execute("MEMORY.DELETE", input, call),
  };
}

/** A Worker of type `MEMORY` that serves the six Nodes from the application's store. */
export function createMemoryWorker(options: MemoryOptions): WorkerDefinition {
  const { store, search, concurrency } = options;
  const defaults = checkedDefaults(options.defaults);
  const handler =
    <N extends MemoryNode>(node: N) =>
    (input: MemoryInput<N>, context: WorkerContext) => {
      const settings = context.services.config.memory;
      return executeNode(node, input, store, search, defaults, settings, context, context.signal);
    };
  return defineWorker({
    type: "MEMORY",
    nodes: {
      "MEMORY.GET": handler("MEMORY.GET"),
      "MEMORY.QUERY": handler("MEMORY.QUERY"),
      "MEMORY.SEARCH": handler("MEMORY.SEARCH"),
      "MEMORY.WRITE": handler("MEMORY.WRITE"),
      "MEMORY.UPDATE": handler("MEMORY.UPDATE"),
      "MEMORY.DELETE": handler("MEMORY.DELETE"),
    },
    ...(concurrency === undefined ? {} : { concurrency }),
  });
}
