/** What a transport must offer to carry Node calls to another process. */

import type { NodeType } from "../contracts/index.js";
import { defineError } from "../errors.js";
import type { Payload } from "./artifacts.js";
import type { ExecutionScope, WorkerAddress } from "./invocation.js";

/** A Node call on its way to another process. */
export interface InvocationEnvelope {
  /** New for each attempt. */
  readonly id: string;
  readonly node: NodeType;
  /** The same for all attempts. Present when the caller has an observer or a recovery policy. */
  readonly operationId?: string;
  readonly target: WorkerAddress;
  readonly payload: Payload;
  /** The Worker whose handler made the call, if one did. */
  readonly source?: WorkerAddress;
  readonly execution?: ExecutionScope;
  /** Present when a definition or a model picked the call: what to do if its tool needs approval. */
  readonly approval?: "ask" | "granted" | "refuse";
  /** Present when the caller has `telemetry`: fields such as `traceparent`. */
  readonly traceContext?: Readonly<Record<string, string>>;
}

export interface InvocationResult {
  readonly invocationId: string;
  readonly payload: Payload;
}

/** Carries calls to another process. It reports its own failures as `TransportError`s. */
export interface InvokeTransport {
  readonly id: string;
  /** `false` takes all of its Workers out of routing. Read for every call. */
  readonly available?: boolean;
  /** Returns a function that removes the listener. */
  onUnavailable?(listener: () => void): () => void;
  invoke(
    envelope: InvocationEnvelope,
    options?: { readonly signal?: AbortSignal },
  ): Promise<InvocationResult>;
}

/** A Worker of another process, as its caller knows it. */
export interface RemoteWorker {
  readonly address: WorkerAddress;
  readonly capabilities: readonly NodeType[];
  readonly transportId: string;
  /** A limit on the caller's side. The receiver applies its own as well. */
  readonly concurrency?: number;
}

export type TransportErrorCode =
  | "CHANNEL_CLOSED"
  | "WORKER_EXITED"
  | "TIMEOUT"
  | "COMMUNICATION_ERROR"
  | "INVALID_REQUEST"
  | "REMOTE_ERROR"
  | "INVALID_RESPONSE";

/** `not_sent` promises that the attempt had no remote effect. `outcome_unknown` promises nothing. */
export type InvocationStatus = "not_sent" | "outcome_unknown";

/** A call did not get to its Worker and back. */
export class TransportError extends Error {
  override readonly name = "TransportError";
  readonly code: TransportErrorCode;
  readonly status: InvocationStatus;
  readonly invocationId: string;
  readonly workerId: string;

  constructor(
    code: TransportErrorCode,
    status: InvocationStatus,
    envelope: InvocationEnvelope,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.code = code;
    this.status = status;
    this.invocationId = envelope.id;
    this.workerId = envelope.target.workerId;
  }
}

type Detail = [status: InvocationStatus, envelope: InvocationEnvelope, options?: ErrorOptions];

defineError(
  "TransportError",
  TransportError,
  (message, code, [status, envelope, options]: Detail) => {
    return new TransportError(code as TransportErrorCode, status, envelope, message, options);
  },
);
