/** A Graph as the canvas shows it. */

import type { Card, Frame, Tool, Wire } from "../../../../../js/ui/graph/drawing.js";
import { get, type Json, listOf, type Path, pointerOf, textOf } from "../json/value.js";
import type { Messages } from "../messages.js";
import { type Compiled, formulaOf, rangeKey } from "./compiled.js";
import { referencesIn } from "./expressions.js";
import { INPUT, OUTPUT, type Part, type Sheet } from "./parts.js";

export const connectionId = (from: string, to: string) => `wire ${from} ${to}`;

export function graphSheet(definition: Json, name: string, compiled: Compiled, t: Messages): Sheet {
  const root = ["graphs", name];
  const graph = get(definition, ...root);
  const nodes = listOf(get(graph, "nodes"));
  const parts = new Map<string, Part>([
    [INPUT, { kind: "input" }],
    [OUTPUT, { kind: "output" }],
  ]);
  const holders = new Map([[pointerOf([...root, "output"]), OUTPUT]]);
  const addPart = (kind: "node" | "tool" | "localLoop", path: Path) => {
    parts.set(pointerOf(path), { kind, path });
    return pointerOf(path);
  };

  const { frames, frameOf } = framesOf(graph, name, compiled, t, (at) =>
    addPart("localLoop", [...root, "loops", at]),
  );
  const cardIds = new Map([INPUT, OUTPUT].map((id) => [id, id]));
  const cards = nodes.map((node, at): Card => {
    const [path, title] = [[...root, "nodes", at], textOf(get(node, "id"))];
    const id = addPart("node", path);
    if (!cardIds.has(title)) cardIds.set(title, id);
    const tools = listOf(get(node, "tools")).map((tool, at) =>
      toolOf(tool, addPart("tool", [...path, "tools", at])),
    );
    return { id, title, frame: frameOf.get(title), tools, ...faceOf(node, t) };
  });

  const conditions = listOf(get(graph, "conditions"));
  const endsOf = (it: Json) => [textOf(get(it, "from")), textOf(get(it, "to"))] as const;
  const gates = new Map(conditions.map((it, at) => [connectionId(...endsOf(it)), at]));
  const wires: Wire[] = [];
  for (const [from, to] of [...connectionsOf(graph), ...conditions.map(endsOf)]) {
    const [id, source, target] = [connectionId(from, to), cardIds.get(from), cardIds.get(to)];
    if (parts.has(id) || source === undefined || target === undefined) continue;
    const gate = gates.get(id);
    const condition = gate === undefined ? undefined : [...root, "conditions", gate];
    parts.set(id, { kind: "connection", from, to, condition });
    if (condition) holders.set(pointerOf(condition), id);
    const label = condition && formulaOf(get(definition, ...condition, "when"), compiled);
    wires.push({ id, from: source, to: target, label });
  }

  cards.unshift({ id: INPUT, kind: "terminal", title: t.input, ports: "out" });
  cards.push({ id: OUTPUT, kind: "terminal", title: t.output, ports: "in" });
  return { drawing: { cards, wires, frames }, parts, holders };
}

/** The input is joined to where the Graph begins, and not to every node that reads it. */
function connectionsOf(graph: Json | undefined): (readonly [from: string, to: string])[] {
  const nodes = listOf(get(graph, "nodes"));
  const inner = nodes.flatMap((node) => {
    const [id, dependencies] = [textOf(get(node, "id")), listOf(get(node, "dependsOn"))];
    if (dependencies.length > 0) return dependencies.map((from) => [textOf(from), id] as const);
    return [[INPUT, id] as const];
  });
  const output = get(graph, "output");
  const awaited = new Set(inner.map(([from]) => from));
  const last =
    output === undefined
      ? nodes.map((node) => textOf(get(node, "id"))).filter((id) => !awaited.has(id))
      : referencesIn(output).flatMap((path) => /^nodes\.([^.]+)/.exec(path)?.[1] ?? []);
  return [...inner, ...last.map((id) => [id, OUTPUT] as const)];
}

function faceOf(node: Json, t: Messages): Pick<Card, "kind" | "subtitle" | "type" | "traits"> {
  const [kind, type, model] = [get(node, "kind"), textOf(get(node, "type")), get(node, "model")];
  const attempts = get(node, "retry", "maxAttempts");
  const traits = [
    get(node, "forEach") !== undefined && t.forEach,
    get(node, "join") === "any" && t.joinsAny,
    typeof attempts === "number" && t.attempts(attempts),
  ].filter((it) => it !== false);
  if (kind === "subgraph") {
    return { kind: "call", subtitle: t.runs(textOf(get(node, "graph"))), traits };
  }
  if (kind === "agent") {
    return { kind, subtitle: textOf(get(model, "model") ?? model) || t.agent, traits };
  }
  return { kind: "node", type, subtitle: type, traits };
}

export function toolOf(tool: Json, id: string): Tool {
  if (typeof tool !== "string") return { id, kind: "graph", name: textOf(get(tool, "graph")) };
  return { id, kind: tool.includes("/") ? "mcp" : "tool", name: tool };
}

/** The widest comes first, so that each narrower loop finds the one around it. */
function framesOf(
  graph: Json | undefined,
  name: string,
  compiled: Compiled,
  t: Messages,
  idOf: (at: number) => string,
) {
  const loops = listOf(get(graph, "loops")).map((loop, at) => {
    const ends = [textOf(get(loop, "entry")), textOf(get(loop, "end"))];
    return { loop, id: idOf(at), members: compiled.ranges.get(rangeKey(name, loop)) ?? ends };
  });
  const frameOf = new Map<string, string>();
  const ids = new Set(listOf(get(graph, "nodes")).map((node) => get(node, "id")));
  const frames = loops
    .filter(({ members }) => members.some((id) => ids.has(id)))
    .sort((a, b) => b.members.length - a.members.length)
    .map(({ loop, id, members }): Frame => {
      const [frame, until] = [
        frameOf.get(members[0] ?? ""),
        formulaOf(get(loop, "until"), compiled),
      ];
      for (const member of members) frameOf.set(member, id);
      const title = t.rounds(JSON.stringify(get(loop, "maxIterations")) ?? "?");
      return { id, title, subtitle: until && t.until(until), frame };
    });
  return { frames, frameOf };
}
