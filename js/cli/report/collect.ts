/** From what the store has of a run to what its page shows. */

import type { RecordedBoundary, RecordedCall, Run } from "../../backends/runs/types.js";
import { type AgentLoop, compileAgent } from "../../index.js";
import { failureIn } from "../failure.js";
import { type Call, ELEMENT, type Report, type Status } from "./data.js";
import { outlineOf } from "./outline.js";

export function collect(
  { definition, metadata: _, ...run }: Run,
  journal: readonly RecordedCall[],
  boundaries: readonly RecordedBoundary[],
): Omit<Report, "resume"> {
  const { sourceMap } = compileAgent(definition);
  const sourceOf = (graphId: string, nodeId: string) => sourceMap[graphId]?.[leafOf(nodeId)];

  const begun = journal.find((call) => call.iteration === boundaries.length);
  const fits = (graphId: string) =>
    begun
      ? graphId === begun.graphId
      : run.suspended.every(({ id }) => sourceOf(graphId, nodeIdOf(id)));
  const current = definition.loop
    ? unfinished(definition.loop, boundaries.at(-1), fits)
    : { graphId: "main", step: undefined };
  const steps = definition.loop ? [...boundaries.map(({ step }) => step), current.step] : [];

  const roundOf = roundCounter();
  const located = (call: Omit<RecordedCall, "status">, status: Status): Call => {
    const path = sourceOf(call.graphId, call.nodeId)?.invocationPath.join("/") ?? call.nodeId;
    return { ...call, status, path, round: roundOf(call, path), step: steps[call.iteration] };
  };

  const latest = new Map(journal.map((call) => [call.nodeId, call]));
  const uncertain = new Set(run.uncertain.map(({ id }) => latest.get(nodeIdOf(id))));
  const statusOf = (call: RecordedCall): Status => {
    if (call.status === "finished") return failureIn(call.output) ? "errored" : "succeeded";
    if (call.status !== "started") return call.status;
    if (run.status === "running" && latest.get(call.nodeId) === call) return "running";
    return uncertain.has(call) ? "uncertain" : "interrupted";
  };

  const place = { iteration: run.iteration, graphId: current.graphId ?? "", attempt: 0 };
  const waiting = run.suspended.map(({ id, node, input }) =>
    located({ ...place, nodeId: nodeIdOf(id), node, input, startedAt: run.updatedAt }, "waiting"),
  );
  const calls = [...journal.map((call) => located(call, statusOf(call))), ...waiting];
  return { run, outline: outlineOf(definition), boundaries, calls };
}

/** A later call that waits under a `nodeId` has an id such as `pay@2`. */
const nodeIdOf = (id: string) => id.replace(/@\d+$/, "");

const leafOf = (nodeId: string) => nodeId.replace(ELEMENT, "");

/** Each round of a node is a leaf of its own. They are numbered in the order in which they come. */
function roundCounter() {
  const nodes = new Map<string, Map<string, number>>();
  return ({ iteration, nodeId }: Pick<Call, "iteration" | "nodeId">, path: string) => {
    const [key, leaf] = [`${iteration} ${path}`, leafOf(nodeId)];
    const rounds = nodes.get(key) ?? new Map<string, number>();
    const round = rounds.get(leaf) ?? rounds.size + 1;
    nodes.set(key, rounds.set(leaf, round));
    return leaf === path && round === 1 ? undefined : round;
  };
}

/** No boundary names the step after the last, so it is known only if one alone `fits` its calls. */
function unfinished(
  { entry, steps }: AgentLoop,
  last: RecordedBoundary | undefined,
  fits: (graphId: string) => boolean,
): { step: string | undefined; graphId: string | undefined } {
  const next = last ? steps[last.step]?.transitions.map((it) => it.next) : [entry];
  const possible = Object.entries(steps).filter(
    ([name, { graph }]) => next?.includes(name) && fits(graph),
  );
  return {
    step: sole(possible.map(([name]) => name)),
    graphId: sole(possible.map(([, { graph }]) => graph)),
  };
}

const sole = (names: readonly string[]) => (new Set(names).size === 1 ? names[0] : undefined);
