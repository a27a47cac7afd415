/** What can be done to the Loop on its canvas. Each changes a draft, and gives what to select. */

import {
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
  set,
  textOf,
} from "../json/value.js";
import { firstCondition } from "./graph-changes.js";
import { stepPath } from "./loop-sheet.js";
import { ofKind, type Part } from "./parts.js";

const stepOf = (graph: string) => ({ graph, input: ref("input"), transitions: [{ end: "done" }] });

/** One that does what the definition did without it. */
export function addLoop(draft: JsonObject): void {
  delete draft.entry;
  const steps = { first: stepOf("main") };
  draft.loop = { entry: "first", maxIterations: 10, state: {}, steps, output: ref("result") };
}

/** It goes between the step `after` and where that went by default. */
export function addStep(draft: JsonObject, graph: string, after?: string): string {
  const name = freshName(graph, keysOf(get(draft, "loop", "steps")));
  const last = after && objectsOf(get(draft, ...stepPath(after), "transitions")).at(-1);
  set(draft, stepPath(name), { ...stepOf(graph), ...(last && { transitions: [{ ...last }] }) });
  if (last) retarget(last, { next: name });
  return pointerOf(stepPath(name));
}

export function retarget(transition: JsonObject, target: JsonObject): void {
  delete transition.next;
  delete transition.end;
  Object.assign(transition, target);
}

/** The last transition is the default, so a new one comes before it, with a condition. */
export function addTransition(draft: JsonObject, step: string, target: JsonObject): string {
  const path = [...stepPath(step), "transitions"];
  const all = listOf(get(draft, ...path));
  const at = Math.max(0, all.length - 1);
  const added = all.length > 0 ? { when: firstCondition("result"), ...target } : target;
  set(draft, path, all.toSpliced(at, 0, added));
  return pointerOf([...path, at]);
}

export function removeFromLoop(draft: JsonObject, parts: readonly Part[]): void {
  const steps = new Set<Json | undefined>(ofKind(parts, "step").map(({ name }) => name));
  const reasons = new Set<Json | undefined>(ofKind(parts, "end").map(({ reason }) => reason));
  const chosen = new Set(ofKind(parts, "transition").map(({ path }) => get(draft, ...path)));
  for (const name of steps) set(draft, stepPath(textOf(name)), undefined);

  const remaining = keysOf(get(draft, "loop", "steps"));
  for (const path of remaining.map((name) => [...stepPath(name), "transitions"])) {
    const all = objectsOf(get(draft, ...path));
    const kept = all.filter((it) => !chosen.has(it) && !steps.has(it.next) && !reasons.has(it.end));
    if (kept.length === all.length) continue;
    // A step must go somewhere, and dropping a condition would change what the others mean.
    const needsDefault = kept.length === 0 || kept.at(-1)?.when !== undefined;
    set(draft, path, needsDefault ? [...kept, { end: "done" }] : kept);
  }
  if (steps.has(get(draft, "loop", "entry")) && remaining[0] !== undefined) {
    set(draft, ["loop", "entry"], remaining[0]);
  }
}

export function copyOfSteps(definition: JsonObject, parts: readonly Part[]) {
  const steps = ofKind(parts, "step").map(({ name, path }) => [name, get(definition, ...path)]);
  return steps.length > 0 ? { steps: Object.fromEntries(steps) } : undefined;
}

export function pasteSteps(draft: JsonObject, pasted: Json): string[] {
  const taken = keysOf(get(draft, "loop", "steps"));
  const names = new Map<Json | undefined, string>();
  for (const name of keysOf(get(pasted, "steps"))) {
    names.set(name, freshName(name, [...taken, ...names.values()]));
  }
  return [...names].flatMap(([old, name]) => {
    const step = get(pasted, "steps", textOf(old));
    if (!isObject(step)) return [];
    for (const transition of objectsOf(step.transitions)) {
      const next = names.get(transition.next);
      if (next !== undefined) transition.next = next;
    }
    set(draft, stepPath(name), step);
    return pointerOf(stepPath(name));
  });
}
