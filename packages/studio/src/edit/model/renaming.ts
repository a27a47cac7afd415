/** A new name for a node, a Graph or a step, in every place that uses the old one. */

import {
  get,
  isObject,
  type Json,
  type JsonObject,
  keysOf,
  listOf,
  objectsOf,
  type Path,
  set,
  textOf,
} from "../json/value.js";
import { expressionsOf, redirect } from "./expressions.js";

export const nodesOf = (definition: Json | undefined, graph: string) =>
  objectsOf(get(definition, "graphs", graph, "nodes"));

export const idsOf = (definition: Json | undefined, graph: string) =>
  nodesOf(definition, graph).map((node) => textOf(node.id));

export const stepsOf = (definition: Json) =>
  keysOf(get(definition, "loop", "steps"))
    .map((name) => get(definition, "loop", "steps", name))
    .filter(isObject);

function replace(holders: readonly JsonObject[], keys: string[], from: string, to: string): void {
  for (const holder of holders) for (const key of keys) if (holder[key] === from) holder[key] = to;
}

function renameKey(root: Json, parent: Path, from: string, to: string): void {
  const value = get(root, ...parent, from);
  if (value === undefined) return;
  set(root, [...parent, from], undefined);
  set(root, [...parent, to], value);
}

/** Within one Graph, which may also be a part of one that is about to be pasted. */
export function renameWithin(graph: Json | undefined, from: string, to: string): void {
  const nodes = objectsOf(get(graph, "nodes"));
  replace(nodes, ["id"], from, to);
  for (const node of nodes.filter(({ dependsOn }) => listOf(dependsOn).includes(from))) {
    node.dependsOn = listOf(node.dependsOn).map((id) => (id === from ? to : id));
  }
  replace(objectsOf(get(graph, "conditions")), ["from", "to"], from, to);
  replace(objectsOf(get(graph, "loops")), ["entry", "end"], from, to);
  redirect([...nodes.flatMap(expressionsOf), get(graph, "output")], `nodes.${from}`, `nodes.${to}`);
}

export function renameNode(draft: JsonObject, path: Path, to: string): void {
  const [graph, from] = [`${path[1]}`, textOf(get(draft, ...path, "id"))];
  set(draft, [...path, "id"], to);
  // What refers to an id that two nodes had stays with the other one.
  if (from === "" || idsOf(draft, graph).includes(from)) return;
  renameWithin(get(draft, "graphs", graph), from, to);
  rebind(draft, graph, from, to);
  if (get(draft, "graphs", graph, "output") === undefined) renameInValue(draft, graph, from, to);
}

/** The value of a Graph without `output` has its nodes' ids as keys, which its users read. */
function renameInValue(draft: JsonObject, graph: string, from: string, to: string): void {
  const inResult = (values: (Json | undefined)[]) =>
    redirect(values, `result.${from}`, `result.${to}`);
  for (const name of keysOf(draft.graphs)) {
    const [caller, nodes] = [get(draft, "graphs", name), nodesOf(draft, name)];
    for (const id of nodes.filter((it) => it.graph === graph).map((it) => textOf(it.id))) {
      const readers = [...nodes.flatMap(expressionsOf), get(caller, "output")];
      redirect(readers, `nodes.${id}.${from}`, `nodes.${id}.${to}`);
      inResult(objectsOf(get(caller, "conditions")).filter((it) => it.from === id));
      inResult(objectsOf(get(caller, "loops")).filter((it) => it.end === id));
    }
  }
  const steps = stepsOf(draft).filter((step) => step.graph === graph);
  inResult(steps.flatMap((step) => [step.assign, step.transitions]));
  if (steps.length > 0 && steps.length === stepsOf(draft).length) {
    inResult([get(draft, "loop", "output")]);
  }
}

/** Renames a node in the paths that `deployment.bindings` pins. Without `to`, it unpins them. */
export function rebind(draft: JsonObject, graph: string, from: string, to?: string): void {
  for (const entry of keysOf(get(draft, "deployment", "bindings"))) {
    const table = ["deployment", "bindings", entry];
    for (const leaf of keysOf(get(draft, ...table))) {
      let within = entry;
      let isNamed = false;
      const renamed = leaf.replace(/(?<=^|\/)[^/#]+/g, (id) => {
        const isIt = within === graph && id === from;
        within = textOf(nodesOf(draft, within).find((it) => it.id === id)?.graph);
        isNamed ||= isIt;
        return isIt ? (to ?? id) : id;
      });
      if (!isNamed) continue;
      if (to === undefined) set(draft, [...table, leaf], undefined);
      else renameKey(draft, table, leaf, renamed);
    }
  }
}

export function renameGraph(draft: JsonObject, from: string, to: string): void {
  const nodes = keysOf(draft.graphs).flatMap((name) => nodesOf(draft, name));
  const tools = nodes.flatMap((node) => objectsOf(node.tools));
  replace([...nodes, ...tools, ...stepsOf(draft)], ["graph"], from, to);
  renameKey(draft, ["graphs"], from, to);
  renameKey(draft, ["deployment", "bindings"], from, to);
}

export function renameStep(draft: JsonObject, from: string, to: string): void {
  replace(objectsOf([draft.loop ?? null]), ["entry"], from, to);
  const transitions = stepsOf(draft).flatMap((step) => objectsOf(step.transitions));
  replace(transitions, ["next"], from, to);
  renameKey(draft, ["loop", "steps"], from, to);
}

export function renameReason(draft: JsonObject, from: string, to: string): void {
  const transitions = stepsOf(draft).flatMap((step) => objectsOf(step.transitions));
  replace(transitions, ["end"], from, to);
}
