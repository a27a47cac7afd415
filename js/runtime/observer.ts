/** Execution events, and the policy for failing over to another Worker. */

import type { NodeType } from "../contracts/index.js";
import type { Usage } from "../worker/infer/types.js";
import type { ExecutionScope } from "./invocation.js";
import type { InvocationStatus, TransportError, TransportErrorCode } from "./transport.js";

/** One logical call, however many attempts it takes. */
export interface ExecutionOperation {
  readonly operationId: string;
  readonly node: NodeType;
  readonly execution?: ExecutionScope;
}

/** One try at an operation, on one Worker. */
export interface ExecutionAttempt extends ExecutionOperation {
  readonly attemptId: string;
  readonly workerId: string;
  /** Counts from 1. */
  readonly attempt: number;
}

interface FailedAttempt extends ExecutionAttempt {
  /** Only when the transport failed, as is `status`. */
  readonly code?: TransportErrorCode;
  readonly status?: InvocationStatus;
}

interface CheckpointRecord {
  readonly scope: string;
  readonly digest: string;
  readonly runId?: string;
  readonly executionId?: string;
}

type ExecutionRecord =
  | (ExecutionOperation & { readonly type: "operation.dispatched" })
  | (ExecutionAttempt & { readonly type: "attempt.started" })
  | (ExecutionAttempt & { readonly type: "attempt.succeeded"; readonly usage?: Usage })
  | (FailedAttempt & { readonly type: "attempt.failed" })
  | (FailedAttempt & {
      readonly type: "recovery.decided";
      readonly decision: "retry" | "stop";
      readonly nextWorkerId?: string;
    })
  | (ExecutionAttempt & { readonly type: "operation.committed" })
  | { readonly type: "worker.unavailable"; readonly workerId: string }
  | (CheckpointRecord & {
      readonly type: "checkpoint.saved" | "checkpoint.restored";
      /** Only for a Graph's checkpoint, as is `uncertain`. */
      readonly confirmed?: readonly string[];
      readonly uncertain?: readonly string[];
    })
  | (CheckpointRecord & {
      readonly type: "checkpoint.reconciled";
      readonly confirmed: readonly string[];
      readonly retry: readonly string[];
    });

/** What `onExecutionEvent` is told. Narrow it by `type`. */
export type ExecutionEvent = ExecutionRecord & { readonly timestamp: number };

/** Called synchronously and never awaited. Its failures are ignored. */
export type ExecutionObserver = (event: ExecutionEvent) => void | Promise<void>;

/** Stamps a record with the time, and passes it to the observer. */
export type ExecutionReporter = (record: ExecutionRecord) => void;

/** When a call whose transport failed is tried on another Worker. */
export interface RecoveryPolicy {
  /** The first attempt included. */
  readonly maxAttempts: number;
  /** Without it, only an attempt that was `not_sent` is repeated. */
  readonly shouldRetry?: (
    failure: ExecutionAttempt & {
      readonly error: TransportError;
      readonly input: unknown;
      readonly signal?: AbortSignal;
    },
  ) => boolean | Promise<boolean>;
}

/** @internal */
export function reporterFor(
  observer: ExecutionObserver | undefined,
): ExecutionReporter | undefined {
  if (!observer) return undefined;
  const notify = async (record: ExecutionRecord) => {
    const copies = "execution" in record &&
      record.execution && { execution: { ...record.execution } };
    await observer({ ...record, ...copies, timestamp: Date.now() });
  };
  return (record) => void notify(record).catch(() => {});
}
