import { core, nativeFunction } from "../../bridge/index.js";
import type { InputOf, NodeType, OutputOf } from "../../contracts/index.js";
import type { WorkerContext } from "./context.js";

/** A free label for a kind of Worker. It need not match the prefix of its Nodes. */
export type WorkerType = string;

/** Implements the Node `N`, for a Worker with the resources `R` and the config `C`. */
export type NodeHandler<N extends NodeType, R = undefined, C = undefined> = (
  input: InputOf<N>,
  context: WorkerContext<R, C>,
) => Promise<OutputOf<N>>;

export interface NodeDefinition<N extends NodeType, R = undefined, C = undefined> {
  readonly workerType: WorkerType;
  readonly type: N;
  readonly execute: NodeHandler<N, R, C>;
}

/** A Node type that awaits an implementation. */
export interface NodeScaffold<N extends NodeType> {
  readonly type: N;
  define<R = undefined, C = undefined>(
    workerType: WorkerType,
    execute: NodeHandler<N, R, C>,
  ): NodeDefinition<N, R, C>;
}

const checkNode = nativeFunction<(owner: unknown, type: unknown, handler: unknown) => void>(
  core.worker.checkNode,
);

/** Pairs a handler with its Node type and the kind of Worker that owns it. */
export function defineNode<N extends NodeType, R = undefined, C = undefined>(
  workerType: WorkerType,
  type: N,
  execute: NodeHandler<N, R, C>,
): NodeDefinition<N, R, C> {
  checkNode(workerType, type, execute);
  return Object.freeze({ workerType, type, execute });
}

/** Names a Node, so that Workers can each implement it with `define`. */
export function createNodeScaffold<const N extends NodeType>(type: N): NodeScaffold<N> {
  return Object.freeze<NodeScaffold<N>>({
    type,
    define: (workerType, execute) => defineNode(workerType, type, execute),
  });
}
