/** A run of a Graph that was written in code. `src/agent/code_run.rs` conducts it. */

import { core, nativeTask } from "../bridge/index.js";
import { setOwn } from "../values.js";
import type { Caller } from "./call.js";
import type { Directory } from "./directory.js";
import type { Dispatcher } from "./dispatch.js";
import type { GraphShape, RunOptions } from "./graph.js";
import { GraphDispatch, type Pins } from "./graph-dispatch.js";
import type { NodeAttempt } from "./node-attempt.js";
import type { ExecutionAttempt, ExecutionReporter } from "./observer.js";
import {
  type CodeProgram,
  LEAF,
  type MarkedTask,
  programOf,
  type Results,
  SKIPPED,
} from "./program.js";
import { traced } from "./telemetry.js";

/** Options that may be present with the value `undefined`. */
type Loose<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

const conduct = nativeTask<
  (
    run: CodeRun,
    topology: number[],
    traits: number[] | undefined,
    concurrency: number | undefined,
    configuredConcurrency: number,
    signal: AbortSignal | undefined,
    hooks: Loose<RunOptions> | undefined,
    report: ExecutionReporter | undefined,
  ) => Promise<object>
>(core.conductor.runGraph);

/** Runs a Graph that was written in code. It may throw as well as reject. */
export function runGraph(
  dispatcher: Dispatcher,
  graph: GraphShape,
  input: unknown,
  options: Loose<RunOptions>,
  caller?: Caller,
): Promise<object> {
  const { concurrency, signal, workers } = options;
  const { services, telemetry, report } = dispatcher;
  const program = programOf(graph);
  const pins = workers && pinTasks(program, workers, dispatcher.directory);
  const run = new CodeRun(dispatcher, signal, caller, program, pins, input);
  run.identify(options.runId, options.executionId);
  const hooks = options.checkpoint || options.onApproval ? options : undefined;
  const { id, topology, traits } = program;
  const configured = services.config.graphConcurrency;
  return traced(telemetry, "graph", id, () =>
    conduct(run, topology, traits, concurrency, configured, signal, hooks, report),
  );
}

/** Holds the outputs, and calls the tasks' own callbacks. */
class CodeRun extends GraphDispatch {
  declare program: CodeProgram;
  readonly #results: Results = Object.create(null);

  constructor(
    dispatcher: Dispatcher,
    signal: AbortSignal | undefined,
    caller: Caller | undefined,
    program: CodeProgram,
    pins: Pins,
    readonly input: unknown,
  ) {
    super(dispatcher, signal, caller, undefined);
    this.program = program;
    this.pins = pins;
  }

  task(position: number): MarkedTask {
    return this.program.tasks[position] as MarkedTask;
  }

  protected override inputOf(position: number, given: unknown): unknown {
    return this.program.traits && this.task(position)[LEAF] ? given : this.bind(position);
  }

  bind(position: number): unknown {
    const task = this.task(position);
    return task.bind(this.input, this.#outputsFor(task));
  }

  /** `null` skips the task. */
  reuse(position: number): object | null | undefined {
    const task = this.task(position);
    const reused = task.reuse?.(this.input, this.#outputsFor(task)) || undefined;
    return reused?.value === SKIPPED ? null : reused;
  }

  validate(position: number, output: unknown): void {
    this.task(position).validateOutput?.(output);
  }

  leaf(position: number): object {
    const task = this.task(position);
    return { ...task[LEAF], input: this.input, outputs: this.#outputsFor(task) };
  }

  override received(attempt: NodeAttempt, output: unknown, observed?: ExecutionAttempt): void {
    super.received(attempt, output, observed);
    if (attempt.element === undefined) this.keep(attempt.task, output);
  }

  keep(position: number, output: unknown): void {
    this.#results[this.program.ids[position] as string] = output;
  }

  finish(): Results {
    return Object.freeze(this.#results);
  }

  #outputsFor({ dependencies }: MarkedTask): Readonly<Results> {
    const outputs: Results = {};
    for (let index = 0; index < dependencies.length; index++) {
      const id = dependencies[index] as string;
      const output = this.#results[id];
      if (output !== undefined || id in this.#results) setOwn(outputs, id, output);
    }
    return Object.freeze(outputs);
  }
}

function pinTasks(
  program: CodeProgram,
  workers: Readonly<Record<string, string>>,
  directory: Directory,
): Pins {
  const bindings = new Map(Object.entries(workers));
  for (const [id, workerId] of bindings) {
    const node = program.nodes[program.positions.get(id) ?? program.nodes.length];
    if (node === undefined) throw new Error(`Unknown graph Node binding: ${id}`);
    if (!directory.get(workerId)?.capabilities.includes(node)) {
      throw new Error(`Worker ${workerId} does not expose ${node}`);
    }
  }
  return program.tasks.map(({ id, bindingId = id }) => bindings.get(id) ?? bindings.get(bindingId));
}
