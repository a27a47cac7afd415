/** The two ways to run a Graph's tasks. In both, the core says which starts when. */

import {
  addon,
  enter,
  type Finalizer,
  FinalizerPool,
  NO_TASK,
  Operation,
  RUN_OVER,
} from "../bridge/index.js";
import { uuid } from "../id.js";
import { NOW, type RunSetup, TaskRunner } from "./task-runner.js";
import type { OpenSpan } from "./telemetry.js";

const finalizers = new FinalizerPool((schedule) => addon.scheduleClose(schedule));

/** Runs each task as soon as it is ready. */
export class ScheduledRunner extends TaskRunner {
  #schedule = 0;
  #finalizer: Finalizer | undefined;
  #failure: { readonly error: unknown } | undefined;
  #resolve!: (results: object) => void;
  #reject!: (error: unknown) => void;

  run(
    concurrency: number,
    runId: string | undefined,
    executionId: string | undefined,
  ): Promise<object> {
    const id = runId ?? uuid();
    this.identify(id, executionId ?? id);
    this.#schedule = addon.scheduleOpen(this.setup.program.topology, concurrency);
    this.#finalizer = finalizers.register(this.#schedule);
    NOW.then(() => this.#follow(enter(Operation.NextTask, this.#schedule)));
    return new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  protected override noticed(error: unknown): void {
    this.#failure ??= { error };
    this.halt(error);
  }

  protected ended(task: number, succeeded: boolean, error?: unknown): void {
    const { signal } = this.setup;
    if (!succeeded) this.noticed(error);
    if (signal?.aborted) this.noticed(signal.reason);
    this.#follow(enter(Operation.FinishTask, this.#schedule, task, this.#failure ? 0 : 1));
  }

  #follow(first: number): void {
    let next = first;
    while (next >= 0) {
      this.start(next >> 1);
      next = next & 1 ? enter(Operation.NextTask, this.#schedule) : NO_TASK;
    }
    if (next !== RUN_OVER) return;
    finalizers.unregister(this.#finalizer as Finalizer);
    this.#finalizer = undefined;
    if (this.#failure) this.#reject(this.#failure.error);
    else this.#resolve(this.setup.steps.finish());
  }
}

/** Runs tasks when `src/checkpoint/graph` says so. */
export class WaveRunner extends TaskRunner {
  readonly #waiting = new Map<number, (succeeded: boolean, error: unknown) => void>();
  readonly #span: OpenSpan | undefined;

  /** `span` is the Graph's, if that is not active where the core runs. */
  constructor(setup: RunSetup, span?: OpenSpan) {
    super(setup);
    this.#span = span;
  }

  reserve(tasks: number[]): void {
    for (const task of tasks) this.setup.steps.keep(task, undefined);
  }

  /** Gives the output, which is `undefined` only for a task that was skipped. */
  runUnit(task: number, element: number | undefined): Promise<unknown> {
    return this.#span?.within(() => this.#run(task, element)) ?? this.#run(task, element);
  }

  #run(task: number, element: number | undefined): Promise<unknown> {
    if (element !== undefined) return this.perform(task, element);
    return new Promise((resolve, reject) => {
      this.#waiting.set(task, (succeeded, error) =>
        succeeded ? resolve(this.setup.steps.outputOf(task)) : reject(error),
      );
      this.start(task);
    });
  }

  protected override admit(output: unknown): void {
    if (output === undefined) {
      throw new Error("Checkpoint Node outputs must be JSON; use null instead of undefined");
    }
  }

  protected ended(task: number, succeeded: boolean, error?: unknown): void {
    this.#waiting.get(task)?.(succeeded, error);
    this.#waiting.delete(task);
  }
}
