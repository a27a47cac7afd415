/** The Loop as the canvas shows it. */

import type { Card, Wire } from "../../../../../js/ui/graph/drawing.js";

import { get, type Json, keysOf, listOf, pointerOf, textOf } from "../json/value.js";
import type { Messages } from "../messages.js";
import { type Compiled, formulaOf } from "./compiled.js";
import { type Part, type Sheet, START } from "./parts.js";

export const stepPath = (name: string) => ["loop", "steps", name];

export const endId = (reason: string) => `end ${reason}`;

const ENTRY = "wire entry";

export function loopSheet(definition: Json, compiled: Compiled, t: Messages): Sheet {
  const loop = get(definition, "loop");
  const parts = new Map<string, Part>([START, ENTRY].map((id) => [id, { kind: "start" }]));
  const cards: Card[] = [{ id: START, kind: "terminal", title: t.start, ports: "out" }];
  const entry = pointerOf(stepPath(textOf(get(loop, "entry"))));
  const wires: Wire[] = [{ id: ENTRY, from: START, to: entry }];

  function endCard(reason: string): string {
    const id = endId(reason);
    if (!parts.has(id)) cards.push({ id, kind: "terminal", title: t.ends(reason), ports: "in" });
    parts.set(id, { kind: "end", reason });
    return id;
  }

  for (const name of keysOf(get(loop, "steps"))) {
    const path = stepPath(name);
    const [from, step] = [pointerOf(path), get(definition, ...path)];
    parts.set(from, { kind: "step", path, name });
    cards.push({
      id: from,
      kind: "step",
      title: name,
      subtitle: t.runs(textOf(get(step, "graph"))),
    });
    for (const [at, transition] of listOf(get(step, "transitions")).entries()) {
      const [place, end] = [[...path, "transitions", at], get(transition, "end")];
      const next = pointerOf(stepPath(textOf(get(transition, "next"))));
      const label = formulaOf(get(transition, "when"), compiled);
      // One that leads nowhere has no wire, so its problem belongs to its step.
      if (end === undefined && get(loop, "steps", textOf(get(transition, "next"))) === undefined) {
        continue;
      }
      parts.set(pointerOf(place), { kind: "transition", path: place });
      wires.push({
        id: pointerOf(place),
        from,
        to: end === undefined ? next : endCard(textOf(end)),
        label: label ?? (at > 0 ? t.otherwise : undefined),
      });
    }
  }
  return { drawing: { cards, wires }, parts, holders: new Map([["/loop", START]]) };
}
