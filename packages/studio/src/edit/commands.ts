/** What the canvas, the library, the forms and the keys do to the sheet that is shown. */

import { useMemo } from "react";
import { useChecks } from "./checks.js";
import { change, useDocument } from "./document.js";
import {
  append,
  get,
  type Json,
  type JsonObject,
  keysOf,
  listOf,
  type Path,
  parse,
  pointerOf,
  ref,
  set,
  textOf,
} from "./json/value.js";
import { useMessages } from "./messages.js";
import { asText, nodeOfTool, nodeOfType, resultOf } from "./model/catalog.js";
import * as graphs from "./model/graph-changes.js";
import { graphSheet } from "./model/graph-sheet.js";
import * as loop from "./model/loop-changes.js";
import { loopSheet } from "./model/loop-sheet.js";
import { holderOf, INPUT, OUTPUT, ofKind, type Part, type Sheet, START } from "./model/parts.js";
import { LOOP, open, select, useView } from "./view.js";

/** What the editor is working on. */
export interface Focus {
  readonly definition: JsonObject;
  /** The canvases that were stepped through, of those that still exist. */
  readonly trail: readonly string[];
  /** The name of the Graph that is shown, or `LOOP`. */
  readonly place: string;
  readonly sheet: Sheet;
  /** Of the selected parts. */
  readonly ids: ReadonlySet<string>;
  readonly parts: readonly Part[];
}

/** Something in the library. */
export interface Item {
  readonly kind: "agent" | "call" | "type" | "tool" | "mcp" | "step";
  /** Of the type, tool, server or Graph. A call without one makes a new Graph. */
  readonly name: string;
}

export function useFocus(definition: JsonObject): Focus {
  const [t, compiled] = [useMessages(), useChecks((it) => it.compiled)];
  const [wanted, selection] = [useView((it) => it.trail), useView((it) => it.selection)];
  const places = [...(definition.loop === undefined ? [] : [LOOP]), ...keysOf(definition.graphs)];
  const trail = wanted.filter((it) => places.includes(it));
  const place = trail.at(-1) ?? (places[0] === LOOP ? LOOP : "main");
  const sheet = useMemo(
    () =>
      place === LOOP
        ? loopSheet(definition, compiled, t)
        : graphSheet(definition, place, compiled, t),
    [definition, place, compiled, t],
  );
  const ids = useMemo(
    () => new Set(selection.flatMap((it) => holderOf(sheet, it) ?? [])),
    [sheet, selection],
  );
  const parts = [...ids].map((id) => sheet.parts.get(id) as Part);
  return { definition, trail: trail.length > 0 ? trail : [place], place, sheet, ids, parts };
}

/** Makes a change, and selects what it gives. */
export function apply(edit: (draft: JsonObject) => string | string[]): void {
  select(...[change(edit) ?? []].flat());
}

/** `target` is what the item was dropped on, or else what is selected. */
export function add({ definition, place }: Focus, item: Item, target: Part | undefined): void {
  if (item.kind === "step") {
    apply((draft) =>
      loop.addStep(draft, item.name, target?.kind === "step" ? target.name : undefined),
    );
    return;
  }
  const path =
    target?.kind === "node" || target?.kind === "tool" ? target.path.slice(0, 4) : undefined;
  const before = path && get(definition, ...path);
  if (path && get(before, "kind") === "agent" && (item.kind === "tool" || item.kind === "mcp")) {
    addTool(path, () => (item.kind === "mcp" ? `${item.name}/*` : item.name));
    return;
  }
  apply((draft) => {
    const node = nodeOf(item, draft, before ? ref(resultOf(before)) : undefined);
    return graphs.addNode(draft, place, node, textOf(get(before, "id")));
  });
}

/** A Graph is selected as a tool, since it has yet to be described to the model. */
export function addTool(node: Path, make: (draft: JsonObject) => Json): void {
  apply((draft) => {
    const [list, tool] = [[...node, "tools"], make(draft)];
    const added = listOf(get(draft, ...list)).includes(tool) ? node : append(draft, list, tool);
    return pointerOf(typeof tool === "string" ? node : added);
  });
}

function nodeOf({ kind, name }: Item, draft: JsonObject, given: Json | undefined): JsonObject {
  const { library } = useChecks.getState();
  const value = given ?? ref("input.message");
  const text = asText(value);
  const tool = library.tools.find((it) => kind === "tool" && it.name === name);
  if (tool) return nodeOfTool(tool, library);
  if (kind === "agent") return { id: "agent", kind, input: text };
  if (kind === "mcp") return { id: "agent", kind: "agent", tools: [`${name}/*`], input: text };
  if (kind === "type") return nodeOfType(name, value, library);
  const graph = name || graphs.addGraph(draft);
  return {
    id: graph,
    kind: "subgraph",
    graph,
    input: name ? (given ?? ref("input")) : { task: text },
  };
}

export function connect({ definition, place, sheet }: Focus, from: string, to: string): void {
  const [source, target] = [sheet.parts.get(from), sheet.parts.get(to)];
  if (place !== LOOP) {
    const nameOf = (part: Part | undefined, terminal: string) =>
      part?.kind === "node" ? textOf(get(definition, ...part.path, "id")) : terminal;
    if (from === to) return;
    apply((draft) => graphs.connect(draft, place, nameOf(source, INPUT), nameOf(target, OUTPUT)));
  } else if (source?.kind === "step" && (target?.kind === "step" || target?.kind === "end")) {
    const way = target.kind === "step" ? { next: target.name } : { end: target.reason };
    apply((draft) => loop.addTransition(draft, source.name, way));
  } else if (target?.kind === "step") {
    change((draft) => set(draft, ["loop", "entry"], target.name));
    select(START);
  }
}

export function remove({ place, parts }: Focus): void {
  change((draft) =>
    place === LOOP
      ? loop.removeFromLoop(draft, parts)
      : graphs.removeFromGraph(draft, place, parts),
  );
  select();
}

export function repeat({ definition, place, parts }: Focus): void {
  const ids = ofKind(parts, "node").map(({ path }) => textOf(get(definition, ...path, "id")));
  apply((draft) => graphs.addLocalLoop(draft, place, ids));
}

/** The selection as JSON, if it has nodes or steps. */
export function copy({ definition, place, parts }: Focus): string | undefined {
  const copied =
    place === LOOP
      ? loop.copyOfSteps(definition, parts)
      : graphs.copyOfNodes(definition, place, parts);
  return copied && JSON.stringify(copied, null, 2);
}

export function paste({ place }: Focus, text: string | undefined): void {
  const pasted = parse(text ?? "");
  if (pasted === undefined) return;
  apply((draft) =>
    place === LOOP ? loop.pasteSteps(draft, pasted) : graphs.pasteNodes(draft, place, pasted),
  );
}

/** The Graph that a call, a tool or a step runs, if it exists. */
export function graphOf(part: Part | undefined): string | undefined {
  const { definition } = useDocument.getState();
  const name = part && "path" in part ? textOf(get(definition, ...part.path, "graph")) : "";
  return keysOf(definition?.graphs).includes(name) ? name : undefined;
}

export function stepInto({ trail }: Focus, part: Part | undefined): void {
  const graph = graphOf(part);
  if (graph !== undefined) open(...trail.filter((it) => it !== graph), graph);
}
