/** Starts runs of an Agent. `src/agent/run` conducts them, and has their Graphs scheduled here. */

import { core, nativeTask } from "../../bridge/index.js";
import { deepFreeze } from "../../values.js";
import type { Dispatcher } from "../dispatch.js";
import type { RunOptions } from "../graph.js";
import type { NodeWatcher } from "../node-events.js";
import type { ExecutionReporter } from "../observer.js";
import type { Steps, TaskCalls } from "../program.js";
import { ScheduledRunner, WaveRunner } from "../runners.js";
import type { RunSetup } from "../task-runner.js";
import { type OpenSpan, traced } from "../telemetry.js";
import { AgentValidationError } from "./errors.js";
import type { AgentBoundary, AgentRunOptions } from "./options.js";
import {
  type AgentProgram,
  type Bindings,
  type CheckedCalls,
  checkedCalls,
  type Decision,
  type Evaluate,
  type Placement,
  type Plan,
  type PlanKey,
  type Read,
  reuseFor,
  Step,
} from "./plan.js";

type Perform = (task: number, element: number | undefined, calls: CheckedCalls) => Promise<unknown>;

const run = nativeTask<
  (
    ...values: [
      ...PlanKey,
      onlyGraph: number | undefined,
      input: unknown,
      options: object | undefined,
      bindings: object,
      scheduler: AgentScheduler,
      results: unknown[],
      configuredConcurrency: number,
      report: ExecutionReporter | undefined,
    ]
  ) => Promise<unknown>
>(core.agent.run);

/** `compiled.run`. It may throw as well as reject. */
export function runAgent(
  plan: Plan,
  dispatcher: Dispatcher,
  input: unknown,
  options: AgentRunOptions,
  bindings: Bindings,
  watcher?: NodeWatcher,
): Promise<unknown> {
  if ("checkpoint" in options) {
    const advice = "use stateCheckpoint for a configured Agent, or runGraph for a Graph checkpoint";
    throw new AgentValidationError("/checkpoint", advice);
  }
  const scheduler = new AgentScheduler(
    plan,
    dispatcher,
    plan.place(dispatcher.directory, bindings),
    options,
    watcher,
  );
  return scheduler.start(undefined, input, bindings);
}

/** `compiled.runGraph`. It may throw as well as reject. */
export function runAgentGraph(
  plan: Plan,
  name: string,
  dispatcher: Dispatcher,
  input: unknown,
  options: RunOptions,
): Promise<unknown> {
  const graph = plan.graphNames.indexOf(name);
  if (graph < 0) throw new AgentValidationError("/graphs", `unknown Graph ${name}`);
  const table =
    options.workers ?? (Object.hasOwn(plan.bindings, name) ? plan.bindings[name] : undefined) ?? {};
  const placements = plan.place(dispatcher.directory, { [name]: table }, graph);
  return new AgentScheduler(plan, dispatcher, placements, options).start(graph, input, table);
}

/** Stands for the options of a run that has none, which the core then need not read. */
export const NO_OPTIONS = Object.freeze({});

/** Apart from `start`, the core calls these methods. It sends its functions with the first Graph. */
class AgentScheduler {
  evaluate!: Evaluate;
  perform!: Perform;
  /** The running Graph's outputs by task, with a hole where there is none. No host sees them. */
  readonly results: unknown[] = [];
  /** The span of the Graph that the core is running in waves. */
  #waves: OpenSpan | undefined;

  constructor(
    readonly plan: Plan,
    readonly dispatcher: Dispatcher,
    readonly placements: readonly Placement[],
    readonly options: Pick<AgentRunOptions, "signal" | "onBoundary">,
    readonly watcher?: NodeWatcher,
  ) {}

  start(onlyGraph: number | undefined, input: unknown, bindings: object): Promise<unknown> {
    const { work, services, report, telemetry } = this.dispatcher;
    const [number, definition] = this.plan.key;
    const options = this.options === NO_OPTIONS ? undefined : this.options;
    const concurrency = services.config.graphConcurrency;
    const begin = () =>
      run(
        number,
        definition,
        onlyGraph,
        input,
        options,
        bindings,
        this,
        this.results,
        concurrency,
        report,
      );
    if (!telemetry) return work.accept(begin);
    // The core reports only a Graph's success: its failure is that of the run.
    const failWaves = (error: unknown) => {
      this.#waves?.end(true, error);
      throw error;
    };
    return work.accept(() =>
      traced(telemetry, "agent", definition.id, () => begin().catch(failWaves)),
    );
  }

  run(
    evaluate: Evaluate,
    perform: Perform,
    graph: number,
    concurrency: number,
    runId?: string,
    executionId?: string,
  ): Promise<object> {
    const setup = this.#setup(evaluate, perform, graph);
    return traced(this.dispatcher.telemetry, "graph", setup.program.id, () =>
      new ScheduledRunner(setup).run(concurrency, runId, executionId),
    );
  }

  waveRunner(evaluate: Evaluate, perform: Perform, graph: number): WaveRunner {
    const setup = this.#setup(evaluate, perform, graph);
    this.#waves = this.dispatcher.telemetry?.open("graph", setup.program.id);
    return new WaveRunner(setup, this.#waves);
  }

  wavesFinished(): void {
    this.#waves?.end(false, undefined);
  }

  onBoundary(boundary: AgentBoundary): unknown {
    // The hook may wait for long, and the core has taken what it needs.
    this.results.length = 0;
    return this.options.onBoundary?.(deepFreeze(boundary));
  }

  #setup(evaluate: Evaluate, perform: Perform, graph: number): RunSetup {
    this.evaluate ??= evaluate;
    this.perform ??= perform;
    const { dispatcher, options, watcher } = this;
    const program = this.plan.program(graph);
    const { pins, acceptsFrozen } = this.placements[graph] as Placement;
    if (this.results.length > 0) this.results.length = 0;
    this.results.length = program.ids.length;
    // Middleware may change an input, whichever Worker it is for.
    const steps = new AgentSteps(
      this,
      program,
      dispatcher.middleware.length > 0 ? [] : acceptsFrozen,
    );
    return {
      dispatcher,
      program,
      steps,
      pins,
      signal: options.signal,
      caller: undefined,
      watcher,
    };
  }
}

/** Gives `undefined` at a getter too, which is for the core to run in its turn. */
function valueAt(results: unknown[], { from, path }: Read): unknown {
  let current = results[from];
  for (let index = 0; index < path.length; index++) {
    if (typeof current !== "object" || current === null) return undefined;
    const key = path[index] as string;
    const property = Object.getOwnPropertyDescriptor(current, key);
    if (property?.writable === undefined) return undefined;
    current = (current as Record<string, unknown>)[key];
  }
  return current;
}

const valuesAt = (results: unknown[], reads: readonly Read[]) =>
  reads.map((read) => valueAt(results, read));

class AgentSteps implements Steps {
  constructor(
    readonly core: Pick<AgentScheduler, "evaluate" | "perform" | "results">,
    readonly program: AgentProgram,
    readonly acceptsFrozen: readonly boolean[],
  ) {}

  keep(task: number, output: unknown): void {
    this.core.results[task] = output;
  }

  outputOf(task: number): unknown {
    return this.core.results[task];
  }

  finish(): unknown[] {
    return this.core.results;
  }

  reuse(task: number): { readonly value: unknown } | undefined {
    if (!this.program.isConditional[task]) return undefined;
    return reuseFor(this.core.evaluate(Step.Reuse, task) as Decision, this.core.results);
  }

  bind(task: number): unknown {
    const step = this.acceptsFrozen[task] ? Step.BindFrozen : Step.Bind;
    const { evaluate, results } = this.core;
    const reads = this.program.readsAhead[task] as readonly Read[];
    // A call with a spread costs as much as the reading.
    if (reads.length === 0) return evaluate(step, task);
    if (reads.length === 1) return evaluate(step, task, valueAt(results, reads[0] as Read));
    return evaluate(step, task, ...valuesAt(results, reads));
  }

  validate(task: number, output: unknown): void {
    if (this.program.hasRequire[task]) this.core.evaluate(Step.Check, task, output);
  }

  isManaged(task: number): boolean {
    return this.program.isManaged[task] as boolean;
  }

  perform(task: number, element: number | undefined, calls: TaskCalls): Promise<unknown> {
    return this.core.perform(task, element, checkedCalls(calls, this.core.evaluate, task));
  }
}
