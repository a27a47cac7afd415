/** Makes the calls that the conductor of a Graph asks for. `src/binding/dispatch.rs` calls these. */

import type { Approval } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { uuid } from "../id.js";
import type { Call, Caller } from "./call.js";
import type { Dispatcher } from "./dispatch.js";
import { type AttemptOwner, NodeAttempt } from "./node-attempt.js";
import { failures, type NodeEvent, type NodePlace, type NodeWatcher } from "./node-events.js";
import type { ExecutionAttempt } from "./observer.js";
import { Permit, stamp } from "./permit.js";
import type { Program } from "./program.js";
import { pause, throwIfAborted } from "./signals.js";
import type { OpenSpan } from "./telemetry.js";

/** The Worker id for each task that is pinned to one. */
export type Pins = readonly (string | undefined)[] | undefined;

interface InnerTask {
  readonly id: string;
  readonly node: NodeType;
  readonly workerId: string | undefined;
}

type Element = number | undefined;

export class GraphDispatch implements AttemptOwner {
  /** These three are the running Graph's. */
  program!: Program;
  protected pins: Pins;
  /** Present if it is not active where the conductor runs. */
  protected span: OpenSpan | undefined;
  /** By task, the calls of the Graph's agent nodes. */
  protected inner: Map<number, InnerTask> | undefined;
  protected user: string | undefined;
  #runId = "";
  #executionId = "";
  #pauses: AbortController | undefined;
  /** By `nodeId`, the observed attempts whose outputs have yet to be accepted. */
  #uncommitted: Map<string, ExecutionAttempt> | undefined;

  constructor(
    protected readonly dispatcher: Dispatcher,
    readonly signal: AbortSignal | undefined,
    private readonly caller: Caller | undefined,
    readonly watcher: NodeWatcher | undefined,
  ) {
    this.user = caller?.call.execution?.user;
  }

  identify(runId: string | undefined, executionId: string | undefined): void {
    this.#runId = runId ?? uuid();
    this.#executionId = executionId ?? this.#runId;
  }

  call(
    task: number,
    input?: unknown,
    approval?: Approval,
    element?: number,
    graceMs?: number,
    timeoutMs?: number,
  ): unknown {
    const attempt = new NodeAttempt(this, task, element, new Permit(approval, graceMs));
    try {
      throwIfAborted(this.signal);
      const call = this.#callOf(attempt, this.inputOf(task, input), timeoutMs);
      if (!this.span) {
        this.dispatcher.dispatch(call, attempt);
        return attempt.completion;
      }
      this.span.within(() => this.dispatcher.dispatch(call, attempt));
      return attempt.completion.toPromise();
    } catch (error) {
      throw attempt.endWith(error);
    }
  }

  protected inputOf(_task: number, given: unknown): unknown {
    return given;
  }

  #callOf(attempt: NodeAttempt, input: unknown, timeoutMs: number | undefined): Call {
    const { program, caller, watcher } = this;
    const { task, element } = attempt;
    const execution = {
      graphId: program.id,
      runId: this.#runId,
      nodeId: this.#nodeId(task, element),
      executionId: this.#executionId,
    };
    if (this.user !== undefined) Object.assign(execution, { user: this.user });
    // The tasks of `context.run` are their handler's own calls.
    const permit = caller?.call.permit?.nested() ?? attempt.permit;
    if (permit.approval !== undefined) stamp(execution, permit);
    return {
      node: this.#node(task),
      input,
      workerId: this.pins?.[task] ?? this.inner?.get(task)?.workerId,
      signal: timeoutMs === undefined ? this.signal : attempt.startClock(timeoutMs, this.signal),
      execution,
      task,
      options: undefined,
      caller,
      onDelta: watcher ? this.#deltasOf(attempt, watcher) : caller?.call.onDelta,
      permit,
      ticket: caller?.call.ticket ?? 0,
    };
  }

  #deltasOf(attempt: NodeAttempt, watcher: NodeWatcher): Call["onDelta"] {
    const place = this.#place(attempt.task, attempt.element);
    // A handler that was given up on may still be talking.
    return (delta) => (attempt.isOver ? undefined : watcher({ ...delta, ...place }));
  }

  received({ task, element }: NodeAttempt, _: unknown, observed?: ExecutionAttempt): void {
    if (!observed) return;
    this.#uncommitted ??= new Map();
    this.#uncommitted.set(this.#nodeId(task, element), observed);
  }

  commit(task: number, element: Element): void {
    const nodeId = this.#nodeId(task, element);
    const observed = this.#uncommitted?.get(nodeId);
    this.#uncommitted?.delete(nodeId);
    if (observed) this.dispatcher.commit(observed);
  }

  pause(milliseconds: number): Promise<void> {
    this.#pauses ??= new AbortController();
    return pause(milliseconds, this.signal, this.#pauses.signal);
  }

  endPauses(): void {
    this.#pauses?.abort();
  }

  tell(task: number, element: Element, { type, ...rest }: NodeEvent): Promise<void> | undefined {
    return this.watcher?.({ type, ...this.#place(task, element), ...rest } as NodeEvent);
  }

  blame(task: number, element: Element, fault: { error: unknown; output?: unknown }): void {
    const { error, ...found } = fault;
    const failure = { ...this.#place(task, element), ...found };
    if (Object(error) === error) failures.set(error as object, failure);
    this.watcher?.({ type: "node.failed", ...failure, error });
  }

  #nodeId(task: number, element: Element): string {
    const id = (this.program.ids[task] ?? this.inner?.get(task)?.id) as string;
    return element === undefined ? id : `${id}[${element}]`;
  }

  #node(task: number): NodeType {
    return (this.program.nodes[task] ?? this.inner?.get(task)?.node) as NodeType;
  }

  #place(task: number, element: Element): NodePlace {
    return {
      graphId: this.program.id,
      nodeId: this.#nodeId(task, element),
      node: this.#node(task),
    };
  }
}
