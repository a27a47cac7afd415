/** Carries one Node call to its Worker and back. */

import { nativeTask } from "../bridge/index.js";
import type { NodeType } from "../contracts/index.js";
import { NoWorkerAvailableError } from "../errors.js";
import { uuid } from "../id.js";
import { replicas, unimplemented } from "../worker/define.js";
import type { WorkerContext } from "../worker/node/context.js";
import type { PayloadCodec } from "./artifacts.js";
import { Directory, isAvailable, type LocalReplica, type Member } from "./directory.js";
import type { EventFabric, RuntimeEvent } from "./events.js";
import type { GraphShape } from "./graph.js";
import { runGraph } from "./graph-run.js";
import type { ExecutionScope, InvokeOptions, WorkerAddress } from "./invocation.js";
import type { ExecutionAttempt, ExecutionReporter, RecoveryPolicy } from "./observer.js";
import type { RuntimeServices } from "./services.js";
import { eitherSignal, throwIfAborted } from "./signals.js";
import {
  type InvocationEnvelope,
  type InvocationResult,
  type InvokeTransport,
  TransportError,
} from "./transport.js";
import { AcceptedWork } from "./work.js";

export interface Call {
  readonly node: NodeType;
  readonly input: unknown;
  readonly workerId: string | undefined;
  readonly signal: AbortSignal | undefined;
  readonly execution: ExecutionScope | undefined;
  /** The Worker whose handler makes the call. */
  readonly source: WorkerAddress | undefined;
  /** The replica of `context.run`, on which the call runs with no routing and no slot. */
  readonly replica: Member | undefined;
  /** Its position in the Graph, if it is a task. */
  readonly task: number | undefined;
}

/** Hears how a call ended. A Graph's tasks report this way to spare a promise each. */
export interface CallListener {
  succeeded(call: Call, output: unknown, attempt?: ExecutionAttempt): void;
  failed(call: Call, error: unknown): void;
}

type Invocation = WorkerContext["invocation"];

/** What `src/runtime/attempts.rs` drives. */
interface Route {
  readonly workerId: string;
  readonly isRemote: boolean;
  attempt(invocation: Invocation): Promise<unknown>;
  moveOn(): boolean;
}

const supervise =
  nativeTask<
    (
      call: Call,
      route: Route,
      report?: ExecutionReporter,
      policy?: RecoveryPolicy,
    ) => Promise<[unknown, ExecutionAttempt]>
  >("runtime.supervise");

const NOW = Promise.resolve();

export class Dispatcher {
  readonly directory = new Directory();
  readonly work = new AcceptedWork();
  readonly #emit: WorkerContext["emit"];

  constructor(
    readonly services: RuntimeServices,
    readonly codec: PayloadCodec,
    readonly report: ExecutionReporter | undefined,
    readonly policy: RecoveryPolicy | undefined,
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
    return new Promise((resolve, reject) => {
      const call: Call = {
        node,
        input,
        workerId: options.workerId,
        signal: eitherSignal(caller?.signal, options.signal),
        execution: caller?.execution,
        source: caller?.address,
        replica: undefined,
        task: undefined,
      };
      this.dispatch(call, {
        succeeded: (_, output, attempt) => {
          if (attempt) this.commit(attempt);
          resolve(output);
        },
        failed: (_, error) => reject(error),
      });
    });
  }

  /** Routes the call now, or throws. The handler starts in a later microtask. */
  dispatch(call: Call, listener: CallListener): void {
    throwIfAborted(call.signal);
    const member = call.replica ?? this.directory.take(call.node, call.workerId);
    if (!member) throw new NoWorkerAvailableError(call.node);
    if (!this.report && !this.policy) this.#attempt(member, call, undefined, listener);
    else {
      supervise(call, this.#route(member, call), this.report, this.policy).then(
        ([output, attempt]) => listener.succeeded(call, output, attempt),
        (error) => listener.failed(call, error),
      );
    }
  }

  /** Reports that the output of `attempt` is the one that counts. */
  commit(attempt: ExecutionAttempt): void {
    this.report?.({ type: "operation.committed", ...attempt });
  }

  /** Serves a call that another process routed. */
  async receive(envelope: InvocationEnvelope): Promise<InvocationResult> {
    const { id, node, target, operationId, execution } = envelope;
    const member = this.directory.get(target.workerId);
    if (
      !member?.local ||
      !isAvailable(member) ||
      !member.capabilities.includes(node) ||
      !isAt(member, target)
    ) {
      throw new Error(`Invocation target unavailable or mismatched: ${target.workerId}`);
    }
    if (!this.directory.admit(member)) throw new Error("Worker capacity exceeded");
    try {
      const input = await this.codec.decode(envelope.payload);
      const invocation = operationId ? { operationId, attemptId: id } : undefined;
      const output = await this.#execute(
        member,
        { node, input, execution, signal: undefined },
        invocation,
      );
      return { invocationId: id, payload: await this.codec.encode(output) };
    } finally {
      this.directory.release(member);
    }
  }

  #route(first: Member, call: Call): Route {
    const tried = [first];
    const current = () => tried.at(-1) as Member;
    return {
      get workerId() {
        return current().address.workerId;
      },
      get isRemote() {
        return !current().local;
      },
      attempt: (invocation) =>
        new Promise((resolve, reject) => {
          this.#attempt(current(), call, invocation, {
            succeeded: (_, output) => resolve(output),
            failed: (_, error) => reject(error),
          });
        }),
      moveOn: () => {
        const next = this.directory.takeUntried(call.node, tried);
        if (next) tried.push(next);
        return next !== undefined;
      },
    };
  }

  #attempt(member: Member, call: Call, invocation: Invocation, listener: CallListener): void {
    const fail = (error: unknown) => {
      if (!call.replica) this.directory.release(member);
      listener.failed(call, error);
    };
    const succeed = (output: unknown) => {
      if (call.signal?.aborted) return fail(call.signal.reason);
      if (!call.replica) this.directory.release(member);
      listener.succeeded(call, output);
    };
    NOW.then(() => {
      try {
        throwIfAborted(call.signal);
        const output = member.local
          ? this.#execute(member, call, invocation)
          : this.#send(member, call, invocation);
        Promise.resolve(output).then(succeed, fail);
      } catch (error) {
        fail(error);
      }
    });
  }

  #execute(
    member: Member,
    call: Pick<Call, "node" | "input" | "execution" | "signal">,
    invocation: Invocation,
  ): unknown {
    const { node, execution, signal } = call;
    const { executor, services } = member.local as LocalReplica;
    // An executor from `defineWorker` would only copy the context to add these two members.
    const replica = replicas.get(executor.execute);
    const handler = replica?.handlers.get(node);
    const context: Mutable<WorkerContext<unknown, unknown>> = {
      resources: handler && replica?.resources,
      config: handler && replica?.config,
      services,
      artifacts: this.codec.artifacts,
      worker: member.address,
      execution,
      invoke: (node, input, options) => {
        const caller = { address: member.address, execution, signal };
        return this.work.acceptNested(() =>
          this.invoke(node, input, options, caller),
        ) as Promise<never>;
      },
      run: (graph, input) => this.#runOn(member, graph, input, execution, signal) as Promise<never>,
      emit: this.#emit,
    };
    if (signal) context.signal = signal;
    if (invocation) context.invocation = invocation;
    return handler
      ? handler(call.input, context)
      : executor.execute(node, call.input, context as WorkerContext);
  }

  #runOn(
    replica: Member,
    graph: GraphShape,
    input: unknown,
    scope?: ExecutionScope,
    signal?: AbortSignal,
  ): Promise<object> {
    const missing = graph.tasks.find(({ node }) => !replica.local?.nodeTypes.has(node));
    if (missing) throw unimplemented(missing.node);
    const options = {
      concurrency: Number.POSITIVE_INFINITY,
      executionId: scope?.executionId,
      signal,
    };
    return this.work.acceptNested(() => runGraph(this, graph, input, options, replica));
  }

  async #send(member: Member, call: Call, invocation: Invocation): Promise<unknown> {
    const { node, workerId, signal, source, execution } = call;
    const envelope: InvocationEnvelope = {
      id: invocation?.attemptId ?? uuid(),
      node,
      ...(invocation && { operationId: invocation.operationId }),
      target: member.address,
      payload: await this.codec.encode(call.input),
      ...(source && { source }),
      ...(execution && { execution }),
    };
    throwIfAborted(signal);
    const options = { ...(workerId !== undefined && { workerId }), ...(signal && { signal }) };
    const result = await (member.transport as InvokeTransport).invoke(envelope, options);
    throwIfAborted(signal);
    if (result?.invocationId !== envelope.id) {
      const problem = "Transport returned a mismatched invocation ID";
      throw new TransportError("INVALID_RESPONSE", "outcome_unknown", envelope, problem);
    }
    return this.codec.decode(result.payload);
  }
}

interface Caller extends Pick<Call, "execution" | "signal"> {
  readonly address: WorkerAddress;
}

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

const isAt = ({ address }: Member, target: WorkerAddress): boolean =>
  address.workerType === target.workerType &&
  address.hostId === target.hostId &&
  address.processId === target.processId;
