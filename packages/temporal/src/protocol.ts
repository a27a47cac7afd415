/**
 * What the client, the workflow and the activity say to each other. Temporal stores all of it in
 * the histories of open runs, so names and fields may be added but never changed.
 *
 * The workflow sandbox loads this module, which may therefore import only types.
 */

import type { Payload, Reference } from "@codesoul-co/ditto";

export const WORKFLOW = "dittoAgent";
export const POSITION_QUERY = "position";
export const ANSWER_UPDATE = "answer";

/** The user travels within the input, which the workflow of every release hands on as it is. */
export type Input = Payload & { readonly user?: string | undefined };

/** The argument of the workflow. */
export interface Run {
  readonly input: Input;
  readonly heartbeatTimeoutMs: number;
  /** Present when the workflow has continued as new. */
  readonly position?: Position | undefined;
}

/** The argument of the activity. */
export interface Request {
  readonly input: Input;
  /** Absent at the start. */
  readonly from?: Position | undefined;
  readonly answer?: Payload | undefined;
}

export interface Activities {
  dittoAdvance(request: Request): Promise<Position | Failed>;
}

/**
 * | Phase       | The run                                                          |
 * | ----------- | ---------------------------------------------------------------- |
 * | `announced` | is about to make calls, which one activity attempt may start     |
 * | `saved`     | goes on from a checkpoint, whose uncertain calls may have run    |
 * | `paused`, `suspended`, `uncertain` | waits for an answer                       |
 * | `completed` | has its result                                                   |
 */
export type Phase = "announced" | "saved" | WaitingPhase | "completed";
export type WaitingPhase = "paused" | "suspended" | "uncertain";

/** Where a run stands. Only `phase` and `turn` mean something to the workflow. */
export interface Position {
  readonly phase: Phase;
  /** Counts the positions of the run, from 1. */
  readonly turn: number;
  readonly iteration: number;
  readonly step: string;
  /** The digest of the definition and the version with which the run began. */
  readonly definition: string;
  /** The result of a completed run, and otherwise its `Progress`. */
  readonly data: Payload;
  /** The artifact of the position before. It is garbage once this one is in the history. */
  readonly obsolete?: Reference | undefined;
}

/** The Agent's run rejected. */
export interface Failed {
  readonly phase: "failed";
  readonly name: string;
  readonly message: string;
  readonly details: object;
}

export function isWaiting(phase: string | undefined): phase is WaitingPhase {
  return phase === "paused" || phase === "suspended" || phase === "uncertain";
}
