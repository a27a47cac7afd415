/** What a client is told about a run. */

import { idempotencyKey, type PendingNodeCall } from "@codesoul-co/ditto";
import type { Payloads } from "./payloads.js";
import { type Progress, repeatableIn, suspendedIn, uncertainIn } from "./progress.js";
import { isWaiting, type Position } from "./protocol.js";

export type RunStatus = RunningStatus | WaitingStatus | EndedStatus;

export interface RunningStatus {
  readonly phase: "running";
  /** Graphs finished so far. */
  readonly iteration: number;
  /** Absent until a worker has begun the run. */
  readonly step?: string;
  /** Why the last attempt to advance it failed, while Temporal tries again. */
  readonly problem?: string;
}

export type WaitingStatus = {
  /** Names this wait, for `answer`. */
  readonly turn: number;
  readonly iteration: number;
  readonly step: string;
  readonly state: Readonly<Record<string, unknown>>;
  /** The latest Graph's output, or `null` before the first. */
  readonly result: unknown;
  /** Why no worker has taken an answer that was given, while Temporal tries again. */
  readonly problem?: string;
} & (
  | { readonly phase: "paused" }
  | { readonly phase: "suspended"; readonly nodes: readonly PendingNodeCall[] }
  | { readonly phase: "uncertain"; readonly nodes: readonly UncertainCall[] }
);

/** `result()` tells more. A run that an operator terminated, or that timed out, has `failed`. */
export interface EndedStatus {
  readonly phase: "completed" | "cancelled" | "failed";
}

/** A call that may or may not have had its effect. */
export interface UncertainCall {
  readonly id: string;
  readonly node: string;
  /** What `idempotencyKey(context)` gave the handler. */
  readonly idempotencyKey: string;
  /** For a tool of an agent node: what it was asked. */
  readonly input?: unknown;
  /** For a tool of an agent node that timed out or lost its Worker: that error's message. */
  readonly error?: string;
}

export async function statusAt(
  position: Position | undefined,
  problem: string | null | undefined,
  payloads: Payloads,
): Promise<RunningStatus | WaitingStatus> {
  if (!position || !isWaiting(position.phase)) {
    return {
      phase: "running",
      iteration: position?.iteration ?? 0,
      ...(position && { step: position.step }),
      ...(problem && { problem }),
    };
  }
  const { phase, turn, iteration, step } = position;
  const progress = await payloads.unpack<Progress>(position.data);
  const { state, result } = progress.checkpoint.state;
  const wait = {
    turn,
    iteration,
    step,
    state: { ...state, ...progress.update },
    result,
    ...(problem && { problem }),
  };
  if (phase === "paused") return { phase, ...wait };
  if (phase === "suspended") return { phase, ...wait, nodes: suspendedIn(progress.checkpoint) };
  return { phase, ...wait, nodes: uncertainCalls(progress) };
}

function uncertainCalls({ checkpoint, calls }: Progress): UncertainCall[] {
  const graph = checkpoint.state.graphCheckpoint;
  const graphId = graph?.scope.slice("graph:".length) as string;
  const runId = graph?.state.runId as string;
  const open = new Set(uncertainIn(checkpoint));
  for (const id of repeatableIn(checkpoint)) open.delete(id);
  return calls
    .filter(({ id }) => open.has(id))
    .map((call) => ({
      ...call,
      idempotencyKey: idempotencyKey({ execution: { graphId, runId, nodeId: call.id } }),
    }));
}
