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
  /** Those of `uncertain` that an agent node made, and that are safe to repeat. */
  readonly repeatable?: readonly string[];
  /** The finished tasks that a condition skipped. */
  readonly skipped?: readonly string[];
  /** The calls that wait for approval. None of them has started. */
  readonly suspended?: readonly PendingNodeCall[];
  /** The calls that were approved and announced, and have not finished. */
  readonly approved?: readonly string[];
  /** The digest of the Agent, if one of `compiled.graphs` ran by itself. */
  readonly definitionHash?: string;
}

/** A call that is about to be made. */
export interface PendingNodeCall {
  /**
   * The leaf's id, or one such as `tools[2]` for an element of a `forEach`. In a stored run, later
   * calls that wait under the same one have `pay@2`, `pay@3` and so on.
   */
  readonly id: string;
  readonly node: string;
  readonly input: unknown;
}

/** `true` makes the call, `false` fails the run, and `output` stands in for what it would give. */
export type NodeApproval = boolean | { readonly output: unknown };

/** How a run answers for a tool with `requiresApproval`, where a definition or a model picks it. */
export interface ApprovalOptions {
  /** Awaited by a run that is neither stored nor checkpointed. The others suspend. */
  readonly onApproval?: (call: PendingNodeCall) => NodeApproval | Promise<NodeApproval>;
  /** By id, the answers to the calls that the run which is resumed has suspended. */
  readonly approvals?: Readonly<Record<string, NodeApproval>>;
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

/** A Graph of an Agent has calls that wait. Resume from `checkpoint`, which has been saved, with `approvals`. */
export class GraphSuspendedError extends Error {
  override readonly name = "GraphSuspendedError";
  readonly code = "GRAPH_SUSPENDED";
  readonly checkpoint: GraphCheckpoint;
  readonly nodes: readonly PendingNodeCall[];

  constructor(checkpoint: GraphCheckpoint) {
    const nodes = checkpoint.state.suspended ?? [];
    super(`Graph suspended before: ${nodes.map(({ id }) => id).join(", ")}`);
    this.checkpoint = checkpoint;
    this.nodes = nodes;
  }
}

defineError(
  "GraphSuspendedError",
  GraphSuspendedError,
  (_message, _code, saved) => new GraphSuspendedError(saved),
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

/** By id, what became of uncertain calls: `output` if one took effect, or else `retry`. */
export type Resolutions = Readonly<
  Record<string, { readonly output: unknown } | { readonly retry: true }>
>;

const reconcile = nativeFunction<
  (
    checkpoint: GraphCheckpoint,
    resolutions: Resolutions,
    report?: ExecutionReporter,
  ) => GraphCheckpoint
>(core.checkpoint.reconcileGraph);

/** Returns a new checkpoint in which uncertain tasks have an output, or may run again. */
export function reconcileGraphCheckpoint(
  checkpoint: GraphCheckpoint,
  resolutions: Resolutions,
  onExecutionEvent?: ExecutionObserver,
): GraphCheckpoint {
  return reconcile(checkpoint, resolutions, reporterFor(onExecutionEvent));
}
