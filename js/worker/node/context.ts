import type { InputOf, NodeType, OutputOf } from "../../contracts/index.js";
import type { ArtifactStore } from "../../runtime/artifacts.js";
import type { RuntimeEvent } from "../../runtime/events.js";
import type { ExecutionGraph } from "../../runtime/graph.js";
import type { ExecutionScope, InvokeOptions, WorkerAddress } from "../../runtime/invocation.js";
import type { RuntimeServices } from "../../runtime/services.js";
import type { Telemetry } from "../../runtime/telemetry.js";
import type { ModelDelta } from "../infer/providers/types.js";

/** What a Runtime and a handler's context have in common. */
export interface RuntimeClient {
  /** Routes one call to a Worker that exposes `node`. Rejects at once if none is free. */
  invoke<N extends NodeType>(
    node: N,
    input: InputOf<N>,
    options?: InvokeOptions,
  ): Promise<OutputOf<N>>;
  /** Publishes an event, without waiting for its handlers. */
  emit<T>(event: RuntimeEvent<T>): Promise<void>;
}

/** A handler's second argument: a fresh plain object, whose functions need no `this`. */
export interface WorkerContext<R = undefined, C = undefined> extends RuntimeClient {
  /** This replica's resources. */
  readonly resources: R;
  /** The definition's config, shared by its replicas. */
  readonly config: C;
  readonly services: RuntimeServices;
  readonly artifacts: ArtifactStore | undefined;
  readonly worker: WorkerAddress;
  /** The Graph task on whose behalf this call runs, if any. */
  readonly execution: ExecutionScope | undefined;
  readonly signal?: AbortSignal;
  /** Present when the Runtime has an observer or a recovery policy. */
  readonly invocation?: { readonly operationId: string; readonly attemptId: string };
  /** Present when the Runtime is traced. */
  readonly telemetry?: Telemetry;
  /** Present in a streamed run. Awaiting it keeps the producer to the consumer's pace. */
  readonly onDelta?: (delta: ModelDelta) => Promise<void> | undefined;
  /** Runs a Graph wholly on this replica, unexposed Nodes included, taking no slot. */
  run<I, O extends object>(graph: ExecutionGraph<I, O>, input: NoInfer<I>): Promise<O>;
}
