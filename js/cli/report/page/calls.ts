/** Questions about a list of calls. */

import { type Call, ELEMENT, type Spot, STATUSES, type Status } from "../data.js";

/** Names a node of the drawing. A Graph's name cannot hold a space. */
export const nodeKey = ({ graphId, path }: Spot) => `${graphId} ${path}`;

/** The id without its round, which reads better as a number. An agent node's call keeps its step. */
export const nameOf = ({ nodeId, path }: Call) =>
  nodeId.includes(":") ? nodeId.replace(/#[\d.]+/g, "") : path + (nodeId.match(ELEMENT)?.[0] ?? "");

/** By `nodeKey`. A Graph that is a tool has the calls that were made within it. */
export function callsByBox(calls: readonly Call[]): Map<string, Call[]> {
  const boxes = groupBy(calls, nodeKey);
  for (const call of calls) {
    for (const key of call.callers.map(nodeKey)) {
      const within = boxes.get(key) ?? [];
      within.push(call);
      boxes.set(key, within);
    }
  }
  return boxes;
}

export function groupBy<Key>(calls: readonly Call[], keyOf: (call: Call) => Key): Map<Key, Call[]> {
  const groups = new Map<Key, Call[]>();
  for (const call of calls) {
    const key = keyOf(call);
    const group = groups.get(key) ?? [];
    group.push(call);
    groups.set(key, group);
  }
  return groups;
}

/** The latest call with the most pressing status. An attempt that was repeated no longer counts. */
export function mostPressing(calls: readonly Call[]): Call | undefined {
  const last = new Map(calls.map((call) => [`${call.iteration} ${call.nodeId}`, call]));
  const byStatus = new Map([...last.values()].map((call) => [call.status, call]));
  return STATUSES.map((status) => byStatus.get(status)).find(Boolean);
}

export const needsAttention = (status: Status) =>
  STATUSES.indexOf(status) < STATUSES.indexOf("errored");

/** How long a Worker took. A call that never ended, or that no Worker got, has no such time. */
export const timeOf = ({ attempt, startedAt, endedAt }: Call) =>
  attempt > 0 && endedAt !== undefined ? endedAt - startedAt : undefined;

export const tokensOf = ({ usage }: Pick<Call, "usage">) =>
  usage?.totalTokens ?? (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0);

/** Nothing unless each call that used tokens has a cost: a part must not pass for the whole. */
export function costOf(calls: readonly Call[]): number | undefined {
  const metered = calls.filter((call) => tokensOf(call) > 0);
  const isKnown = metered.length > 0 && metered.every((call) => call.cost !== undefined);
  return isKnown ? total(metered, (call) => call.cost) : undefined;
}

export const total = (calls: readonly Call[], amount: (call: Call) => number | undefined) =>
  calls.reduce((sum, call) => sum + (amount(call) ?? 0), 0);

export const wasMade = (call: Call) => call.status !== "skipped" && call.status !== "waiting";
