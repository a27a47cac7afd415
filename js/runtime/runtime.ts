/** The Runtime: registration, the entry points, and closing. */

import { core, nativeFunction, Tier } from "../bridge/index.js";
import type { InputOf, NodeType, OutputOf } from "../contracts/index.js";
import { uuid } from "../id.js";
import type { WorkerDefinition } from "../worker/define.js";
import type { RuntimeClient } from "../worker/node/context.js";
import { type ArtifactStore, PayloadCodec } from "./artifacts.js";
import { Directory, isAvailable, type Member } from "./directory.js";
import { Dispatcher } from "./dispatch.js";
import {
  type EventFabric,
  type EventFailure,
  type EventHandler,
  LocalEventFabric,
  type RuntimeEvent,
} from "./events.js";
import { type ExecutionGraph, graph, type RunOptions } from "./graph.js";
import { runGraph } from "./graph-run.js";
import type { InvokeOptions, WorkerAddress } from "./invocation.js";
import {
  type AsyncLoopPlanDefinition,
  type LoopDefinition,
  type LoopPlanDefinition,
  type LoopRunOptions,
  runLoop,
} from "./loop.js";
import type { Middleware } from "./middleware.js";
import {
  type ExecutionObserver,
  type ExecutionReporter,
  type RecoveryPolicy,
  reporterFor,
} from "./observer.js";
import {
  createRuntimeServices,
  type RuntimeServiceOptions,
  type RuntimeServices,
} from "./services.js";
import { withLog } from "./spans.js";
import type { Telemetry } from "./telemetry.js";
import type {
  InvocationEnvelope,
  InvocationResult,
  InvokeTransport,
  RemoteWorker,
} from "./transport.js";
import type { RoutingOptions } from "./waiting.js";

export interface DittoOptions extends RuntimeServiceOptions {
  /** Registered in order, under random ids. */
  readonly workers?: readonly WorkerDefinition[];
  /** Defaults to `"local"`. */
  readonly hostId?: string;
  /** Defaults to a random UUID. */
  readonly processId?: string;
  readonly transports?: readonly InvokeTransport[];
  /** Defaults to a new `LocalEventFabric`. */
  readonly events?: EventFabric;
  /** Where payloads above `inlineLimitBytes` go when they cross a transport. */
  readonly artifacts?: ArtifactStore;
  readonly inlineLimitBytes?: number;
  readonly onExecutionEvent?: ExecutionObserver;
  readonly recoveryPolicy?: RecoveryPolicy;
  readonly routing?: RoutingOptions;
  /** Runs around every Node call, the first outermost. */
  readonly middleware?: readonly Middleware[];
  /** Traces runs, Graphs, Nodes and model calls. Make it with `openTelemetry()`. */
  readonly telemetry?: Telemetry;
}

export interface WorkerRegistrationOptions {
  /** Defaults to a random UUID. */
  readonly id?: string;
  /** Defaults to the Runtime's. */
  readonly services?: RuntimeServices;
}

/** Controls one registration. Its functions need no `this`. */
export interface WorkerHandle {
  readonly address: WorkerAddress;
  /** Pauses or resumes routing to it. Running calls go on. */
  setAvailable(available: boolean): void;
  /** Removes it from routing and frees its id, without disposing it. True the first time. */
  unregister(): boolean;
  /** Unregisters it, waits for its running calls, and disposes it. */
  close(): Promise<void>;
}

export interface WorkerStatus {
  readonly address: WorkerAddress;
  readonly capabilities: readonly NodeType[];
  /** False when it is paused or its transport is down. Load plays no part. */
  readonly available: boolean;
  readonly active: number;
  /** `Infinity` when unlimited. */
  readonly concurrency: number;
}

const registeredNodes = nativeFunction<(id: string, type: unknown, nodes: unknown) => NodeType[]>(
  core.runtime.registeredNodes,
);
const workerConcurrency = nativeFunction<(limit: unknown) => number | undefined>(
  core.runtime.workerConcurrency,
);
const checkRecoveryPolicy = nativeFunction<(policy: unknown) => void>(
  core.runtime.checkRecoveryPolicy,
);

const UNLIMITED = Number.POSITIVE_INFINITY;

/** @internal */
export let dispatcherOf: (runtime: DittoRuntime) => Dispatcher;

/** Routes Node calls to Workers, and runs Graphs and Loops. An idle one lets the process exit. */
export class DittoRuntime implements RuntimeClient {
  readonly hostId: string;
  readonly processId: string;
  readonly services: RuntimeServices;
  /** Passes a record to `onExecutionEvent`; `undefined` without one. */
  readonly reportExecution: ExecutionReporter | undefined;
  readonly #dispatcher: Dispatcher;
  readonly #events: EventFabric;
  readonly #transports = new Map<string, InvokeTransport>();
  /** The Workers that have yet to be disposed, in order of registration. */
  readonly #handles = new Set<WorkerHandle>();
  readonly #subscriptions = new Set<() => boolean>();
  #closing: Promise<void> | undefined;

  static {
    dispatcherOf = (runtime) => runtime.#dispatcher;
  }

  constructor(options: DittoOptions = {}) {
    const { recoveryPolicy } = options;
    if (recoveryPolicy) checkRecoveryPolicy(recoveryPolicy);
    this.hostId = options.hostId ?? "local";
    this.processId = options.processId ?? uuid();
    this.services = createRuntimeServices(options);
    this.reportExecution = reporterFor(options.onExecutionEvent);
    this.#events = options.events ?? new LocalEventFabric();
    for (const transport of options.transports ?? []) {
      const { id } = transport;
      if (!id || this.#transports.has(id))
        throw new Error(`Duplicate or empty Transport ID: ${id}`);
      this.#transports.set(id, transport);
    }
    const codec = new PayloadCodec(options.artifacts, options.inlineLimitBytes);
    const telemetry = withLog(options.telemetry);
    const middleware = [
      ...(telemetry ? [telemetry.middleware] : []),
      ...(options.middleware ?? []),
    ];
    if (middleware.some((it) => typeof it !== "function"))
      throw new TypeError("middleware must be a list of functions");
    this.#dispatcher = new Dispatcher(
      new Directory(options.routing),
      this.services,
      codec,
      this.reportExecution,
      recoveryPolicy,
      middleware,
      telemetry,
      this.#events,
    );
    try {
      for (const definition of options.workers ?? []) this.register(definition);
    } catch (error) {
      // Nobody else could dispose the Workers that did register.
      this.close().catch(() => {});
      throw error;
    }
  }

  /** Adds a replica of a Worker, with resources of its own. */
  register(
    definition: WorkerDefinition,
    options: string | WorkerRegistrationOptions = {},
  ): WorkerHandle {
    const { id = uuid(), services = this.services } =
      typeof options === "string" ? { id: options } : options;
    this.#assertFree(id);
    const { type } = definition;
    const capabilities = Object.freeze(registeredNodes(id, type, definition.capabilities));
    const nodeTypes = new Set(
      definition.nodeTypes ? registeredNodes(id, type, definition.nodeTypes) : capabilities,
    );
    // `workers()` reports no limit as `Infinity`, which a hand-written definition may repeat.
    const limit = definition.concurrency === UNLIMITED ? undefined : definition.concurrency;
    const concurrency = workerConcurrency(limit ?? undefined) ?? UNLIMITED;
    const local = { executor: definition.instantiate(), services, nodeTypes };
    // `instantiate` is the host's code, and may have used the id or closed the Runtime.
    this.#assertFree(id);
    const address = Object.freeze({
      workerId: id,
      workerType: type,
      hostId: this.hostId,
      processId: this.processId,
    });
    const registration = { address, capabilities, concurrency, local, transport: undefined };
    return this.#handleFor(this.#dispatcher.directory.add(registration, Tier.InProcess));
  }

  /** Adds a Worker of another process. Nobody is contacted. */
  registerRemote(worker: RemoteWorker): WorkerHandle {
    const address = Object.freeze({ ...worker.address });
    this.#assertFree(address.workerId);
    const transport = this.#transports.get(worker.transportId);
    if (!transport) throw new Error(`Transport is not installed: ${worker.transportId}`);
    const isThisHost = address.hostId === this.hostId;
    if (isThisHost && address.processId === this.processId) {
      throw new Error("Use register for Workers in the current process");
    }
    const concurrency = workerConcurrency(worker.concurrency) ?? UNLIMITED;
    const capabilities = Object.freeze(
      registeredNodes(address.workerId, address.workerType, worker.capabilities),
    );
    const registration = { address, capabilities, concurrency, local: undefined, transport };
    return this.#handleFor(
      this.#dispatcher.directory.add(registration, isThisHost ? Tier.SameHost : Tier.Remote),
    );
  }

  /** The registered Workers, in order of registration. */
  workers(): WorkerStatus[] {
    const { directory } = this.#dispatcher;
    return directory.members().map((member) => ({
      address: member.address,
      capabilities: member.capabilities,
      available: isAvailable(member),
      active: directory.active(member),
      concurrency: member.concurrency,
    }));
  }

  invoke<N extends NodeType>(
    node: N,
    input: InputOf<N>,
    options?: InvokeOptions,
  ): Promise<OutputOf<N>> {
    const dispatcher = this.#dispatcher;
    return dispatcher.work.accept(() => dispatcher.invoke(node, input, options)) as Promise<never>;
  }

  /** The same as the function `graph`. */
  graph<I>(id?: string): ExecutionGraph<I> {
    return graph(id);
  }

  /** Runs a Graph, and gives the outputs by task id. Rejects with the first error, unwrapped. */
  run<I, O extends object>(
    graph: ExecutionGraph<I, O>,
    input: NoInfer<I>,
    options: RunOptions = {},
  ): Promise<O> {
    const dispatcher = this.#dispatcher;
    return dispatcher.work.accept(() => runGraph(dispatcher, graph, input, options)) as Promise<O>;
  }

  /** Runs a plan Loop to its return value, or a state Loop to its final state. */
  loop<I, R>(
    definition: LoopPlanDefinition<I, R> | AsyncLoopPlanDefinition<I, R>,
    input: NoInfer<I>,
    options?: LoopRunOptions,
  ): Promise<R>;
  loop<S, I, O extends object>(
    definition: LoopDefinition<S, I, O>,
    initialState: NoInfer<S>,
    options?: LoopRunOptions,
  ): Promise<S>;
  loop(definition: object, input: unknown, options: LoopRunOptions = {}): Promise<unknown> {
    return this.#dispatcher.work.accept(() =>
      runLoop(this.#dispatcher, definition, input, options),
    );
  }

  emit<T>(event: RuntimeEvent<T>): Promise<void> {
    return this.#dispatcher.work.accept(() => this.#events.emit(event));
  }

  /** Returns a function that unsubscribes. Closing the Runtime does so too. */
  subscribe(type: string, handler: EventHandler): () => boolean {
    const { work } = this.#dispatcher;
    work.assertOpen();
    const stop = this.#events.subscribe(type, (event) => work.track(() => handler(event)));
    const unsubscribe = () => this.#subscriptions.delete(unsubscribe) && stop();
    this.#subscriptions.add(unsubscribe);
    return unsubscribe;
  }

  /** Waits for running event handlers, and hands over their failures. */
  drainEvents(): Promise<readonly EventFailure[]> {
    return this.#events.drain();
  }

  /** Serves a call from another process. Transports call this. */
  receive(envelope: InvocationEnvelope): Promise<InvocationResult> {
    return this.#dispatcher.work.accept(() => this.#dispatcher.receive(envelope));
  }

  /**
   * Refuses new work, lets accepted work finish, and disposes the Workers. It cancels nothing, and
   * closes no transport, fabric or store. Awaiting it from a handler never ends.
   */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const drained = this.#dispatcher.work.drain();
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    await drained;
    const outcomes = await Promise.allSettled([...this.#handles].map((handle) => handle.close()));
    this.#dispatcher.directory.close();
    const errors = outcomes.flatMap((outcome) =>
      outcome.status === "rejected" ? [outcome.reason] : [],
    );
    if (errors.length > 0) throw new AggregateError(errors, "Worker cleanup failed");
  }

  #assertFree(id: string): void {
    this.#dispatcher.work.assertOpen();
    if (!id || this.#dispatcher.directory.get(id))
      throw new Error(`Duplicate or empty Worker ID: ${id}`);
  }

  #handleFor(member: Member): WorkerHandle {
    const { directory, report } = this.#dispatcher;
    const { address } = member;
    const reportUnavailable = () =>
      report?.({ type: "worker.unavailable", workerId: address.workerId });
    let stopListening: (() => void) | undefined;
    let closing: Promise<void> | undefined;
    const unregister = () => {
      const wasListed = directory.unlist(member);
      if (wasListed) stopListening?.();
      return wasListed;
    };
    const dispose = async () => {
      try {
        unregister();
        await directory.retire(member);
        await member.local?.executor.dispose?.();
      } finally {
        this.#handles.delete(handle);
      }
    };
    const handle: WorkerHandle = Object.freeze({
      address,
      setAvailable(available: boolean) {
        if (closing) return;
        const isLost = member.enabled && !available && directory.get(address.workerId) === member;
        directory.setEnabled(member, Boolean(available));
        if (isLost) reportUnavailable();
      },
      unregister,
      close() {
        closing ??= dispose();
        return closing;
      },
    });
    this.#handles.add(handle);
    try {
      stopListening = report && member.transport?.onUnavailable?.(reportUnavailable);
    } catch (error) {
      handle.close();
      throw error;
    }
    return handle;
  }
}

/** Creates a Runtime. Without `config`, it reads `./ditto.yaml` and the environment now. */
export function createDitto(options: DittoOptions = {}): DittoRuntime {
  return new DittoRuntime(options);
}
