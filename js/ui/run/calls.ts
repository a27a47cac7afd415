/** Questions about calls. */

import { STATUSES, type Status } from "../status.js";
import { fieldsOf, textOf } from "./format.js";
import { type Call, ELEMENT, type Spot, type Trace } from "./trace.js";

/** The one call that all panels show. */
export interface Selection {
  readonly selected: Call | undefined;
  onSelect(call: Call | undefined): void;
}

/** The id of a card or a tool in the drawing. A Graph's name cannot hold a space. */
export const spotId = ({ graphId, path }: Spot) => `${graphId} ${path}`;

/** The id without its round, which reads better as a number. An agent node's call keeps its step. */
export const nameOf = ({ nodeId, path }: Call) =>
  nodeId.includes(":") ? nodeId.replace(/#[\d.]+/g, "") : path + (nodeId.match(ELEMENT)?.[0] ?? "");

export const isModelCall = ({ node }: Call) => node.startsWith("INFER.REASONING.");

export const modelOf = (call: Call) =>
  isModelCall(call) ? textOf(fieldsOf(fieldsOf(call.input).model).model) : undefined;

/** The latest call with the most pressing status. An attempt that was repeated no longer counts. */
export function mostPressing(calls: readonly Call[]): Call | undefined {
  const byStatus = new Map<Status, Call>();
  for (const call of calls) if (call.isLast) byStatus.set(call.status, call);
  return STATUSES.map((status) => byStatus.get(status)).find(Boolean);
}

export const needsAttention = (status: Status) =>
  STATUSES.indexOf(status) < STATUSES.indexOf("errored");

/**
 * The call that made a run fail. Built-in Workers report a failure as their output, so that may be
 * one which "returned an error": if the run's error is about its value, or nothing came after it.
 */
export function causeOf({ run, calls }: Trace): Call | undefined {
  if (!run.error) return undefined;
  const { message } = run.error;
  const iteration = calls.at(-1)?.iteration;
  const last = calls.filter((call) => call.iteration === iteration && call.isLast && wasMade(call));
  const failed = last.filter((call) => call.status === "failed");
  const thrown = failed.find((call) => call.error?.message === message) ?? failed.at(-1);
  if (thrown?.attempt) return thrown;
  const errored = last.filter((call) => call.status === "errored");
  const isNamed = ({ nodeId, path, failure = "" }: Call) =>
    nodeId.includes(":")
      ? failure.endsWith(message)
      : message.includes(`nodes.${path.split("/").at(-1)}.`);
  return errored.findLast(isNamed) ?? thrown ?? errored.find((call) => call === last.at(-1));
}

/** The node that failed before it made any call. The run's error has only its position in the file. */
export function faultOf(trace: Trace): Spot | undefined {
  const place = /^Agent \/graphs\/([^/]+)\/nodes\/(\d+)\b/.exec(trace.run.error?.message ?? "");
  if (!place || causeOf(trace)) return undefined;
  const [, graphId = "", at] = place;
  const path = trace.chart.ids[graphId]?.[Number(at)];
  return path === undefined ? undefined : { graphId, path };
}

/** What to look at first, if the run has stopped short. */
export function firstSight(trace: Trace): Call | undefined {
  if (trace.run.status === "completed") return undefined;
  const pressing = mostPressing(trace.calls);
  return causeOf(trace) ?? (pressing && needsAttention(pressing.status) ? pressing : undefined);
}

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
