/** Checkpoints of Graphs and Loops. The host's `save` stores them. */

import { core, nativeFunction } from "../bridge/index.js";
import { defineError } from "../errors.js";
import { type ExecutionObserver, type ExecutionReporter, reporterFor } from "./observer.js";

/** Plain JSON. The digest detects damage; it is not a signature. */
export interface StateCheckpoint<T> {
  readonly format: 1;
  readonly scope: string;
  readonly version: string;
  readonly state: T;
  readonly digest: string;
}

export interface GraphCheckpointState {
  readonly runId?: string;
  readonly executionId?: string;
  readonly graphHash: string;
  readonly inputHash: string;
  /** The tasks that finished. */
  readonly outputs: Readonly<Record<string, unknown>>;
  /** The tasks that were about to start, and may or may not have had their effect. */
  readonly uncertain: readonly string[];
  /** The finished tasks that a condition skipped. */
  readonly skipped?: readonly string[];
  /** The calls that an Agent's `beforeNode` held back. None of them has started. */
  readonly suspended?: readonly PendingNodeCall[];
}

/** A call that is about to be made. */
export interface PendingNodeCall {
  /** The leaf's id, or one such as `tools[2]` for an element of a `forEach`. */
  readonly id: string;
  readonly node: string;
  readonly input: unknown;
}

/** All that a Graph's run needs to resume, but for its input. */
export type GraphCheckpoint = StateCheckpoint<GraphCheckpointState>;

export interface GraphCheckpointOptions {
  /** Your name for what the hashes cannot see: settings, captured variables, outside data. */
  readonly version: string;
  readonly resume?: GraphCheckpoint;
  /** Awaited, and never called while a task runs. */
  readonly save: (checkpoint: GraphCheckpoint) => void | Promise<void>;
}

export interface LoopCheckpointState {
  /** Iterations finished so far. */
  readonly iteration: number;
  readonly state: unknown;
  readonly completed: boolean;
}

export interface LoopCheckpointOptions {
  readonly id: string;
  readonly version: string;
  readonly resume?: StateCheckpoint<LoopCheckpointState>;
  /** Awaited after each iteration. */
  readonly save: (checkpoint: StateCheckpoint<LoopCheckpointState>) => void | Promise<void>;
}

/** The checkpoint has tasks whose outcome is unknown: see `reconcileGraphCheckpoint`. */
export class UncertainGraphCheckpointError extends Error {
  override readonly name = "UncertainGraphCheckpointError";
  readonly code = "UNCERTAIN_GRAPH_OPERATIONS";
  readonly checkpoint: GraphCheckpoint;

  constructor(checkpoint: GraphCheckpoint) {
    super(`Graph checkpoint has uncertain operations: ${checkpoint.state.uncertain.join(", ")}`);
    this.checkpoint = checkpoint;
  }
}

defineError(
  "UncertainGraphCheckpointError",
  UncertainGraphCheckpointError,
  (_message, _code, checkpoint) => {
    return new UncertainGraphCheckpointError(checkpoint);
  },
);

const digest = nativeFunction<typeof stateDigest>(core.checkpoint.digest);
const seal = nativeFunction<typeof checkpointState>(core.checkpoint.seal);
const open = nativeFunction<typeof restoreState>(core.checkpoint.open);

/** The SHA-256 of a value's canonical JSON, in hex. Throws for what JSON cannot hold. */
export function stateDigest(value: unknown): string {
  return digest(value);
}

/** Seals a JSON copy of `state`. */
export function checkpointState<T>(scope: string, version: string, state: T): StateCheckpoint<T> {
  return seal(scope, version, state);
}

/** Verifies a checkpoint's scope, version and digest, and returns a copy of its state. */
export function restoreState<T>(checkpoint: StateCheckpoint<T>, scope: string, version: string): T {
  return open(checkpoint, scope, version);
}

type Resolutions = Readonly<
  Record<string, { readonly output: unknown } | { readonly retry: true }>
>;

const reconcile = nativeFunction<
  (
    checkpoint: GraphCheckpoint,
    resolutions: Resolutions,
    report?: ExecutionReporter,
  ) => GraphCheckpoint
>(core.checkpoint.reconcile);

/** Returns a new checkpoint in which uncertain tasks have an output, or may run again. */
export function reconcileGraphCheckpoint(
  checkpoint: GraphCheckpoint,
  resolutions: Resolutions,
  onExecutionEvent?: ExecutionObserver,
): GraphCheckpoint {
  return reconcile(checkpoint, resolutions, reporterFor(onExecutionEvent));
}
