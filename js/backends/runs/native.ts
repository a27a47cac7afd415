/** What `src/binding/exports/runs.rs` offers. */

import { core, nativeObject } from "../../bridge/index.js";
import type { AgentDefinition } from "../../runtime/agent/definition.js";
import type {
  AgentBoundaryDecision,
  AgentCheckpoint,
  AgentCheckpointOptions,
} from "../../runtime/agent/options.js";
import type { NodeEvent, NodePlace } from "../../runtime/node-events.js";
import type { NewRunOptions, Replay, ResumeOptions, Run, RunStore } from "./types.js";

export interface Recordings {
  /** Claims the run, unless it has completed. */
  begin(
    id: string,
    definition: AgentDefinition,
    options: ResumeOptions,
  ): Promise<
    | { number: number; input: unknown; stateCheckpoint: Omit<AgentCheckpointOptions, "save"> }
    | { result: unknown }
  >;
  note(number: number, event: NodeEvent): Promise<void>;
  noteUpdate(number: number, update: unknown): void;
  save(number: number, checkpoint: AgentCheckpoint): Promise<void>;
  end(
    number: number,
    outcome: { result: unknown } | { error: unknown; isAborted: boolean },
  ): Promise<void>;
}

export interface Replays {
  begin(id: string): Promise<{
    number: number;
    definition: AgentDefinition;
    input: unknown;
    /** By boundary. */
    updates?: Record<number, AgentBoundaryDecision["update"]>;
  }>;
  /** Gives `undefined` if the replay cannot go past this call. */
  answer(number: number, place: NodePlace & { iteration: number }, input: unknown): unknown;
  end(number: number, outcome: { result?: unknown; error?: unknown }): Replay;
}

interface NativeRuns
  extends Pick<RunStore, "fork" | "list" | "get" | "calls" | "boundaries" | "prune" | "close"> {
  create(definition: AgentDefinition, input: unknown, options?: NewRunOptions): Promise<Run>;
  readonly recordings: Recordings;
  readonly replays: Replays;
}

/** Native I/O finds its way back to the host through any object, which is all that `anchor` is. */
export const openRuns = nativeObject<[path: string, anchor: object], NativeRuns>(core.runs.open);
