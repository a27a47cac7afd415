/** One run of a Graph. The core says which task starts when; this starts it and holds its output. */

import { addon, nativeFunction, nativeTask } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { uuid } from "../id.js";
import type { Directory, Member } from "./directory.js";
import type { Call, CallListener, Dispatcher } from "./dispatch.js";
import type { GraphShape, RunOptions } from "./graph.js";
import type { ExecutionAttempt, ExecutionReporter } from "./observer.js";
import {
  type CodeProgram,
  CodeSteps,
  type Program,
  programOf,
  type Results,
  SKIPPED,
  type Steps,
} from "./program.js";
import { throwIfAborted } from "./signals.js";

/** Options that may be present with the value `undefined`. */
export type Loose<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

/** The Worker id for each task that is pinned to one. */
export type Pins = readonly (string | undefined)[] | undefined;

export interface RunSetup {
  readonly dispatcher: Dispatcher;
  readonly program: Program;
  readonly steps: Steps;
  /** Starts empty, with a null prototype. */
  readonly results: Results;
  readonly pins: Pins;
  readonly signal: AbortSignal | undefined;
  readonly replica: Member | undefined;
}

const graphConcurrency = nativeFunction<(option: unknown, configured: unknown) => number>(
  "runtime.graphConcurrency",
);

const runInWaves =
  nativeTask<
    (
      graph: GraphShape,
      topology: number[],
      input: unknown,
      options: Loose<RunOptions>,
      concurrency: number,
      runner: WaveRunner,
      report?: ExecutionReporter,
    ) => Promise<void>
  >("checkpoint.runGraph");

/** Runs a Graph that was written in code. It may throw as well as reject. */
export function runGraph(
  dispatcher: Dispatcher,
  graph: GraphShape,
  input: unknown,
  options: Loose<RunOptions>,
  replica?: Member,
): Promise<Results> {
  const { signal, workers } = options;
  const program = programOf(graph);
  const pins = workers && pinTasks(program, workers, dispatcher.directory);
  const concurrency = graphConcurrency(
    options.concurrency,
    dispatcher.services.config.graphConcurrency,
  );
  throwIfAborted(signal);
  const results: Results = Object.create(null);
  const steps = new CodeSteps(program.tasks, input, results);
  const setup = { dispatcher, program, steps, results, pins, signal, replica };
  if (!options.checkpoint)
    return new ScheduledRunner(setup).run(concurrency, options.runId, options.executionId);
  const runner = new WaveRunner(setup);
  return runInWaves(
    program,
    [...program.topology],
    input,
    options,
    concurrency,
    runner,
    dispatcher.report,
  ).then(() => Object.freeze(results));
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

const NOW = Promise.resolve();

/** Starts single tasks, and takes in their outputs. */
abstract class TaskRunner implements CallListener {
  readonly results: Results;
  protected readonly setup: RunSetup;
  #runId = "";
  #executionId = "";

  constructor(setup: RunSetup) {
    this.setup = setup;
    this.results = setup.results;
  }

  /** Called once for each task that was started, and never from within `start`. */
  protected abstract ended(task: number, succeeded: boolean, error?: unknown): void;

  /** Called as soon as a task fails, which may be before its end can be reported. */
  protected noticed(_error: unknown): void {}

  identify(runId: string, executionId: string): void {
    this.#runId = runId;
    this.#executionId = executionId;
  }

  protected start(task: number): void {
    const { dispatcher, program, steps, pins, signal, replica } = this.setup;
    try {
      throwIfAborted(signal);
      const reused = steps.reuse(task);
      if (reused) {
        NOW.then(() => this.#complete(task, reused.value, undefined));
        return;
      }
      const call: Call = {
        node: program.nodes[task] as NodeType,
        input: steps.bind(task),
        workerId: pins?.[task],
        signal,
        execution: {
          graphId: program.id,
          runId: this.#runId,
          nodeId: program.ids[task] as string,
          executionId: this.#executionId,
        },
        source: undefined,
        replica,
        task,
      };
      dispatcher.dispatch(call, this);
    } catch (error) {
      // The tasks that were admitted together with this one still start.
      this.noticed(error);
      NOW.then(() => this.ended(task, false, error));
    }
  }

  succeeded(call: Call, output: unknown, attempt?: ExecutionAttempt): void {
    this.#complete(call.task as number, output, attempt);
  }

  failed(call: Call, error: unknown): void {
    this.ended(call.task as number, false, error);
  }

  accept(task: number, output: unknown): void {
    this.setup.steps.validate(task, output);
    this.results[this.setup.program.ids[task] as string] = output;
  }

  #complete(task: number, output: unknown, attempt: ExecutionAttempt | undefined): void {
    try {
      if (output !== SKIPPED) this.accept(task, output);
    } catch (error) {
      this.ended(task, false, error);
      return;
    }
    if (attempt) this.setup.dispatcher.commit(attempt);
    this.ended(task, true);
  }
}

/** What `scheduleNext` answers when it has no task: see `src/binding/machines.rs`. */
const NONE = -1;
const OVER = -2;

const abandoned = new FinalizationRegistry<number>((schedule) => addon.scheduleClose(schedule));

/** Runs each task as soon as it is ready. */
export class ScheduledRunner extends TaskRunner {
  #schedule = 0;
  #failure: { readonly error: unknown } | undefined;
  #resolve!: (results: Results) => void;
  #reject!: (error: unknown) => void;

  run(
    concurrency: number,
    runId: string | undefined,
    executionId: string | undefined,
  ): Promise<Results> {
    const id = runId ?? uuid();
    this.identify(id, executionId ?? id);
    this.#schedule = addon.scheduleOpen(this.setup.program.topology, concurrency);
    abandoned.register(this, this.#schedule, this);
    NOW.then(() => this.#follow(addon.scheduleNext(this.#schedule)));
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  protected override noticed(error: unknown): void {
    this.#failure ??= { error };
  }

  protected ended(task: number, succeeded: boolean, error?: unknown): void {
    const { signal } = this.setup;
    if (!succeeded) this.noticed(error);
    if (signal?.aborted) this.noticed(signal.reason);
    this.#follow(addon.scheduleFinish(this.#schedule, task, this.#failure === undefined));
  }

  #follow(first: number): void {
    let next = first;
    while (next >= 0) {
      this.start(next >> 1);
      next = next & 1 ? addon.scheduleNext(this.#schedule) : NONE;
    }
    if (next !== OVER) return;
    abandoned.unregister(this);
    if (this.#failure) this.#reject(this.#failure.error);
    else this.#resolve(Object.freeze(this.results));
  }
}

/** Runs tasks when `src/checkpoint/graph.rs` says so. */
export class WaveRunner extends TaskRunner {
  readonly #waiting = new Map<number, (succeeded: boolean, error: unknown) => void>();

  runTask(task: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.set(task, (succeeded, error) => (succeeded ? resolve() : reject(error)));
      this.start(task);
    });
  }

  override accept(task: number, output: unknown): void {
    if (output === undefined) {
      throw new Error("Checkpoint Node outputs must be JSON; use null instead of undefined");
    }
    super.accept(task, output);
  }

  protected ended(task: number, succeeded: boolean, error?: unknown): void {
    this.#waiting.get(task)?.(succeeded, error);
    this.#waiting.delete(task);
  }
}
