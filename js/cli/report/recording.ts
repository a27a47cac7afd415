/** A run as a page gets it: what the store has, and what only the addon can tell of that. */

import type { RecordedBoundary, RecordedCall, Run } from "../../backends/runs/types.js";
import { type AgentDefinition, compileAgent } from "../../index.js";
import { safeText, withSafeError } from "../../internal/index.js";
import { failureIn, remedyFor } from "../failure.js";
import { type Outline, outlineOf } from "./outline.js";

export interface Recording {
  readonly run: Omit<Run, "definition" | "metadata">;
  readonly chart: Chart;
  readonly calls: readonly JudgedCall[];
  readonly boundaries: readonly RecordedBoundary[];
}

export interface Report extends Recording {
  /** The command line that carries the run on. */
  readonly resume: string;
}

/** As much of a definition as is needed to draw it, and to find each call in the drawing. */
export interface Chart {
  readonly outline: Outline;
  /** By Graph and leaf: the ids of the calls of Graphs that lead to the leaf, and last its node's. */
  readonly paths: Readonly<Record<string, Readonly<Record<string, readonly string[]>>>>;
  /** By Graph: the ids of its nodes, in the order of the file. */
  readonly ids: Readonly<Record<string, readonly string[]>>;
}

export interface JudgedCall extends RecordedCall {
  /** The failure that its output reports. */
  readonly failure?: string | undefined;
  /** What to set, if that or its error is one of the usual ones. */
  readonly hint?: string | undefined;
}

/** Its errors are redacted, as it is made to be passed on. */
export function recordingOf(
  { definition, metadata: _, ...run }: Run,
  journal: readonly RecordedCall[],
  boundaries: readonly RecordedBoundary[],
): Recording {
  const calls = journal.map((call) => judged(withSafeError(call)));
  return { run: withSafeError(run), chart: chartOf(definition), calls, boundaries };
}

export function chartOf(definition: AgentDefinition): Chart {
  const paths = mapValues(compileAgent(definition).sourceMap, (leaves) =>
    mapValues(leaves, (source) => source.invocationPath),
  );
  const ids = mapValues(definition.graphs, ({ nodes }) => nodes.map(({ id }) => id));
  return { outline: outlineOf(definition), paths, ids };
}

export function judged(call: RecordedCall): JudgedCall {
  const failure = failureIn(call.output);
  const message = failure ?? call.error?.message;
  return { ...call, failure: failure && safeText(failure), hint: message && remedyFor(message) };
}

const mapValues = <From, To>(all: Readonly<Record<string, From>>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(all).map(([key, value]) => [key, change(value)]));
