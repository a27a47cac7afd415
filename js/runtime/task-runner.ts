/** Starting one task of a Graph, and holding its output. */

import type { NodeType } from "../contracts/index.js";
import { type Call, type Caller, type CallListener, outcomeOf } from "./call.js";
import type { Dispatcher } from "./dispatch.js";
import { failures, type NodeFailure, type NodePlace, type NodeWatcher } from "./node-events.js";
import type { ExecutionAttempt } from "./observer.js";
import { type CallDetails, type Program, SKIPPED, type Steps, type TaskCalls } from "./program.js";
import { eitherSignal, pause, throwIfAborted, within } from "./signals.js";

/** The Worker id for each task that is pinned to one. */
export type Pins = readonly (string | undefined)[] | undefined;

export interface RunSetup {
  readonly dispatcher: Dispatcher;
  readonly program: Program;
  readonly steps: Steps;
  readonly pins: Pins;
  readonly signal: AbortSignal | undefined;
  readonly caller: Caller | undefined;
  readonly watcher: NodeWatcher | undefined;
}

export const NOW = Promise.resolve();

/** Starts single tasks, and takes in their outputs. */
export abstract class TaskRunner implements CallListener {
  protected readonly setup: RunSetup;
  #runId = "";
  #executionId = "";
  #halt: AbortController | undefined;

  constructor(setup: RunSetup) {
    this.setup = setup;
  }

  /** Called once for each task that was started, and never from within `start`. */
  protected abstract ended(task: number, succeeded: boolean, error?: unknown): void;

  /** Called as soon as a task fails, which may be before its end can be reported. */
  protected noticed(_error: unknown): void {}

  /** Refuses an output that this kind of run cannot keep. */
  protected admit(_output: unknown): void {}

  /** Keeps the tasks that decide their own calls from making any more of them. */
  protected halt(error: unknown): void {
    this.#halt ??= new AbortController();
    this.#halt.abort(error);
  }

  identify(runId: string, executionId: string): void {
    this.#runId = runId;
    this.#executionId = executionId;
  }

  protected start(task: number): void {
    const { dispatcher, program, steps, signal, watcher } = this.setup;
    try {
      throwIfAborted(signal);
      const reused = steps.reuse(task);
      if (reused) {
        const told = watcher?.({ type: "node.skipped", ...this.#place(task) });
        (told ?? NOW).then(() => this.#complete(task, reused.value, undefined));
        return;
      }
      let managed = steps.isManaged(task) ? this.perform(task, undefined) : undefined;
      if (!managed && watcher) {
        managed = this.#attempt(task, steps.bind(task), { attempt: 1 }, (it) =>
          steps.validate(task, it),
        );
      }
      if (!managed)
        dispatcher.dispatch(
          this.#call(task, program.ids[task] as string, steps.bind(task), signal),
          this,
        );
      managed?.then(
        (output) => {
          steps.keep(task, output);
          this.ended(task, true);
        },
        (error) => this.ended(task, false, error),
      );
    } catch (error) {
      // The tasks that were admitted together with this one still start.
      this.#blame(error, this.#place(task));
      this.noticed(error);
      NOW.then(() => this.ended(task, false, error));
    }
  }

  /** Runs a task that decides its own calls, or one element of it. */
  protected async perform(task: number, element: number | undefined): Promise<unknown> {
    const { steps, signal } = this.setup;
    this.#halt ??= new AbortController();
    const halted = this.#halt.signal;
    const blamed = new Set<unknown>();
    const calls: TaskCalls = {
      call: (...values) =>
        halted.aborted
          ? Promise.reject(halted.reason)
          : this.#attempt(task, ...values).catch((error) => {
              blamed.add(error);
              throw error;
            }),
      pause: (milliseconds) => pause(milliseconds, eitherSignal(signal, halted)),
    };
    try {
      return await steps.perform(task, element, calls);
    } catch (error) {
      if (halted.aborted) blamed.add(halted.reason);
      if (!blamed.has(error)) this.#blame(error, this.#place(task, element));
      throw error;
    }
  }

  /** One call of a task, with all that the plain way leaves out. */
  async #attempt(
    task: number,
    input: unknown,
    details: CallDetails,
    check: (output: unknown) => void,
  ): Promise<unknown> {
    const { dispatcher, signal, watcher } = this.setup;
    const { element, attempt, timeoutMs } = details;
    const place = this.#place(task, element);
    let accepted: ExecutionAttempt | undefined;
    let isOver = false;
    // A handler that was given up on may still be talking.
    const onDelta: Call["onDelta"] =
      watcher && ((delta) => (isOver ? undefined : watcher({ ...delta, ...place })));
    const send = (signal: AbortSignal | undefined) =>
      outcomeOf(
        (listener) =>
          dispatcher.dispatch(this.#call(task, place.nodeId, input, signal, onDelta), listener),
        (attempt) => {
          accepted = attempt;
        },
      );
    let failure: NodeFailure = place;
    try {
      if (watcher) await watcher({ type: "node.started", ...place, attempt, input });
      const output = await (timeoutMs === undefined
        ? send(signal)
        : within(timeoutMs, signal, send));
      failure = { ...place, output };
      this.admit(output);
      check(output);
      if (accepted) dispatcher.commit(accepted);
      watcher?.({ type: "node.finished", ...place, output });
      return output;
    } catch (error) {
      this.#blame(error, failure);
      throw error;
    } finally {
      isOver = true;
    }
  }

  #call(
    task: number,
    nodeId: string,
    input: unknown,
    signal: AbortSignal | undefined,
    onDelta?: Call["onDelta"],
  ): Call {
    const { program, pins, caller } = this.setup;
    return {
      node: program.nodes[task] as NodeType,
      input,
      workerId: pins?.[task],
      signal,
      execution: {
        graphId: program.id,
        runId: this.#runId,
        nodeId,
        executionId: this.#executionId,
      },
      task,
      options: undefined,
      caller,
      onDelta: onDelta ?? caller?.call.onDelta,
      ticket: caller?.call.ticket ?? 0,
    };
  }

  succeeded(call: Call, output: unknown, attempt?: ExecutionAttempt): void {
    this.#complete(call.task as number, output, attempt);
  }

  failed(call: Call, error: unknown): void {
    this.#blame(error, this.#place(call.task as number));
    this.ended(call.task as number, false, error);
  }

  accept(task: number, output: unknown): void {
    this.admit(output);
    this.setup.steps.validate(task, output);
    this.setup.steps.keep(task, output);
  }

  #complete(task: number, output: unknown, attempt: ExecutionAttempt | undefined): void {
    try {
      if (output !== SKIPPED) this.accept(task, output);
    } catch (error) {
      this.#blame(error, { ...this.#place(task), output });
      this.ended(task, false, error);
      return;
    }
    if (attempt) this.setup.dispatcher.commit(attempt);
    this.ended(task, true);
  }

  #place(task: number, element?: number): NodePlace {
    const { id: graphId, ids, nodes } = this.setup.program;
    const nodeId = element === undefined ? (ids[task] as string) : `${ids[task]}[${element}]`;
    return { graphId, nodeId, node: nodes[task] as NodeType };
  }

  #blame(error: unknown, failure: NodeFailure): void {
    if (Object(error) === error) failures.set(error as object, failure);
    this.setup.watcher?.({ type: "node.failed", ...failure, error });
  }
}
