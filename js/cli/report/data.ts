/** What the command puts into a page, and the page's script reads. */

import type { RecordedBoundary, RecordedCall, Run } from "../../backends/runs/types.js";
import type { Outline } from "./outline.js";

export interface Report {
  readonly run: Omit<Run, "definition" | "metadata">;
  /** The command line that carries the run on. */
  readonly resume: string;
  readonly outline: Outline;
  /** The journal, then the calls that wait for a decision without having started. */
  readonly calls: readonly Call[];
  readonly boundaries: readonly RecordedBoundary[];
}

export interface Call extends Omit<RecordedCall, "status"> {
  readonly status: Status;
  /** The box of the drawing, in the Graph `graphId`: `nodeId` without its round, element and step. */
  readonly path: string;
  /** Of a call within a sub-agent's Graph: the boxes of the tools that led there. */
  readonly callers: readonly Spot[];
  /** In a local loop: which turn of its node this is within the iteration, from 1. */
  readonly round: number | undefined;
  /** The step of the Loop, where the run tells which it was. */
  readonly step: string | undefined;
}

/** Where a box is. */
export type Spot = Pick<Call, "graphId" | "path">;

/** How the id of a call of a `forEach` ends. */
export const ELEMENT = /\[\d+\]$/;

/** Most pressing first. A node with several calls shows the first that applies. */
export const STATUSES = [
  "uncertain",
  "waiting",
  "failed",
  "interrupted",
  "running",
  "errored",
  "succeeded",
  "answered",
  "skipped",
] as const;

export type Status = (typeof STATUSES)[number];
