/** The run store's interface. Times are milliseconds since the epoch, and all values are JSON. */

import type { AgentDefinition } from "../../runtime/agent/definition.js";
import type { ConfiguredAgent } from "../../runtime/agent/index.js";
import type { AgentRunOptions } from "../../runtime/agent/options.js";
import type { AgentEvent } from "../../runtime/agent/stream.js";
import type { PendingNodeCall, Resolutions } from "../../runtime/checkpoint.js";
import type { NodePlace } from "../../runtime/node-events.js";
import type { ModelDelta } from "../../worker/infer/providers/types.js";
import type { Usage } from "../../worker/infer/types.js";

/** Durable runs of Agents in one SQLite file, which any number of processes may have open. */
export interface RunStore {
  /** `create`, then `resume`. */
  run(agent: RunAgent, input: unknown, options?: NewRunOptions & ResumeOptions): Promise<unknown>;
  /** Stores a `pending` run with its definition and input. Nothing is called yet. */
  create(agent: Pick<RunAgent, "compiled">, input: unknown, options?: NewRunOptions): Promise<Run>;
  /**
   * Advances a run as far as it can go, and settles as `agent.run` does. Calls that wait hold up
   * only what depends on them. It then rejects with `UncertainGraphCheckpointError` if any is
   * uncertain, or else with `AgentSuspendedError`. A completed run just gives its result.
   */
  resume(agent: RunAgent, id: string, options?: ResumeOptions): Promise<unknown>;
  /** `resume` as a stream, like `agent.stream`. Leaving the loop leaves the run `interrupted`. */
  stream(
    agent: RunAgent,
    id: string,
    options?: ResumeOptions,
  ): AsyncGenerator<AgentEvent, void, undefined>;
  /**
   * Ends a run for good, unless it has completed. Whoever advances it starts no further call, and
   * it is `running` until those in progress have ended.
   */
  cancel(id: string): Promise<Run>;
  /** Makes a `paused` copy of a run as it was at a boundary. `resume` carries the copy on. */
  fork(id: string, options?: ForkOptions): Promise<Run>;
  /** Runs a definition against the journal, with no Worker. Nothing is called or stored. */
  replay(id: string, options?: ReplayOptions): Promise<Replay>;
  /** Newest first. */
  list(options?: ListRunsOptions): Promise<RunSummary[]>;
  get(id: string): Promise<Run>;
  /** The journal, in the order in which the calls started. */
  calls(id: string): Promise<RecordedCall[]>;
  /** A page of `calls`. */
  readCalls(id: string, page?: PageOptions): Promise<{ calls: RecordedCall[]; next?: number }>;
  /** The points at which the run can be forked, in order. */
  boundaries(id: string): Promise<RecordedBoundary[]>;
  /** A page of `boundaries`. */
  readBoundaries(
    id: string,
    page?: PageOptions,
  ): Promise<{ boundaries: RecordedBoundary[]; next?: number }>;
  /** The journal as events. `from` is the `seq` of the first. */
  readEvents(id: string, page?: PageOptions): Promise<EventPage>;
  /**
   * Deletes the runs that meet every condition given, and gives their ids. Unless `ids` or `status`
   * name others, those are `completed` runs. A `running` one is never deleted.
   */
  prune(options: PruneOptions): Promise<string[]>;
  /** Waits for earlier calls, runs included. An idle store does not keep the process alive. */
  close(): Promise<void>;
}

/** What `createAgent` gives, or a compiled Agent with a Runtime of your own. */
export type RunAgent = Pick<ConfiguredAgent, "compiled" | "runtime">;

/** The `code` of an error named `RunStoreError`. */
export type RunStoreErrorCode =
  | "RUN_NOT_FOUND"
  | "RUN_EXISTS"
  /** Another process, or another call in this one, is advancing the run. */
  | "RUN_BUSY"
  | "RUN_CANCELLED"
  | "DEFINITION_CHANGED"
  /** An answer came for a call that had been decided. Nothing was changed. */
  | "ALREADY_DECIDED"
  | "BOUNDARY_NOT_FOUND"
  | "INVALID_INPUT";

export interface NewRunOptions extends Pick<AgentRunOptions, "user"> {
  /** Random by default. It is also the run's `executionId`. */
  readonly id?: string;
  /** Any JSON to keep with the run, such as how it was started. A fork inherits it. */
  readonly metadata?: unknown;
}

export interface ResumeOptions
  extends Pick<
    AgentRunOptions,
    "signal" | "concurrency" | "onGraph" | "onBoundary" | "beforeNode" | "approvals"
  > {
  /** By id, what became of the `uncertain` calls: `output` if one took effect, or else `retry`. */
  readonly resolutions?: Resolutions;
  /** Lets the run go on under the Agent's definition, if that still makes the recorded calls. */
  readonly allowChangedDefinition?: boolean;
  /** Like `signal`, but lets the calls in progress end, so that none of them becomes uncertain. */
  readonly drainSignal?: AbortSignal;
  /** Called once the run and the decisions are stored, before any call. */
  readonly onBegin?: () => void;
  /** Told of each entry of the journal once it is stored. If it throws, the run is interrupted. */
  readonly onEvent?: (event: RunEvent) => void;
  /** Told of what models write, which is not stored, between a call's start and its end. */
  readonly onDelta?: (delta: NodePlace & ModelDelta) => void;
}

export interface PageOptions {
  /** The `next` of the page before. The last page has none. */
  readonly from?: number | undefined;
  /** At most this many. The default is all. */
  readonly limit?: number;
}

export interface ForkOptions extends Omit<NewRunOptions, "user"> {
  /** The boundary, as the number of Graphs finished. The default is the last. */
  readonly iteration?: number;
  /** New values for keys of the state. */
  readonly update?: Readonly<Record<string, unknown>>;
}

export interface ListRunsOptions {
  /** Only this user's runs, or with `null` only those that name none. */
  readonly user?: string | null;
  /** Only runs whose id begins with this. */
  readonly prefix?: string;
  readonly status?: RunStatus;
  /** Only runs that were cancelled and are still `running`. */
  readonly cancelRequested?: true;
  readonly limit?: number;
  /** The id of the last run of the page before. */
  readonly after?: string;
}

/** At least one condition is required. */
export interface PruneOptions {
  readonly ids?: readonly string[];
  readonly status?: RunStatus;
  /** Last changed before this time. */
  readonly before?: number;
  /** Not among this many newest of the runs that meet the other conditions. */
  readonly keep?: number;
}

/** Every run can be resumed unless it is `running` or `cancelled`. */
export type RunStatus =
  | "pending"
  /** A live process is advancing it. */
  | "running"
  /** It was aborted, or its process died. */
  | "interrupted"
  /** At a boundary. */
  | "paused"
  /** It waits for `approvals`. */
  | "suspended"
  | "failed"
  | "completed"
  | "cancelled";

export interface RunSummary {
  readonly id: string;
  /** The `id` of its definition. */
  readonly agentId: string;
  readonly status: RunStatus;
  readonly createdAt: number;
  readonly updatedAt: number;
  /** Graphs finished so far. */
  readonly iteration: number;
  /** Entries of the journal, skipped Nodes aside. */
  readonly callCount: number;
  /** The sum over the journal. */
  readonly usage: Usage;
  /** By `workers.infer.prices`. It is absent unless that of every model call is known. */
  readonly cost?: number;
  /** Only while it is still `running`. */
  readonly cancelRequested?: true;
  readonly user?: string;
  readonly metadata?: unknown;
  readonly forkedFrom?: { readonly id: string; readonly iteration: number };
  /** Only when `failed`. */
  readonly error?: RecordedError;
}

export interface Run extends RunSummary {
  readonly definition: AgentDefinition;
  readonly input: unknown;
  /** Only when `completed`. */
  readonly result?: unknown;
  /** The calls that wait for `approvals`. */
  readonly suspended: readonly PendingNodeCall[];
  /** The calls that wait for `resolutions`: they failed or were cut off, and are not `idempotent`. */
  readonly uncertain: readonly PendingNodeCall[];
  /** The ids of the calls that waited and have their answer, if there are any. */
  readonly decided?: readonly string[];
}

export interface RecordedError {
  readonly name: string;
  readonly message: string;
  readonly code?: string;
}

/** One attempt at a Node, or at an element of a `forEach`. */
export interface RecordedCall {
  /** Graphs finished before this call's, so it counts from 0. */
  readonly iteration: number;
  readonly graphId: string;
  /** The leaf's id, or one such as `tools[2]`. */
  readonly nodeId: string;
  readonly node: string;
  /** Counts from 1, and anew after a resume. It is 0 where no Worker was called. */
  readonly attempt: number;
  /**
   * `started` is still running, or was cut off if the run is not `running`. `answered` got its
   * output from `approvals` or `resolutions`.
   */
  readonly status: "started" | "finished" | "failed" | "skipped" | "answered";
  readonly startedAt: number;
  /** Absent while `started`. Both times have fractions. */
  readonly endedAt?: number;
  readonly input?: unknown;
  /** A failed call has one if that missed its `require`. */
  readonly output?: unknown;
  readonly error?: RecordedError;
  readonly usage?: Usage;
  readonly cost?: number;
}

/** The point after a Graph and its `assign`. */
export interface RecordedBoundary {
  /** Graphs finished so far, so it counts from 1. */
  readonly iteration: number;
  readonly step: string;
  readonly state: Readonly<Record<string, unknown>>;
  readonly result: unknown;
  /** What `onBoundary` or `fork` then changed in the state. */
  readonly update?: Readonly<Record<string, unknown>>;
}

export interface EventPage {
  readonly events: RunEvent[];
  readonly next?: number;
  /** How many events the run had in all, and its status then. */
  readonly count: number;
  readonly status: RunStatus;
}

/** An entry of a journal. `seq` counts from 0, without gaps. */
export type RunEvent = { readonly seq: number } & (
  | (Pick<RecordedCall, "iteration" | "graphId" | "nodeId" | "node"> & CallEvent)
  | ({ readonly type: "boundary" } & Pick<RecordedBoundary, "iteration" | "step">)
  /** The run has left a boundary or was forked there, or goes on under another definition. */
  | { readonly type: "updated" | "redefined" }
);

type CallOutcome = { readonly at: number } & Pick<RecordedCall, "output" | "usage" | "cost">;

type CallEvent =
  /** An INFER Node's `input`, which repeats its whole conversation, is only in `calls`. */
  | ({ readonly type: "node.started"; readonly at: number } & Pick<
      RecordedCall,
      "attempt" | "input"
    >)
  | ({ readonly type: "node.finished" } & CallOutcome)
  /** It has no start if its input could not be made. */
  | ({ readonly type: "node.failed"; readonly error: RecordedError } & CallOutcome)
  | { readonly type: "node.skipped"; readonly at: number }
  | { readonly type: "node.suspended"; readonly input: unknown }
  | {
      readonly type: "node.decided";
      readonly at: number;
      /** The id under which the call waited. */
      readonly id: string;
      /** With `output`, that is the call's result, and no Worker is called. */
      readonly decision: "approve" | "retry" | "output";
      readonly input: unknown;
      readonly output?: unknown;
    };

export interface ReplayOptions {
  /** The parsed `agent.json` to try. The default is the recorded one. */
  readonly definition?: unknown;
}

export interface Replay {
  /** Whether there is no `difference`. An unfinished run is compared as far as it got. */
  readonly matches: boolean;
  /** How many calls the journal answered. */
  readonly callCount: number;
  /** Present if the replay ran to the end. */
  readonly result?: unknown;
  readonly difference?: ReplayDifference;
}

export type ReplayDifferenceKind =
  | "input"
  /** A leaf calls another type of Node. */
  | "node"
  /** A call that the recording does not have. */
  | "added"
  /** A recorded call that was not made. */
  | "removed"
  /** The same calls led to another result. */
  | "result"
  /** The definition failed where the recording did not. */
  | "error";

/** The first point at which a replay left the recording. */
export interface ReplayDifference {
  readonly kind: ReplayDifferenceKind;
  /** These four are absent for `result` and `error`. */
  readonly iteration?: number;
  readonly graphId?: string;
  readonly nodeId?: string;
  readonly node?: string;
  readonly changes: readonly ReplayChange[];
  /** A headline, then for each change its path, `- recorded` and `+ replayed`, cut to fit a screen. */
  readonly message: string;
}

/** A side that has no value there is absent. */
export interface ReplayChange {
  /** A JSON Pointer into the input or the result. */
  readonly path: string;
  readonly recorded?: unknown;
  readonly replayed?: unknown;
}
