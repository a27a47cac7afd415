/**
 * The node whose text is the run's result. Only its words are shown as they are written: another
 * node's may be a draft or a verdict that the definition keeps to itself.
 */

import type { AgentDefinition, AgentGraph } from "../../runtime/agent/definition.js";
import type { SampleOutput } from "../../worker/infer/types.js";
import { textOf } from "../text.js";
import { isObject } from "./fields.js";

const SAMPLE = "INFER.REASONING.SAMPLE";

/** Tells a run's calls of that node from all others. */
export class Speaker {
  #candidates: readonly string[];

  constructor(definition: AgentDefinition) {
    this.#candidates = speakersOf(definition);
  }

  /** The step, counted from 1, if the call asks the speaker's model for a reply. */
  stepOf({ node, nodeId }: { node: string; nodeId: string }): number | undefined {
    // `chat:2`, `chat:2.model2`, or a SAMPLE node's own id. Not `chat:2.summary`.
    const [, leaf, step = 1] = /^([^:]+)(?::(\d+)(?:\.(?:model)?\d+)*)?$/.exec(nodeId) ?? [];
    if (node !== SAMPLE || leaf === undefined || !this.#candidates.includes(leaf)) return undefined;
    this.#candidates = [leaf];
    return Number(step);
  }
}

const known = new WeakMap<AgentDefinition, readonly string[]>();

/** There are several where conditions choose between them. */
export function speakersOf(definition: AgentDefinition): readonly string[] {
  let speakers = known.get(definition);
  if (!speakers) {
    speakers = definition.loop ? [] : findSpeakers(definition.graphs.main as AgentGraph);
    known.set(definition, speakers);
  }
  return speakers;
}

function findSpeakers({ nodes, output, conditions = [], loops = [] }: AgentGraph): string[] {
  const only = nodes.length === 1 ? [`nodes.${nodes[0]?.id}`] : [];
  const paths = output === undefined ? only : pathsIn(output);
  const speakers = nodes.filter((node) => {
    if (node.kind === "subgraph" || node.forEach) return false;
    const isText = (path: string) => paths.includes(`nodes.${node.id}${path}`);
    return node.kind === "agent"
      ? node.outputFormat === undefined && (isText("") || isText(".text"))
      : node.type === SAMPLE && isText(".output.message.content");
  });
  const isChosen = ({ id }: { id: string }) => conditions.some(({ to }) => to === id);
  const isSure = paths.length === 1 || speakers.every(isChosen);
  return isSure && loops.length === 0 ? speakers.map(({ id }) => id) : [];
}

/** The paths whose value an expression may give unchanged. */
function pathsIn(expression: unknown): string[] {
  if (!isObject(expression) || typeof expression.$ref !== "string") return [];
  return [expression.$ref, ...pathsIn(expression.default)];
}

/** What a model call came to, unless it failed. Middleware may have changed what was streamed. */
export function replyIn(result: unknown) {
  const { output } = (result ?? {}) as { output?: SampleOutput };
  if (!output?.message) return undefined;
  const { message, finishReason, actionRequests: requests = [] } = output;
  return { text: textOf(message.content), isCutOff: finishReason === "length", requests };
}

export const isSameText = (one: string, other: string) => one.trim() === other.trim();
