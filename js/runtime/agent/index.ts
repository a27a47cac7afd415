/** Compiling `agent.json`, and running it on a Runtime. */

import { core, nativeFunction } from "../../bridge/index.js";
import { defineLazily } from "../../values.js";
import type { WorkerDefinition } from "../../worker/define.js";
import type { Dispatcher } from "../dispatch.js";
import type { RunOptions } from "../graph.js";
import type { LoopPlanDefinition } from "../loop.js";
import type { NodeWatcher } from "../node-events.js";
import {
  createDitto,
  type DittoOptions,
  type DittoRuntime,
  dispatcherOf,
  type WorkerRegistrationOptions,
} from "../runtime.js";
import type { RuntimeServices } from "../services.js";
import type { AgentDefinition } from "./definition.js";
import { type AgentDiagnostic, AgentValidationError } from "./errors.js";
import type { AgentRunOptions } from "./options.js";
import { type Bindings, Plan, type PlanKey, plans } from "./plan.js";
import { NO_OPTIONS, runAgent, runAgentGraph } from "./run.js";
import schema from "./schema.json" with { type: "json" };
import { type AgentEvent, streamOf } from "./stream.js";
import { type AgentGraphs, type AgentSourceMap, follow, graphsOf, sourceMapOf } from "./views.js";

export type * from "./definition.js";
export * from "./errors.js";
export type * from "./options.js";
export { reconcileAgentCheckpoint } from "./reconcile.js";
export type { AgentEvent } from "./stream.js";
export type { AgentNodeSource } from "./views.js";

/** A checked definition. It holds no run state, and can serve many Runtimes and runs at once. */
export interface CompiledAgent {
  /** A deeply frozen copy of the source. */
  readonly definition: AgentDefinition;
  /** Each Graph with its calls expanded. Run directly, one gives the outputs by leaf id. */
  readonly graphs: AgentGraphs;
  /** By entry Graph and leaf id. */
  readonly sourceMap: AgentSourceMap;
  /** The Agent as a plan Loop, without preflight, bindings, checkpoints or `onBoundary`. */
  readonly plan: LoopPlanDefinition<unknown, unknown>;
  /** Runs one Graph, ignoring `loop`, and gives its output. */
  runGraph(
    name: string,
    runtime: DittoRuntime,
    input: unknown,
    options?: RunOptions & Pick<AgentRunOptions, "user">,
  ): Promise<unknown>;
  /** Runs the Agent. A `workers` option replaces the definition's bindings as a whole. */
  run(runtime: DittoRuntime, input: unknown, options?: AgentRunOptions): Promise<unknown>;
  /** Runs the Agent as it is read. Leaving the loop cancels the run. */
  stream(
    runtime: DittoRuntime,
    input: unknown,
    options?: AgentRunOptions,
  ): AsyncGenerator<AgentEvent, void, undefined>;
}

/** An Agent with a Runtime of its own. */
export interface ConfiguredAgent {
  readonly compiled: CompiledAgent;
  readonly runtime: DittoRuntime;
  run(input: unknown, options?: Omit<AgentRunOptions, "workers">): Promise<unknown>;
  /** Runs the Agent as it is read. Leaving the loop cancels the run. */
  stream(
    input: unknown,
    options?: Omit<AgentRunOptions, "workers">,
  ): AsyncGenerator<AgentEvent, void, undefined>;
  /** Waits for the runs in progress, then disposes the Workers. */
  close(): Promise<void>;
}

/** A Worker with services of its own. */
export interface AgentWorker {
  readonly definition: WorkerDefinition;
  readonly services?: RuntimeServices | undefined;
}

export interface CreateAgentOptions extends Omit<DittoOptions, "workers"> {
  /** The Workers that the definition may `use`. */
  readonly workers: Readonly<Record<string, WorkerDefinition | AgentWorker>>;
  /** The services that the definition may choose for a Worker. */
  readonly serviceProfiles?: Readonly<Record<string, RuntimeServices>>;
}

/** The JSON Schema of `agent.json`, for editors. `validateAgent` checks more than it can. */
export const agentSchema: Readonly<Record<string, unknown>> = schema;

type Deployed = WorkerRegistrationOptions & { id: string; definition: WorkerDefinition };

const validate = nativeFunction<(source: unknown) => void>(core.agent.validate);
const problems = nativeFunction<(source: unknown) => AgentDiagnostic[]>(core.agent.problems);
const deployedWorkers = nativeFunction<
  (...plan: [...PlanKey, registry: object, profiles: object | undefined]) => Deployed[]
>(core.agent.deployedWorkers);

/**
 * Gives the first problem of a definition, or nothing. With `all`, gives every problem that does
 * not follow from another, and a `hint` where a name looks misspelt.
 */
export function validateAgent(
  source: unknown,
  options?: { readonly all?: boolean },
): readonly AgentDiagnostic[] {
  if (options?.all) return problems(source);
  try {
    validate(source);
    return [];
  } catch (error) {
    if (error instanceof AgentValidationError) return [error.diagnostic];
    throw error;
  }
}

/** Checks and compiles a definition, or throws `AgentValidationError`. It does no I/O. */
export function compileAgent(source: unknown): CompiledAgent {
  return compiledAgent(new Plan(source));
}

type Run = [
  plan: Plan,
  dispatcher: Dispatcher,
  input: unknown,
  options: AgentRunOptions,
  bindings: Bindings,
];

/** Only rejects. It is not `async`, which would cost every run three more microtasks. */
function start(...run: [...Run, watcher?: NodeWatcher]): Promise<unknown> {
  try {
    return runAgent(...run);
  } catch (error) {
    return Promise.reject(error);
  }
}

function stream(
  ...[plan, dispatcher, input, options, bindings]: Run
): AsyncGenerator<AgentEvent, void, undefined> {
  return streamOf(
    (hooked, watcher) => start(plan, dispatcher, input, hooked, bindings, watcher),
    options,
  );
}

function compiledAgent(plan: Plan): CompiledAgent {
  const { definition } = plan;
  const compiled: CompiledAgent = {
    definition,
    graphs: {},
    sourceMap: {},
    plan: Object.freeze({
      id: definition.id,
      maxIterations: definition.loop?.maxIterations ?? 1,
      plan: (input: unknown) => follow(plan, () => compiled.graphs, input),
    }),
    runGraph: async (name, runtime, input, options = {}) =>
      runAgentGraph(plan, name, dispatcherOf(runtime), input, options),
    run: async (runtime, input, options: AgentRunOptions = NO_OPTIONS) =>
      start(plan, dispatcherOf(runtime), input, options, options.workers ?? plan.bindings),
    stream: (runtime, input, options: AgentRunOptions = NO_OPTIONS) =>
      stream(plan, dispatcherOf(runtime), input, options, options.workers ?? plan.bindings),
  };
  // Running needs neither, and they are larger than the plan itself.
  defineLazily(compiled, "graphs", () => graphsOf(plan));
  defineLazily(compiled, "sourceMap", () => sourceMapOf(plan));
  plans.set(compiled, plan);
  return Object.freeze(compiled);
}

/**
 * Compiles a definition, checks it against the host's Workers, and registers those that it uses in
 * a new Runtime. Without `config`, this reads `./ditto.yaml` and the environment.
 */
export async function createAgent(
  source: unknown,
  options: CreateAgentOptions,
): Promise<ConfiguredAgent> {
  const plan = new Plan(source);
  if (!options?.workers) throw new TypeError("createAgent needs options.workers");
  const { workers, serviceProfiles, ...runtimeOptions } = options;
  const deployed = deployedWorkers(...plan.key, workers, serviceProfiles);
  plan.preflight(
    plan.bindings,
    deployed.map(({ id, definition }) => ({ id, capabilities: definition.capabilities })),
  );
  const runtime = createDitto(runtimeOptions);
  try {
    for (const worker of deployed) runtime.register(worker.definition, worker);
  } catch (error) {
    await runtime.close().catch(() => {});
    throw error;
  }
  const dispatcher = dispatcherOf(runtime);
  return Object.freeze<ConfiguredAgent>({
    compiled: compiledAgent(plan),
    runtime,
    run: (input, options = NO_OPTIONS) => start(plan, dispatcher, input, options, plan.bindings),
    stream: (input, options = NO_OPTIONS) =>
      stream(plan, dispatcher, input, options, plan.bindings),
    close: () => runtime.close(),
  });
}
