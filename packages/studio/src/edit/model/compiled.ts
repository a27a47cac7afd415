/** What a canvas shows that only the compiler knows. */

import type { Outline } from "../../../../../js/cli/studio/protocol.js";
import { get, type Json, listOf, objectsOf, textOf } from "../json/value.js";

/**
 * From the last text that compiled. Both are looked up by what they describe and not by its
 * place, so they hold while some other part of the definition is unsound.
 */
export interface Compiled {
  /** Each condition as a formula, by its JSON. */
  readonly formulas: ReadonlyMap<string, string>;
  /** The ids of the nodes in each local loop, by `rangeKey`. */
  readonly ranges: ReadonlyMap<string, readonly string[]>;
}

export const rangeKey = (graph: string, loop: Json) =>
  JSON.stringify([graph, get(loop, "entry"), get(loop, "end")]);

export const formulaOf = (condition: Json | undefined, { formulas }: Compiled) =>
  condition === undefined ? undefined : (formulas.get(JSON.stringify(condition)) ?? "…");

export function readCompiled(definition: Json, outline: Outline): Compiled {
  const [formulas, ranges] = [new Map<string, string>(), new Map<string, string[]>()];
  const note = (condition: Json | undefined, formula: string | undefined) =>
    formula !== undefined && formulas.set(JSON.stringify(condition), formula);

  for (const { name, nodes, connections, loops } of outline.graphs) {
    const graph = get(definition, "graphs", name);
    const idOf = (end: number | string) => (typeof end === "string" ? end : `${nodes[end]?.id}`);
    const byEnds = new Map(connections.map((it) => [`${idOf(it.from)} ${idOf(it.to)}`, it.when]));
    for (const { from, to, when } of objectsOf(get(graph, "conditions"))) {
      note(when, byEnds.get(`${textOf(from)} ${textOf(to)}`));
    }
    for (const loop of objectsOf(get(graph, "loops"))) {
      const found = loops.find(
        ({ members }) =>
          idOf(members[0] as number) === loop.entry && idOf(members.at(-1) as number) === loop.end,
      );
      note(loop.until, found?.until);
      if (found) ranges.set(rangeKey(name, loop), found.members.map(idOf));
    }
  }
  note(get(definition, "loop", "while"), outline.loop?.while);
  for (const { name, transitions } of outline.loop?.steps ?? []) {
    const declared = listOf(get(definition, "loop", "steps", name, "transitions"));
    for (const [at, { when }] of transitions.entries()) note(get(declared, at, "when"), when);
  }
  return { formulas, ranges };
}
