/** The paths that are offered for a `$ref`. They are suggestions: only the compiler refuses one. */

import { get, isObject, type Json, keysOf, listOf, type Path, textOf } from "../json/value.js";
import { pathsOf } from "./catalog.js";
import { referencesIn } from "./expressions.js";
import { nodesOf, stepsOf } from "./renaming.js";

const DATA_DEPTH = 4;

/** For an expression at or within `path`. */
export function referencesAt(definition: Json | undefined, path: Path): string[] {
  const own = path[0] === "loop" ? inLoop(definition, path) : inGraph(definition, path);
  const isPerItem = path.includes("$map") || path.includes("$filter");
  const config = get(definition, "config");
  return [
    ...new Set([
      ...(isPerItem ? ["item", "index"] : []),
      ...own,
      ...(config === undefined ? [] : within("config", config)),
    ]),
  ];
}

function inGraph(definition: Json | undefined, path: Path): string[] {
  const [, name, section, at = 0, field] = path;
  const [graph, nodes] = [get(definition, "graphs", `${name}`), nodesOf(definition, `${name}`)];
  const pathsInto = (id: Json | undefined) => {
    const node = nodes.find((it) => it.id === id);
    if (node?.kind !== "subgraph") return node ? pathsOf(node) : [];
    return valueOfGraph(`nodes.${textOf(id)}`, definition, textOf(node.graph));
  };
  const asResult = (id: Json | undefined) =>
    pathsInto(id).map((it) => it.replace(/^nodes\.[^.]*/, "result"));
  const entry = get(graph, `${section}`, at);
  const input = inputsOf(graph);
  switch (section) {
    case "nodes": {
      const isPerItem = get(entry, "forEach") !== undefined && field !== "forEach";
      const values = listOf(get(entry, "dependsOn")).flatMap(pathsInto);
      return [...(isPerItem ? ["item", "index"] : []), ...values, ...input];
    }
    case "conditions":
      return [...asResult(get(entry, "from")), "result", ...input];
    case "loops":
      return [...asResult(get(entry, "end")), "result"];
    default:
      return [...nodes.flatMap((node) => pathsInto(node.id)), ...input];
  }
}

function inLoop(definition: Json | undefined, [, section, step = "", field]: Path): string[] {
  const loop = get(definition, "loop");
  const assigned = stepsOf(definition ?? null).flatMap((it) => keysOf(it.assign));
  const state = [...within("state", get(loop, "state")), ...assigned.map((key) => `state.${key}`)];
  if (section === "state") return inputsOf(loop);
  const before = [...state, ...inputsOf(loop)];
  if (section === "output") return [...before, "result", "termination.reason"];
  if (section === "while" || field === "input") return before;
  const graph = textOf(get(loop, "steps", step, "graph"));
  return [...valueOfGraph("result", definition, graph), ...before];
}

/** Nothing declares an input's shape, so what is already read from it is offered. */
const inputsOf = (scope: Json | undefined) => [
  "input",
  ...referencesIn(scope).filter((path) => /^input(\.[\w-]+)+$/.test(path)),
];

function valueOfGraph(root: string, definition: Json | undefined, graph: string): string[] {
  const output = get(definition, "graphs", graph, "output");
  if (output !== undefined) return within(root, output);
  const paths = nodesOf(definition, graph).flatMap(pathsOf);
  return [root, ...paths.map((path) => path.replace(/^nodes/, root))];
}

/** The paths into data, or into the part of an expression that is written out. */
function within(root: string, value: Json | undefined, depth = DATA_DEPTH): string[] {
  const keys = isObject(value) && depth > 0 ? keysOf(value) : [];
  if (keys.some((key) => key.startsWith("$"))) return [root];
  return [root, ...keys.flatMap((key) => within(`${root}.${key}`, get(value, key), depth - 1))];
}
