/** Carries one Node call to its Worker and back. */

import { core, nativeTask } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { NoWorkerAvailableError } from "../errors.js";
import { replicas, unimplemented } from "../worker/define.js";
import type { WorkerContext } from "../worker/node/context.js";
import type { PayloadCodec } from "./artifacts.js";
import {
  type Call,
  type Caller,
  type CallListener,
  type Invocation,
  isAbandoned,
  outcomeOf,
} from "./call.js";
import type { Directory, LocalReplica, Member } from "./directory.js";
import type { EventFabric, RuntimeEvent } from "./events.js";
import type { GraphShape } from "./graph.js";
import { runGraph } from "./graph-run.js";
import type { InvokeOptions } from "./invocation.js";
import { type Middleware, through } from "./middleware.js";
import type { ExecutionAttempt, ExecutionReporter, RecoveryPolicy } from "./observer.js";
import { PERMIT, type Permit, stamp } from "./permit.js";
import { permitFrom, refusalOf, send, targetOf } from "./remote.js";
import type { RuntimeServices } from "./services.js";
import { eitherSignal, throwIfAborted } from "./signals.js";
import type { Telemetry } from "./telemetry.js";
import type { InvocationEnvelope, InvocationResult } from "./transport.js";
import { LeavingListener, type WaitingLine } from "./waiting.js";
import { AcceptedWork } from "./work.js";

/** What `src/runtime/attempts.rs` drives. */
interface Route {
  readonly workerId: string;
  readonly isRemote: boolean;
  attempt(invocation: Invocation): Promise<unknown>;
  moveOn(): boolean;
}

const supervise = nativeTask<
  (
    call: Call,
    route: Route,
    report?: ExecutionReporter,
    policy?: RecoveryPolicy,
  ) => Promise<[unknown, ExecutionAttempt]>
>(core.runtime.supervise);

const NOW = Promise.resolve();

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

export class Dispatcher {
  readonly work = new AcceptedWork();
  readonly #emit: WorkerContext["emit"];

  constructor(
    readonly directory: Directory,
    readonly services: RuntimeServices,
    readonly codec: PayloadCodec,
    readonly report: ExecutionReporter | undefined,
    readonly policy: RecoveryPolicy | undefined,
    readonly middleware: readonly Middleware[],
    readonly telemetry: Telemetry | undefined,
    events: EventFabric,
  ) {
    this.#emit = (event: RuntimeEvent) => events.emit(event);
  }

  /** A call by the host, or with `caller` by a handler. */
  invoke(
    node: NodeType,
    input: unknown,
    options: InvokeOptions = {},
    caller?: Caller,
  ): Promise<unknown> {
    const call: Call = {
      node,
      input,
      workerId: options.workerId,
      signal: eitherSignal(caller?.call.signal, options.signal),
      execution: caller?.call.execution,
      task: undefined,
      options,
      caller,
      onDelta: caller?.call.onDelta,
      permit: caller?.call.permit?.nested(),
      ticket: 0,
    };
    return outcomeOf(
      (listener) => this.dispatch(call, listener),
      this.report && ((attempt) => this.commit(attempt)),
    );
  }

  /** Routes the call now, or throws. The handler starts in a later microtask. */
  dispatch(call: Call, listener: CallListener): void {
    throwIfAborted(call.signal);
    if (this.middleware.length === 0) {
      this.#route(call, listener);
      return;
    }
    let accepted: ExecutionAttempt | undefined;
    // Middleware that answers by itself may have had the call's effect.
    let isKept = true;
    if (call.permit) call.permit.receivers++;
    const route = (input: unknown) => {
      if (call.permit && isKept) call.permit.receivers--;
      isKept = false;
      return outcomeOf(
        (inner) => this.#route({ ...call, input }, inner),
        (attempt) => {
          accepted = attempt;
        },
      );
    };
    this.#throughMiddleware(call, undefined, route).then(
      (output) =>
        isAbandoned(call)
          ? listener.failed(call, call.signal?.reason)
          : listener.succeeded(call, output, accepted),
      (error) => listener.failed(call, error),
    );
  }

  /** Reports that the output of `attempt` is the one that counts. */
  commit(attempt: ExecutionAttempt): void {
    this.report?.({ type: "operation.committed", ...attempt });
  }

  /** Serves a call that another process routed. */
  async receive(envelope: InvocationEnvelope): Promise<InvocationResult> {
    const { id, node, operationId } = envelope;
    const { directory } = this;
    const member = targetOf(envelope, directory);
    const { workerId } = member.address;
    const permit = permitFrom(envelope);
    const given = envelope.execution;
    const execution = permit && given ? stamp({ ...given }, permit) : given;
    const turn = directory.waiting && directory.request(node, workerId, 0, undefined);
    if (!turn && !directory.admit(member)) throw new Error("Worker capacity exceeded");
    try {
      await turn?.slot;
      try {
        const input = await this.codec.decode(envelope.payload);
        const call = {
          node,
          input,
          workerId,
          execution,
          permit,
          ticket: turn?.ticket ?? 0,
        } as Call;
        const invocation = operationId ? { operationId, attemptId: id } : undefined;
        const execute = (input: unknown) => this.#execute(member, { ...call, input }, invocation);
        const output = await this.#throughMiddleware(call, envelope, execute);
        const payload = refusalOf(permit, false) ?? (await this.codec.encode(output));
        return { invocationId: id, payload };
      } catch (error) {
        const payload = refusalOf(permit, true);
        if (payload) return { invocationId: id, payload };
        throw error;
      } finally {
        directory.release(member);
      }
    } finally {
      if (turn) directory.waiting?.leave(turn.ticket);
    }
  }

  #throughMiddleware(
    call: Call,
    envelope: InvocationEnvelope | undefined,
    last: (input: unknown) => unknown,
  ): Promise<unknown> {
    const { node, input, execution, signal, workerId } = call;
    const present = Object.entries({ execution, signal, workerId, envelope }).filter(
      ([, it]) => it,
    );
    return through(this.middleware, { node, input, ...Object.fromEntries(present) }, last);
  }

  #route(call: Call, listener: CallListener): void {
    const replica = call.caller?.replica;
    if (!replica && this.directory.waiting) {
      this.#routeInTurn(call, listener);
      return;
    }
    const member = replica ?? this.directory.take(call.node, call.workerId);
    if (!member) throw new NoWorkerAvailableError(call.node);
    this.#start(member, call, listener);
  }

  #routeInTurn(call: Call, listener: CallListener): void {
    const { directory } = this;
    throwIfAborted(call.signal);
    const { ticket, slot } = directory.request(
      call.node,
      call.workerId,
      call.caller?.call.ticket ?? 0,
      call.signal,
    );
    call.ticket = ticket;
    const leaving = new LeavingListener(directory.waiting as WaitingLine, ticket, listener);
    const start = (slot: number) => this.#start(directory.memberAt(slot) as Member, call, leaving);
    if (typeof slot === "number") start(slot);
    else slot.then(start, (error) => leaving.failed(call, error));
  }

  #start(first: Member, call: Call, listener: CallListener): void {
    if (!this.report && !this.policy) {
      this.#attempt(first, call, undefined, listener);
      return;
    }
    const tried = [first];
    const current = () => tried.at(-1) as Member;
    let attempts = 0;
    const route: Route = {
      get workerId() {
        return current().address.workerId;
      },
      get isRemote() {
        return !current().local;
      },
      attempt: (invocation) => {
        attempts++;
        return outcomeOf((inner) => this.#attempt(current(), call, invocation, inner));
      },
      moveOn: () => {
        const next = this.directory.takeUntried(call.node, tried);
        if (next) tried.push(next);
        return next !== undefined;
      },
    };
    supervise(call, route, this.report, this.policy).then(
      ([output, attempt]) => listener.succeeded(call, output, attempt),
      (error) => {
        // Only an attempt frees its slot.
        if (attempts < tried.length) this.#release(current(), call);
        listener.failed(call, error);
      },
    );
  }

  #attempt(member: Member, call: Call, invocation: Invocation, listener: CallListener): void {
    const fail = (error: unknown) => {
      this.#release(member, call);
      listener.failed(call, error);
    };
    const succeed = (output: unknown) => {
      if (isAbandoned(call)) return fail(call.signal?.reason);
      this.#release(member, call);
      listener.succeeded(call, output);
    };
    let running: Promise<unknown>;
    // The outcome is awaited from a second reaction, which the handler's async context cannot reach.
    NOW.then(() => {
      throwIfAborted(call.signal);
      running = Promise.resolve(
        member.local
          ? this.#execute(member, call, invocation)
          : send(member, call, invocation, this.codec, this.telemetry),
      );
    }).then(() => void running.then(succeed, fail), fail);
  }

  #release(member: Member, call: Call): void {
    if (!call.caller?.replica) this.directory.release(member);
  }

  #execute(member: Member, call: Call, invocation: Invocation): unknown {
    const { node, execution, signal, onDelta, permit } = call;
    const { executor, services } = member.local as LocalReplica;
    // An executor from `defineWorker` would only copy the context to add these two members.
    const replica = replicas.get(executor.execute);
    const handler = replica?.handlers.get(node);
    const context: Mutable<WorkerContext<unknown, unknown>> & { [PERMIT]?: Permit } = {
      resources: handler && replica?.resources,
      config: handler && replica?.config,
      services,
      artifacts: this.codec.artifacts,
      worker: member.address,
      execution,
      invoke: (node, input, options) => {
        const caller = { call, address: member.address, replica: undefined };
        return this.work.acceptNested(() =>
          this.invoke(node, input, options, caller),
        ) as Promise<never>;
      },
      run: (graph, input) => this.#runOn(member, call, graph, input) as Promise<never>,
      emit: this.#emit,
    };
    if (signal) context.signal = signal;
    if (invocation) context.invocation = invocation;
    if (this.telemetry) context.telemetry = this.telemetry;
    if (onDelta) context.onDelta = onDelta;
    if (permit) permit.receivers++;
    if (permit?.approval !== undefined) context[PERMIT] = permit;
    return handler
      ? handler(call.input, context)
      : executor.execute(node, call.input, context as WorkerContext);
  }

  #runOn(replica: Member, call: Call, graph: GraphShape, input: unknown): Promise<object> {
    const missing = graph.tasks.find(({ node }) => !replica.local?.nodeTypes.has(node));
    if (missing) throw unimplemented(missing.node);
    const { signal, execution } = call;
    const options = {
      concurrency: Number.POSITIVE_INFINITY,
      executionId: execution?.executionId,
      signal,
    };
    const caller = { call, address: replica.address, replica };
    return this.work.acceptNested(() => runGraph(this, graph, input, options, caller));
  }
}
