/** From what the store has of a run to what its page shows. */

import type { RecordedBoundary, RecordedCall, Run } from "../../backends/runs/types.js";
import { type AgentLoop, type CompiledAgent, compileAgent } from "../../index.js";
import { placeOf } from "../call-id.js";
import { failureIn } from "../failure.js";
import { type Call, ELEMENT, type Report, type Spot, type Status } from "./data.js";
import { toolPath } from "./diagram.js";
import { type NodeOutline, type Outline, outlineOf } from "./outline.js";

export function collect(
  { definition, metadata: _, ...run }: Run,
  journal: readonly RecordedCall[],
  boundaries: readonly RecordedBoundary[],
): Omit<Report, "resume"> {
  const { sourceMap } = compileAgent(definition);
  const outline = outlineOf(definition);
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
    const spots = spotsOf(call, sourceMap, outline);
    const round = roundOf(call, sourceOf(call.graphId, call.nodeId)?.invocationPath.join("/"));
    const own = spots.pop() as Spot;
    return { ...call, ...own, callers: spots, status, round, step: steps[call.iteration] };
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
  return { run, outline, boundaries, calls };
}

/** A later call that waits under a `nodeId` has an id such as `pay@2`. */
const nodeIdOf = (id: string) => id.replace(/@\d+$/, "");

/** For a call that an agent node made, that node's. */
function leafOf(nodeId: string): string {
  const place = placeOf(nodeId);
  return (place.callers[0] ?? place).leaf.replace(ELEMENT, "");
}

/** The boxes of the Graphs that were called as tools on the way to a call, and last its own. */
function spotsOf(
  call: Omit<RecordedCall, "status">,
  sourceMap: CompiledAgent["sourceMap"],
  outline: Outline,
): Spot[] {
  const place = placeOf(call.nodeId);
  let { graphId } = call;
  return [...place.callers, place].map((level) => {
    const ids = sourceMap[graphId]?.[leafOf(level.leaf)]?.invocationPath ?? [level.leaf];
    const spot = { graphId, path: ids.join("/") };
    if (level.tool === undefined) return spot;
    const listed = level === place ? listedName(call, nodeAt(outline, graphId, ids)) : undefined;
    graphId = level.tool;
    return { ...spot, path: toolPath(spot.path, listed ?? level.tool) };
  });
}

function nodeAt({ graphs }: Outline, graphId: string, ids: readonly string[]) {
  let graph = graphs.find(({ name }) => name === graphId);
  let node: NodeOutline | undefined;
  for (const id of ids) {
    node = graph?.nodes.find((it) => it.id === id);
    graph = graphs[node?.graph ?? -1];
  }
  return node;
}

/** The entry of `tools` that a call comes under. The model knows an MCP tool by another name. */
function listedName(call: Pick<Call, "node" | "input">, agent: NodeOutline | undefined) {
  const { server, call: { name = "" } = {} } = (call.input ?? {}) as McpInput;
  if (server === undefined) return name || undefined;
  const isNamed = agent?.tools?.some((tool) => tool.name === `${server}/${name}`);
  return `${server}/${isNamed ? name : "*"}`;
}

type McpInput = { readonly server?: string; readonly call?: { readonly name?: string } };

/** Each round of a node is a leaf of its own. They are numbered in the order in which they come. */
function roundCounter() {
  const nodes = new Map<string, Map<string, number>>();
  return ({ iteration, nodeId }: Pick<Call, "iteration" | "nodeId">, path = leafOf(nodeId)) => {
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
