/** The two ways to call the CONTEXT Nodes: directly, or as a Worker of a Runtime. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import { defineWorker, readOnlyHandlers, type WorkerDefinition } from "../define.js";
import type { WorkerContext } from "../node/context.js";
import type { ContextInput, ContextNode, ContextOutput } from "./contracts.js";
import { type ContextHost, host } from "./host.js";
import type {
  ContextCallOptions,
  ContextExecution,
  ContextPolicy,
  ContextServices,
} from "./services.js";
import {
  createRedisContextStore,
  type RedisContextClient,
  type RedisContextOptions,
} from "./stores.js";

export interface ContextOptions {
  readonly policy?: Partial<ContextPolicy>;
  readonly services?: ContextServices;
  /** Short for a `services.stateStore` made by `createRedisContextStore`. */
  readonly redis?: RedisContextOptions & { readonly client: RedisContextClient };
}

export interface ContextWorkerOptions extends ContextOptions {
  /** Called once for each replica. What it returns takes the place of `services`. */
  readonly servicesFactory?: () => ContextServices;
  /** Calls at once for each replica. Unlimited when absent. */
  readonly concurrency?: number;
}

type Method<N extends ContextNode> = (
  input: ContextInput<N>,
  call?: ContextCallOptions,
) => Promise<ContextOutput<N>>;

/** Outputs are frozen at every level. A failure is a rejection, usually with a `ContextError`. */
export interface ContextClient {
  execute<N extends ContextNode>(
    node: N,
    input: ContextInput<N>,
    call?: ContextCallOptions,
  ): Promise<ContextOutput<N>>;
  readonly load: Method<"CONTEXT.LOAD">;
  readonly select: Method<"CONTEXT.SELECT">;
  readonly update: Method<"CONTEXT.UPDATE">;
  readonly compress: Method<"CONTEXT.COMPRESS">;
}

type PolicyOptions = Partial<ContextPolicy> | undefined;

const resolvePolicy = nativeFunction<
  (given?: PolicyOptions, configured?: PolicyOptions) => ContextPolicy
>(core.context.policy);
const checkOneStore = nativeFunction<(redis: unknown, services: unknown) => void>(
  core.context.checkOneStore,
);
const callNode = nativeTask<
  (
    host: ContextHost,
    node: ContextNode,
    input: unknown,
    call: ContextCallOptions | undefined,
    execution: object,
    policy: ContextPolicy,
    services: ContextServices,
    signal: AbortSignal | undefined,
  ) => Promise<never>
>(core.context.call);

/** The policy of a Worker that was given none. */
export const DEFAULT_CONTEXT_POLICY: ContextPolicy = Object.freeze(resolvePolicy());

/** What the leaf handlers take: the policy with its defaults, and the services. */
export function createContextExecution(
  policy: Partial<ContextPolicy> = {},
  services: ContextServices = {},
): ContextExecution {
  return Object.freeze({
    policy: Object.freeze(resolvePolicy(policy)),
    services: Object.freeze({ ...services }),
  });
}

function configure({ policy, redis }: ContextOptions, services = {}): ContextExecution {
  checkOneStore(redis, services);
  const store = redis && { stateStore: createRedisContextStore(redis.client, redis) };
  return createContextExecution(policy, { ...services, ...store });
}

function execute(
  { policy, services }: ContextExecution,
  node: ContextNode,
  input: unknown,
  call: ContextCallOptions | undefined,
): Promise<never> {
  try {
    const signal = call?.signal;
    const execution = { policy, services, signal, runtime: call?.runtime };
    return callNode(host, node, input, call, execution, policy, services, signal);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** The CONTEXT Nodes without a Runtime. Throws at once if the options are invalid. */
export function createContext(options: ContextOptions = {}): ContextClient {
  const execution = configure(options, options.services);
  return Object.freeze<ContextClient>({
    execute: (node, input, call) => execute(execution, node, input, call),
    load: (input, call) => execute(execution, "CONTEXT.LOAD", input, call),
    select: (input, call) => execute(execution, "CONTEXT.SELECT", input, call),
    update: (input, call) => execute(execution, "CONTEXT.UPDATE", input, call),
    compress: (input, call) => execute(execution, "CONTEXT.COMPRESS", input, call),
  });
}

/** A replica's execution, given the policy in the settings that a call runs under. */
type Replica = (configured: PolicyOptions) => ContextExecution;

function replica(options: ContextWorkerOptions): Replica {
  const given = { ...options.policy };
  const own = configure(options, options.servicesFactory?.() ?? options.services);
  const merged = new WeakMap<object, ContextExecution>();
  return (configured) => {
    if (!configured) return own;
    let execution = merged.get(configured);
    if (!execution) {
      execution = { ...own, policy: Object.freeze(resolvePolicy(given, configured)) };
      if (Object.isFrozen(configured)) merged.set(configured, execution);
    }
    return execution;
  };
}

function handler(node: ContextNode) {
  const handle = (input: unknown, runtime: WorkerContext<Replica>) => {
    const { resources, services, signal } = runtime;
    // A host that calls an executor itself may pass less than a Runtime would.
    const execution = resources(services?.config?.context?.policy);
    return execute(execution, node, input, signal ? { runtime, signal } : { runtime });
  };
  readOnlyHandlers.add(handle);
  return handle;
}

/**
 * The CONTEXT Worker. A policy field that `options` leaves out comes from the Runtime's settings
 * (`workers.context.policy`), and then from the defaults. Options are checked on registration.
 */
export function createContextWorker(options: ContextWorkerOptions = {}): WorkerDefinition {
  const { concurrency } = options;
  return defineWorker<Replica>({
    type: "CONTEXT",
    resources: () => replica(options),
    ...(concurrency === undefined ? {} : { concurrency }),
    nodes: {
      "CONTEXT.LOAD": handler("CONTEXT.LOAD"),
      "CONTEXT.SELECT": handler("CONTEXT.SELECT"),
      "CONTEXT.UPDATE": handler("CONTEXT.UPDATE"),
      "CONTEXT.COMPRESS": handler("CONTEXT.COMPRESS"),
    },
  });
}
