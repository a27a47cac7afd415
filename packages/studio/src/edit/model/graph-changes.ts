/** What can be done to a Graph on its canvas. Each changes a draft, and gives what to select. */

import {
  append,
  freshName,
  get,
  isObject,
  type Json,
  type JsonObject,
  keysOf,
  listOf,
  objectsOf,
  pointerOf,
  ref,
  removeWhere,
  set,
  textOf,
} from "../json/value.js";
import { resultOf } from "./catalog.js";
import { connectionId } from "./graph-sheet.js";
import { type Connection, INPUT, OUTPUT, ofKind, type Part } from "./parts.js";
import { idsOf, nodesOf, rebind, renameWithin } from "./renaming.js";

type Ends = Pick<Connection, "from" | "to">;

/** `node.id` is only a wish. `after` is the id of a node that the new one is to wait for. */
export function addNode(
  draft: JsonObject,
  graph: string,
  node: JsonObject,
  after?: string,
): string {
  const { id: wish, input = null, require, ...rest } = node;
  const id = freshName(textOf(wish), idsOf(draft, graph));
  const added = { id, ...rest, ...(after && { dependsOn: [after] }), input };
  return pointerOf(
    append(draft, ["graphs", graph, "nodes"], { ...added, ...(require && { require }) }),
  );
}

/** Gives the name of the new Graph. */
export function addGraph(draft: JsonObject): string {
  const name = freshName("helper", keysOf(draft.graphs));
  const nodes = [{ id: "worker", kind: "agent", input: ref("input.task") }];
  set(draft, ["graphs", name], { nodes, output: ref("nodes.worker.text") });
  return name;
}

export function removeGraph(draft: JsonObject, name: string): void {
  set(draft, ["graphs", name], undefined);
  set(draft, ["deployment", "bindings", name], undefined);
}

/** A condition that holds, for the user to change into the one that is meant. */
export const firstCondition = (root: string) => ({ $op: "ne", args: [ref(root), null] });

export function addCondition(draft: JsonObject, graph: string, from: string, to: string): void {
  const path = ["graphs", graph, "conditions"];
  if (objectsOf(get(draft, ...path)).some((it) => it.from === from && it.to === to)) return;
  append(draft, path, { from, to, when: firstCondition(from === INPUT ? "input" : "result") });
}

/** Every node can read the input, so a wire from there is wanted only for its condition. */
export function connect(draft: JsonObject, graph: string, from: string, to: string): string {
  const find = (id: string) => nodesOf(draft, graph).find((node) => node.id === id);
  const target = find(to);
  if (from === INPUT) addCondition(draft, graph, from, to);
  else if (to === OUTPUT) addToOutput(draft, graph, from, ref(resultOf(find(from))));
  else if (target && !listOf(target.dependsOn).includes(from)) append(target, ["dependsOn"], from);
  return connectionId(from, to);
}

/** A lone reference is replaced. Anything more took the user some work, and is kept. */
function addToOutput(draft: JsonObject, graph: string, id: string, value: Json): void {
  const path = ["graphs", graph, "output"];
  const [output, keys] = [get(draft, ...path), keysOf(get(draft, ...path))];
  if (output === undefined || keys.join() === "$ref") set(draft, path, value);
  else if (isObject(output) && !keys.some((key) => key.startsWith("$"))) {
    set(output, [freshName(id, keys)], value);
  } else set(draft, path, { [freshName("result", [id])]: output, [id]: value });
}

export function removeCondition(draft: JsonObject, graph: string, { from, to }: Ends): void {
  const isIt = (it: Json) => get(it, "from") === from && get(it, "to") === to;
  removeWhere(draft, ["graphs", graph, "conditions"], isIt);
}

export function disconnect(draft: JsonObject, graph: string, connection: Ends): void {
  const target = nodesOf(draft, graph).find((node) => node.id === connection.to);
  if (target) removeWhere(target, ["dependsOn"], (id) => id === connection.from);
  removeCondition(draft, graph, connection);
}

/** From the first of `ids` that waits for none of the others, to the last that none waits for. */
export function addLocalLoop(draft: JsonObject, graph: string, ids: readonly string[]): string {
  const nodes = nodesOf(draft, graph).filter((node) => ids.includes(textOf(node.id)));
  const awaited = new Set(nodes.flatMap((node) => listOf(node.dependsOn)));
  const entry = nodes.find(
    (node) => !listOf(node.dependsOn).some((id) => ids.includes(textOf(id))),
  );
  const end = nodes.findLast((node) => !awaited.has(node.id ?? null));
  const loop = { entry: textOf(entry?.id), end: textOf(end?.id), maxIterations: 3 };
  return pointerOf(append(draft, ["graphs", graph, "loops"], loop));
}

/** An expression that reads a removed node is left for the compiler to point at. */
export function removeFromGraph(draft: JsonObject, graph: string, parts: readonly Part[]): void {
  const root = ["graphs", graph];
  const chosen = new Set(parts.flatMap((part) => ("path" in part ? [pointerOf(part.path)] : [])));
  const isChosen = (...path: (string | number)[]) => chosen.has(pointerOf([...root, ...path]));
  for (const part of ofKind(parts, "connection")) disconnect(draft, graph, part);

  const nodes = listOf(get(draft, ...root, "nodes"));
  const kept = nodes.filter((_, at) => !isChosen("nodes", at));
  const keptIds = new Set(kept.map((node) => get(node, "id")));
  const gone = new Set(nodes.map((node) => get(node, "id")).filter((id) => !keptIds.has(id)));
  const names = (it: Json, ...keys: string[]) => keys.some((key) => gone.has(get(it, key) ?? ""));
  for (const [at, node] of nodes.entries()) {
    removeWhere(node, ["tools"], (_, tool) => isChosen("nodes", at, "tools", tool));
    removeWhere(node, ["dependsOn"], (id) => gone.has(id));
  }
  removeWhere(draft, [...root, "conditions"], (it) => names(it, "from", "to"));
  removeWhere(
    draft,
    [...root, "loops"],
    (it, at) => isChosen("loops", at) || names(it, "entry", "end"),
  );
  for (const id of gone) rebind(draft, graph, textOf(id));
  if (kept.length < nodes.length) set(draft, [...root, "nodes"], kept);
}

/** The chosen nodes as a Graph of their own, with the conditions and loops that concern them. */
export function copyOfNodes(definition: JsonObject, graph: string, parts: readonly Part[]) {
  const chosen = new Set(ofKind(parts, "node").map(({ path }) => get(definition, ...path)));
  const nodes = nodesOf(definition, graph).filter((node) => chosen.has(node));
  const ids = new Set(nodes.map((node) => node.id));
  const declared = (key: string) => objectsOf(get(definition, "graphs", graph, key));
  const conditions = declared("conditions").filter((it) => ids.has(it.to));
  const loops = declared("loops").filter((it) => ids.has(it.entry) && ids.has(it.end));
  if (nodes.length === 0) return undefined;
  return {
    nodes,
    ...(conditions.length > 0 && { conditions }),
    ...(loops.length > 0 && { loops }),
  };
}

/** Takes a copied Graph, a list of nodes or one node. Connections to what is not here are dropped. */
export function pasteNodes(draft: JsonObject, graph: string, pasted: Json): string[] {
  const listed = get(pasted, "nodes") ?? (Array.isArray(pasted) ? pasted : [pasted]);
  const nodes = objectsOf(listed).filter((node) => typeof node.id === "string" && "input" in node);
  const [conditions, loops] = [
    objectsOf(get(pasted, "conditions")),
    objectsOf(get(pasted, "loops")),
  ];
  const present = new Set(idsOf(draft, graph));
  const taken = [...present, ...nodes.map((node) => textOf(node.id))];
  for (const id of nodes.map((node) => textOf(node.id)).filter((id) => present.has(id))) {
    taken.push(freshName(id, taken));
    renameWithin({ nodes, conditions, loops }, id, taken.at(-1) as string);
  }
  const isHere = (id: Json | undefined) => id === INPUT || taken.includes(textOf(id));
  const add = (key: string, value: Json) => pointerOf(append(draft, ["graphs", graph, key], value));
  if (nodes.length === 0) return [];
  for (const it of conditions) if (isHere(it.from) && isHere(it.to)) add("conditions", it);
  for (const it of loops) add("loops", it);
  return nodes.map((node) => {
    removeWhere(node, ["dependsOn"], (id) => !isHere(id));
    return add("nodes", node);
  });
}
