/** Starts runs of an Agent. `src/agent/run` conducts them, and has their Graphs scheduled here. */

import { nativeTask } from "../../bridge/index.js";
import { deepFreeze } from "../../values.js";
import type { Dispatcher } from "../dispatch.js";
import type { RunOptions } from "../graph.js";
import { type RunSetup, ScheduledRunner, WaveRunner } from "../graph-run.js";
import type { ExecutionReporter } from "../observer.js";
import type { Results, Steps } from "../program.js";
import { AgentValidationError } from "./errors.js";
import type { AgentBoundary, AgentRunOptions } from "./options.js";
import {
  type AgentProgram,
  type Bindings,
  type Decision,
  type Placement,
  type Plan,
  type PlanKey,
  reuseFor,
} from "./plan.js";

/** As `HostScheduler::connect` numbers them. */
const enum Step {
  Reuse,
  Bind,
  BindFrozen,
  Check,
}

type Evaluate = (step: Step, task: number, operand: unknown) => unknown;

const run =
  nativeTask<
    (
      ...values: [
        ...PlanKey,
        onlyGraph: number | undefined,
        input: unknown,
        options: object,
        bindings: object,
        scheduler: AgentScheduler,
        configuredConcurrency: number,
        report: ExecutionReporter | undefined,
      ]
    ) => Promise<unknown>
  >("agent.run");

/** `compiled.run`. It may throw as well as reject. */
export function runAgent(
  plan: Plan,
  dispatcher: Dispatcher,
  input: unknown,
  options: AgentRunOptions,
  bindings: Bindings,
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

/** Apart from `start`, the core calls these methods. */
class AgentScheduler {
  #evaluate!: Evaluate;

  constructor(
    readonly plan: Plan,
    readonly dispatcher: Dispatcher,
    readonly placements: readonly Placement[],
    readonly options: Pick<AgentRunOptions, "signal" | "onBoundary">,
  ) {}

  start(onlyGraph: number | undefined, input: unknown, bindings: object): Promise<unknown> {
    const { work, services, report } = this.dispatcher;
    const [number, definition] = this.plan.key;
    const concurrency = services.config.graphConcurrency;
    return work.accept(() =>
      run(number, definition, onlyGraph, input, this.options, bindings, this, concurrency, report),
    );
  }

  connect(evaluate: Evaluate): void {
    this.#evaluate = evaluate;
  }

  run(graph: number, concurrency: number, runId?: string, executionId?: string): Promise<Results> {
    return new ScheduledRunner(this.#setup(graph)).run(concurrency, runId, executionId);
  }

  waveRunner(graph: number): WaveRunner {
    return new WaveRunner(this.#setup(graph));
  }

  onBoundary(boundary: AgentBoundary): unknown {
    return this.options.onBoundary?.(deepFreeze(boundary));
  }

  #setup(graph: number): RunSetup {
    const program = this.plan.program(graph);
    const { pins, acceptsFrozen } = this.placements[graph] as Placement;
    const results: Results = Object.create(null);
    const steps = new AgentSteps(this.#evaluate, program, acceptsFrozen, results);
    const { dispatcher, options } = this;
    return {
      dispatcher,
      program,
      steps,
      results,
      pins,
      signal: options.signal,
      replica: undefined,
    };
  }
}

class AgentSteps implements Steps {
  constructor(
    readonly evaluate: Evaluate,
    readonly program: AgentProgram,
    readonly acceptsFrozen: readonly boolean[],
    readonly results: Results,
  ) {}

  reuse(task: number): { readonly value: unknown } | undefined {
    if (!this.program.isConditional[task]) return undefined;
    return reuseFor(this.evaluate(Step.Reuse, task, this.results) as Decision, this.results);
  }

  bind(task: number): unknown {
    return this.evaluate(
      this.acceptsFrozen[task] ? Step.BindFrozen : Step.Bind,
      task,
      this.results,
    );
  }

  validate(task: number, output: unknown): void {
    if (this.program.hasRequire[task]) this.evaluate(Step.Check, task, output);
  }
}
