import { core, nativeFunction } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import type { WorkerContext } from "./node/context.js";
import type { NodeDefinition, NodeHandler, WorkerType } from "./node/define.js";

/** One replica of a Worker. */
export interface WorkerExecutor {
  execute(node: NodeType, input: unknown, context: WorkerContext): Promise<unknown>;
  dispose?(): void | Promise<void>;
}

/** What a Runtime registers. Any object of this shape will do, so definitions can be wrapped. */
export interface WorkerDefinition {
  readonly type: WorkerType;
  /** The Nodes that can be routed to it. */
  readonly capabilities: readonly NodeType[];
  /** All that it implements, which `context.run` may use. Defaults to `capabilities`. */
  readonly nodeTypes?: readonly NodeType[];
  /** Calls at once for each replica. Unlimited when absent. */
  readonly concurrency?: number;
  instantiate(): WorkerExecutor;
}

type Implementation<N extends NodeType, R, C> = NodeHandler<N, R, C> | NodeDefinition<N, R, C>;

/** A Worker's implementations, by Node name. */
export type WorkerNodes<R = undefined, C = undefined> = {
  readonly [N in NodeType]?: Implementation<N, R, C>;
};

/** Like `WorkerNodes`, keyed by what follows `T.` in each name. */
export type ScopedWorkerNodes<T extends string, R = undefined, C = undefined> = {
  readonly [N in NodeType as N extends `${T}.${infer Path}` ? Path : never]?: Implementation<
    N,
    R,
    C
  >;
};

type ReplicaOptions<R, C> = {
  /** Called once for each replica. */
  readonly resources?: () => R;
  readonly config?: C;
  /** Calls at once for each replica. Unlimited when absent. */
  readonly concurrency?: number;
  /** The Nodes that can be routed to it. Defaults to all. */
  readonly expose?: readonly NodeType[];
  readonly dispose?: (resources: R) => void | Promise<void>;
} & ([R] extends [undefined] ? unknown : { readonly resources: () => R }) &
  ([C] extends [undefined] ? unknown : { readonly config: C });

export type WorkerOptions<R = undefined, C = undefined> = ReplicaOptions<R, C> & {
  readonly type: WorkerType;
  readonly nodes: WorkerNodes<R, C>;
};

export type ScopedWorkerOptions<T extends string, R = undefined, C = undefined> = ReplicaOptions<
  R,
  C
> & {
  readonly nodes: ScopedWorkerNodes<T, R, C>;
};

type Handler = (input: unknown, context: WorkerContext<unknown, unknown>) => unknown;

/** @internal What lets a Runtime call a handler without building a second context. */
export interface Replica {
  readonly handlers: ReadonlyMap<string, Handler>;
  readonly resources: unknown;
  readonly config: unknown;
}

/** @internal Keyed by `execute`, so an executor whose `execute` a host replaced is not found. */
export const replicas = new WeakMap<object, Replica>();

/** @internal Handlers that never change their input, and so can be given what is frozen. */
export const readOnlyHandlers = new WeakSet<object>();

interface Checked {
  handlers: [NodeType, Handler][];
  capabilities: NodeType[];
}

const checkWorker = nativeFunction<(options: object, type: string, isScoped: boolean) => Checked>(
  core.worker.checkWorker,
);

/** Defines a Worker from its handlers. Each registration is a replica with its own resources. */
export function defineWorker<R = undefined, C = undefined>(
  options: WorkerOptions<R, C>,
): WorkerDefinition {
  return definition(options.type, options, false);
}

/** `defineWorker`, with `type.` put in front of each key of `nodes`. */
export function extendWorker<const T extends string, R = undefined, C = undefined>(
  type: T,
  options: ScopedWorkerOptions<T, R, C>,
): WorkerDefinition {
  return definition(type, options, true);
}

function definition<R, C>(
  type: string,
  options: ReplicaOptions<R, C>,
  isScoped: boolean,
): WorkerDefinition {
  const checked = checkWorker(options, type, isScoped);
  const handlers = new Map(checked.handlers);
  const { concurrency } = options;
  return Object.freeze({
    type,
    capabilities: Object.freeze(checked.capabilities),
    nodeTypes: Object.freeze([...handlers.keys()]),
    ...(concurrency === undefined ? {} : { concurrency }),
    instantiate(): WorkerExecutor {
      const resources = options.resources?.() as R;
      const { config } = options;
      const execute: WorkerExecutor["execute"] = (node, input, context) => {
        const handler = handlers.get(node);
        if (!handler) throw unimplemented(node);
        return handler(input, { ...context, resources, config }) as Promise<unknown>;
      };
      replicas.set(execute, { handlers, resources, config });
      return { execute, dispose: () => options.dispose?.(resources) };
    },
  });
}

/** @internal */
export const unimplemented = (node: string): Error =>
  new Error(`Worker does not implement ${node}`);
