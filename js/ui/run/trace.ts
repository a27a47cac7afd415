/** From a recording to what is shown of it: each call with its status and its place in the drawing. */

import type { RecordedCall } from "../../backends/runs/types.js";
import { placeOf } from "../../cli/call-id.js";
import { toolPath } from "../../cli/report/diagram.js";
import type { LoopOutline, NodeOutline, Outline } from "../../cli/report/outline.js";
import type { Chart, JudgedCall, Recording } from "../../cli/report/recording.js";
import { toolCallOf } from "../../cli/run/tool-call.js";
import type { Status } from "../status.js";

export interface Trace extends Omit<Recording, "calls"> {
  /** The journal, then the calls that wait for a decision without having started. */
  readonly calls: readonly Call[];
}

export interface Call extends Omit<JudgedCall, "status">, Spot {
  /** Stays the same while the run goes on, also from waiting to being made. */
  readonly key: string;
  readonly status: Status;
  /** No later attempt has taken its place. */
  readonly isLast: boolean;
  /** Of a call within a sub-agent's Graph: the tools that led there. */
  readonly callers: readonly Spot[];
  /** The name of the tool that it calls. */
  readonly tool: string | undefined;
  /** In a local loop: which turn of its node this is within the iteration, from 1. */
  readonly round: number | undefined;
  /** The step of the Loop, where the run tells which it was. */
  readonly step: string | undefined;
}

/** Where a card or a tool is. */
export interface Spot {
  readonly graphId: string;
  /** `nodeId` without its round, element and step. */
  readonly path: string;
}

/** How the id of a call of a `forEach` ends. */
export const ELEMENT = /\[\d+\]$/;

export function traceOf(recording: Recording): Trace {
  const { run, chart, calls: journal, boundaries } = recording;
  const { loop } = chart.outline;
  const begun = journal.find((call) => call.iteration === boundaries.length);
  const fits = (graphId: string) =>
    begun
      ? graphId === begun.graphId
      : run.suspended.every(({ id }) => pathOf(chart, graphId, nodeIdOf(id)));
  const current = loop
    ? unfinished(chart.outline, loop, boundaries.at(-1)?.step, fits)
    : { graphId: "main", step: undefined };
  const steps = loop ? [...boundaries.map(({ step }) => step), current.step] : [];

  const latest = new Map(journal.map((call) => [call.nodeId, call]));
  const uncertain = new Set(run.uncertain.map(({ id }) => latest.get(nodeIdOf(id))));
  const statusOf = (call: JudgedCall): Status => {
    if (call.status === "finished") return call.failure ? "errored" : "succeeded";
    if (run.status === "cancelled" && isStop(call.error)) return "interrupted";
    if (call.status !== "started") return call.status;
    if (run.status === "running" && latest.get(call.nodeId) === call) return "running";
    return uncertain.has(call) ? "uncertain" : "interrupted";
  };

  const roundOf = roundCounter();
  const attempts = new Map<string, { isLast: boolean }[]>();
  const located = (call: Omit<JudgedCall, "status">, status: Status): Call => {
    const callers = spotsOf(call, chart);
    const own = callers.pop() as Spot;
    const earlier = attempts.get(callName(call)) ?? [];
    const made = {
      ...call,
      ...own,
      key: `${callName(call)} ${earlier.length}`,
      status,
      isLast: true,
      callers,
      tool: toolCallOf(call)?.name,
      round: roundOf(call, pathOf(chart, call.graphId, call.nodeId)?.join("/")),
      step: steps[call.iteration],
    };
    const before = earlier.at(-1);
    if (before) before.isLast = false;
    earlier.push(made);
    attempts.set(callName(call), earlier);
    return made;
  };

  const calls = journal.map((call) => located(call, statusOf(call)));
  const place = { iteration: run.iteration, graphId: current.graphId ?? "", attempt: 0 };
  for (const { id, node, input } of run.suspended) {
    const call = { ...place, nodeId: nodeIdOf(id), node, input, startedAt: run.updatedAt };
    calls.push(located(call, "waiting"));
  }
  return { ...recording, calls };
}

const isStop = (error: RecordedCall["error"]) =>
  error?.code === "RUN_CANCELLED" || error?.name === "AbortError";

/** All attempts at one call have the same. */
export const callName = ({ iteration, nodeId }: Pick<RecordedCall, "iteration" | "nodeId">) =>
  `${iteration} ${nodeId}`;

/** A later call that waits under a `nodeId` has an id such as `pay@2`. */
const nodeIdOf = (id: string) => id.replace(/@\d+$/, "");

/** For a call that an agent node made, that node's. */
const leafOf = (nodeId: string) => (nodeId.split(":", 1)[0] as string).replace(ELEMENT, "");

function pathOf({ paths }: Chart, graphId: string, nodeId: string) {
  const path = paths[graphId]?.[leafOf(nodeId)];
  return Array.isArray(path) ? (path as readonly string[]) : undefined;
}

/** The tools whose Graphs were called on the way to a call, and last its own spot. */
function spotsOf(call: Omit<RecordedCall, "status">, chart: Chart): Spot[] {
  const place = placeOf(call.nodeId);
  let { graphId } = call;
  return [...place.callers, place].map((level) => {
    const ids = pathOf(chart, graphId, level.leaf) ?? [level.leaf];
    const spot = { graphId, path: ids.join("/") };
    if (level.tool === undefined) return spot;
    const agent = nodeAt(chart.outline, graphId, ids);
    const listed = level === place ? listedName(call, agent) : undefined;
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

/** No boundary names the step after the `last`, so it is known only if one alone `fits` its calls. */
function unfinished(
  { graphs }: Outline,
  { entry, steps }: LoopOutline,
  last: string | undefined,
  fits: (graphId: string) => boolean,
): { step: string | undefined; graphId: string | undefined } {
  const before = steps.find(({ name }) => name === last);
  const next = before ? before.transitions.map(({ to }) => to) : [entry];
  const possible = steps
    .map(({ name, graph }) => ({ name, graphId: graphs[graph]?.name ?? "" }))
    .filter(({ graphId }, position) => next.includes(position) && fits(graphId));
  return {
    step: sole(possible.map(({ name }) => name)),
    graphId: sole(possible.map(({ graphId }) => graphId)),
  };
}

const sole = (names: readonly string[]) => (new Set(names).size === 1 ? names[0] : undefined);
