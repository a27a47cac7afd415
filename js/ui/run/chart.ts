/** An outline as a drawing, and the calls of a run as marks on that. */

import { isReply, placeOf } from "../../cli/call-id.js";
import {
  type Box,
  type Diagram,
  type ENGLISH,
  sheetsOf,
  toolPath,
} from "../../cli/report/diagram.js";
import type { Outline } from "../../cli/report/outline.js";
import type { Card, Drawing, Mark, Tool } from "../graph/drawing.js";
import {
  causeOf,
  faultOf,
  mostPressing,
  needsAttention,
  spotId,
  timeOf,
  total,
  wasMade,
} from "./calls.js";
import { duration, number } from "./format.js";
import type { Call, Trace } from "./trace.js";

/** The Loop and each Graph that runs by itself, side by side. */
export function drawingOf(outline: Outline, words: typeof ENGLISH): Drawing {
  let count = 0;
  const anyId = () => `#${count++}`;

  function draw({ boxes, arrows }: Diagram, graphId: string): Drawing {
    const cards = new Map(boxes.map((box) => [box, card(box, graphId)]));
    const idOf = (box: Box) => cards.get(box)?.id ?? "";
    const wires = arrows.map(({ from, to, label }) => ({
      id: anyId(),
      from: idOf(from),
      to: idOf(to),
      label,
    }));
    return { cards: [...cards.values()], wires };
  }

  function card({ kind, title, notes, path, node, inside }: Box, graphId: string): Card {
    const [subtitle, ...traits] = notes;
    const id = kind === "step" ? stepId(title) : path ? spotId({ graphId, path }) : anyId();
    const tools = node?.tools?.map(
      ({ name, graph }): Tool => ({
        id: spotId({ graphId, path: toolPath(path ?? "", name) }),
        name,
        kind: graph !== undefined ? "graph" : name.includes("/") ? "mcp" : "tool",
      }),
    );
    const face = { id, title, subtitle, traits, type: node?.type };
    if (tools || kind === "tool") return { ...face, kind: "agent", tools };
    return { ...face, kind, inside: inside && draw(inside, graphId) };
  }

  const cards = sheetsOf(outline, words).map(({ title, notes, graph = "", ...diagram }) => ({
    id: anyId(),
    kind: "sheet" as const,
    title,
    subtitle: notes.join(" · "),
    inside: draw(diagram, graph),
  }));
  return cards.length === 1 && cards[0] ? cards[0].inside : { cards, wires: [] };
}

const stepId = (name: string) => `#step ${name}`;

/** The node and the step at which a run failed, though none of their calls did. */
export function failedCards(trace: Trace): string[] {
  const { run, calls, boundaries } = trace;
  if (!run.error || causeOf(trace)) return [];
  const [fault, last] = [faultOf(trace), calls.at(-1)];
  const step = last?.iteration === boundaries.length ? last.step : undefined;
  return [...(fault ? [spotId(fault)] : []), ...(step === undefined ? [] : [stepId(step)])];
}

export interface Marked extends Mark {
  /** The one to show when it is clicked. */
  readonly call?: Call | undefined;
}

/** `failed` are the ids of the cards that failed without a call to show for it. */
export function marksOf(
  whole: Drawing,
  calls: readonly Call[],
  failed: readonly string[],
): Map<string, Marked> {
  const byId = callsById(calls);
  const marks = new Map<string, Marked>();
  const mark = (id: string, call: Call | undefined, amount: string) =>
    marks.set(id, {
      status: failed.includes(id) ? "failed" : (call?.status ?? "idle"),
      call,
      amount,
    });

  function markCard({ id, kind, tools = [] }: Card): void {
    const own = byId.get(id) ?? [];
    if (kind === "step") {
      mark(id, mostPressing(own), times(new Set(own.map((call) => call.iteration)).size));
    } else if (kind === "agent") {
      // It goes by its replies, unless a tool or its own chores hold it up.
      const all = [own, ...tools.map((tool) => byId.get(tool.id) ?? [])].flat();
      const replies = own.filter((call) => isReply(placeOf(call.nodeId)));
      const pressing = mostPressing(all);
      const isHeldUp = pressing && needsAttention(pressing.status);
      mark(id, isHeldUp ? pressing : (replies.at(-1) ?? pressing), amountOf(replies));
    } else mark(id, mostPressing(own), amountOf(own));
    for (const tool of tools) {
      const made = byId.get(tool.id) ?? [];
      mark(
        tool.id,
        mostPressing(made),
        tool.kind === "graph" ? times(usesOf(tool, made)) : amountOf(made),
      );
    }
  }

  function visit({ cards, wires }: Drawing): void {
    for (const card of cards) {
      if (card.inside) visit(card.inside);
      else if (card.kind !== "terminal") markCard(card);
    }
    // Of the Loop's transitions into a step, a call does not tell which was taken.
    if (cards.some((card) => card.kind === "step")) return;
    for (const { id, to } of wires) marks.set(id, { status: marks.get(to)?.status });
  }

  visit(whole);
  return marks;
}

/** A step has the calls of its iterations, and a Graph that is a tool those made within it. */
function callsById(calls: readonly Call[]): Map<string, Call[]> {
  const byId = new Map<string, Call[]>();
  for (const call of calls) {
    const ids = [call, ...call.callers].map(spotId);
    if (call.step !== undefined) ids.push(stepId(call.step));
    for (const id of ids) byId.get(id)?.push(call) ?? byId.set(id, [call]);
  }
  return byId;
}

/** How often a Graph was called as a tool. The ids of the calls within one use begin alike. */
function usesOf(tool: Tool, calls: readonly Call[]): number {
  const useOf = ({ iteration, nodeId, callers }: Call) => {
    const depth = callers.findIndex((caller) => spotId(caller) === tool.id);
    return `${iteration} ${nodeId.split(":", 3 * (depth + 1))}`;
  };
  return new Set(calls.map(useOf)).size;
}

const times = (count: number) => (count > 1 ? `${number(count)}×` : "");

/** How often it ran, or else for how long. */
function amountOf(calls: readonly Call[]): string {
  const made = calls.filter(wasMade);
  if (made.length > 1) return times(made.length);
  const milliseconds = total(made, timeOf);
  return milliseconds > 0 ? duration(milliseconds) : "";
}
