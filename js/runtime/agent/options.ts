/** What a run of an Agent takes: hooks and durable checkpoints. */

import type { JsonValue } from "../../contracts/index.js";
import type { GraphCheckpoint, PendingNodeCall, StateCheckpoint } from "../checkpoint.js";
import type { LoopRunOptions } from "../loop.js";

export interface AgentRunOptions extends Omit<LoopRunOptions, "checkpoint" | "stateCheckpoint"> {
  readonly stateCheckpoint?: AgentCheckpointOptions;
  /** Whose threads the agent nodes use. Tools find it in `context.execution.user`. */
  readonly user?: string;
  /** Awaited before each call, and may hold it back. Needs a `stateCheckpoint` or a store. */
  readonly beforeNode?: (
    call: PendingNodeCall,
  ) => NodeDecision | undefined | Promise<NodeDecision | undefined>;
  /** Awaited after each Graph, before the transition is chosen. */
  readonly onBoundary?: (
    boundary: AgentBoundary,
    // biome-ignore lint/suspicious/noConfusingVoidType: a hook that only looks returns nothing.
  ) => void | AgentBoundaryDecision | Promise<void | AgentBoundaryDecision>;
}

export interface NodeDecision {
  /** Saves, and rejects the run with `AgentSuspendedError`. */
  readonly suspend?: boolean;
}

export interface AgentCheckpointOptions {
  /** Names this run. It is also its `executionId`. */
  readonly id: string;
  /** Your name for what the definition does not show, such as the Workers' code. */
  readonly version: string;
  /** The last checkpoint saved. Pass the same input as before. */
  readonly resume?: AgentCheckpoint;
  /** Awaited, and never called while a Node of this run is running. */
  readonly save: (checkpoint: AgentCheckpoint) => void | Promise<void>;
}

/** All that a run needs to resume, but for its input. */
export type AgentCheckpoint = StateCheckpoint<AgentCheckpointState>;

export interface AgentCheckpointState {
  readonly definitionHash: string;
  readonly inputHash: string;
  readonly user?: string;
  /** Graphs finished so far. */
  readonly iteration: number;
  readonly step: string;
  readonly state: Readonly<Record<string, unknown>>;
  /** The latest Graph's output, or `null` before the first. */
  readonly result: unknown;
  readonly phase: "ready" | "running" | "boundary" | "completed";
  /** Only when `completed`. */
  readonly termination?: string;
  /** Only when `running`. */
  readonly graphCheckpoint?: GraphCheckpoint;
}

/** The point after a Graph. Everything in it is frozen. */
export interface AgentBoundary {
  /** The same when a resume comes to this boundary again. */
  readonly id: string;
  /** Graphs finished so far. */
  readonly iteration: number;
  readonly step: string;
  readonly state: Readonly<Record<string, JsonValue>>;
  readonly result: JsonValue;
}

export interface AgentBoundaryDecision {
  /** New values for keys of the state. */
  readonly update?: Readonly<Record<string, JsonValue>>;
  /** Saves, and rejects the run with `AgentPausedError`. Needs a `stateCheckpoint`. */
  readonly pause?: boolean;
}
