/** The vocabulary of one Node call. */

import type { WorkerType } from "../worker/node/define.js";

/** Identifies one replica, wherever it runs. */
export interface WorkerAddress {
  readonly workerId: string;
  readonly workerType: WorkerType;
  readonly hostId: string;
  readonly processId: string;
}

/** The Graph task on whose behalf a call runs. */
export interface ExecutionScope {
  readonly graphId: string;
  readonly runId: string;
  readonly nodeId: string;
  /** Shared by all Graphs of one Loop or Agent run. */
  readonly executionId?: string;
  /** The `user` of the Agent's run, if it names one. No model or input can change it. */
  readonly user?: string;
}

export interface InvokeOptions {
  /** Pins the call to one replica. There is no fallback to another. */
  readonly workerId?: string;
  readonly signal?: AbortSignal;
}
