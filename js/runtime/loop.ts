/** Loops written in code. `src/runtime/loops.rs` runs them. */

import { core, nativeTask } from "../bridge/index.js";
import type { LoopCheckpointOptions } from "./checkpoint.js";
import type { Dispatcher } from "./dispatch.js";
import type { ExecutionGraph, GraphRunOptions, GraphShape, RunOptions } from "./graph.js";
import { runGraph } from "./graph-run.js";
import type { ExecutionReporter } from "./observer.js";
import { eitherSignal } from "./signals.js";
import { traced } from "./telemetry.js";

/** Repeats a Graph, folding each result into a state. No callback is awaited. */
export interface LoopDefinition<S, I, O extends object> {
  readonly graph: ExecutionGraph<I, O> | ((state: S) => ExecutionGraph<I, O>);
  /** Defaults to the Runtime's `loopMaxIterations`. */
  readonly maxIterations?: number;
  readonly bind: (state: S) => I;
  readonly update: (state: S, output: O) => S;
  readonly done: (state: S, output: O) => boolean;
}

/** What `graphStep` yields: a request that the Loop run one Graph. */
export interface GraphInvocation {
  readonly kind: "graph";
  readonly graph: ExecutionGraph<unknown, object>;
  readonly input: unknown;
  readonly options: GraphRunOptions;
}

/** A generator that runs Graphs with `yield* graphStep(...)`, and returns an `R`. */
export type GraphPlan<R> = Generator<GraphInvocation, R, unknown>;
export type AsyncGraphPlan<R> = AsyncGenerator<GraphInvocation, R, unknown>;

/** Runs the Graphs that a generator asks for with `yield* graphStep(...)`. */
export interface LoopPlanDefinition<I, R> {
  readonly id: string;
  readonly plan: (input: I) => GraphPlan<R>;
  /** The most Graphs that it may start. Defaults to the Runtime's `loopMaxIterations`. */
  readonly maxIterations?: number;
}

export interface AsyncLoopPlanDefinition<I, R> extends Omit<LoopPlanDefinition<I, R>, "plan"> {
  readonly plan: (input: I) => AsyncGraphPlan<R>;
}

export interface LoopGraphEvent {
  readonly loopId: string;
  /** Counts from 0. */
  readonly iteration: number;
  readonly graphId: string;
  readonly nodes: readonly string[];
  readonly status: "started" | "completed" | "failed" | "suspended";
}

export interface LoopRunOptions extends Omit<GraphRunOptions, "runId"> {
  /** Pins tasks to Workers: Graph id to task id to Worker id. */
  readonly workers?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** For plan Loops. Not awaited; a throw ends the Loop. */
  readonly onGraph?: (event: LoopGraphEvent) => void;
  /** For state Loops. */
  readonly stateCheckpoint?: LoopCheckpointOptions;
}

/** Returns a frozen copy of a Loop definition, and helps TypeScript infer its types. */
export function loop<I, R>(definition: LoopPlanDefinition<I, R>): LoopPlanDefinition<I, R>;
export function loop<I, R>(
  definition: AsyncLoopPlanDefinition<I, R>,
): AsyncLoopPlanDefinition<I, R>;
export function loop<S, I, O extends object>(
  definition: LoopDefinition<S, I, O>,
): LoopDefinition<S, I, O>;
export function loop(definition: object): object {
  return Object.freeze({ ...definition });
}

/** In a plan, `yield* graphStep(graph, input)` runs the Graph and gives its result. */
export function* graphStep<I, O extends object>(
  graph: ExecutionGraph<I, O>,
  input: NoInfer<I>,
  options: GraphRunOptions = {},
): GraphPlan<O> {
  const step = { kind: "graph", graph, input, options: Object.freeze({ ...options }) };
  return (yield Object.freeze(step) as GraphInvocation) as O;
}

type RunStep = (
  graph: GraphShape,
  input: unknown,
  options: RunOptions,
  stepSignal?: AbortSignal,
) => Promise<object>;

const run = nativeTask<
  (
    definition: object,
    input: unknown,
    options: LoopRunOptions,
    configuredBudget: number,
    report: ExecutionReporter | undefined,
    runStep: RunStep,
  ) => Promise<unknown>
>(core.runtime.runLoop);

/** @internal */
export function runLoop(
  dispatcher: Dispatcher,
  definition: object,
  input: unknown,
  options: LoopRunOptions,
): Promise<unknown> {
  const runStep: RunStep = (graph, input, options, stepSignal) =>
    runGraph(dispatcher, graph, input, {
      ...options,
      signal: eitherSignal(options.signal, stepSignal),
    });
  const { services, report } = dispatcher;
  const copy: { id?: string } = { ...definition };
  return traced(dispatcher.telemetry, "loop", copy.id, () =>
    run(copy, input, options, services.config.loopMaxIterations, report, runStep),
  );
}
