/** An outline as boxes and arrows. Mermaid and the view of a run both draw this. */

import type { GraphOutline, LoopOutline, NodeOutline, Outline } from "./outline.js";

export interface Diagram {
  readonly boxes: Box[];
  readonly arrows: Arrow[];
}

export interface Box {
  readonly kind: "node" | "call" | "agent" | "tool" | "repeat" | "step" | "terminal";
  readonly title: string;
  readonly notes: readonly string[];
  /** Of a node, call or tool: the ids that lead to it, such as `prepare/loaded` or `chat:refund`. */
  readonly path?: string;
  /** Of a node, a call or an agent node. */
  readonly node?: NodeOutline;
  /** What a call, an agent node or a local loop holds. */
  readonly inside?: Diagram;
}

/** Joins two boxes of the same diagram. */
export interface Arrow {
  readonly from: Box;
  readonly to: Box;
  readonly label: string;
}

/** A Graph that runs by itself, or the Loop. */
export interface Sheet extends Diagram {
  readonly title: string;
  readonly notes: readonly string[];
  /** The Graph's name. The Loop has none. */
  readonly graph?: string;
}

/** The words of a diagram. Those that take a text put it in their place. */
export const ENGLISH = {
  loop: "Loop",
  start: "start",
  else: "else",
  agent: "agent",
  afterAny: "after any",
  forEach: "for each",
  graph: (name: string) => `Graph ${name}`,
  runs: (name: string) => `runs ${name}`,
  end: (reason: string) => `end ${reason}`,
  atMost: (times: number) => `at most ${times}×`,
  repeat: (times: number) => `repeat ${times}×`,
  repeatUpTo: (times: number) => `repeat up to ${times}×`,
  attempts: (count: number) => `up to ${count} attempts`,
  while: (condition: string) => `while ${condition}`,
  until: (condition: string) => `until ${condition}`,
  if: (condition: string) => `if ${condition}`,
  from: (node: string) => `from ${node}`,
  to: (node: string) => `to ${node}`,
};

type Words = typeof ENGLISH;

/** A condition can hold a whole document as a constant. */
const MAX_LABEL_LENGTH = 160;

/**
 * The Loop, if there is one, then each Graph that a step runs, that is a tool, or that no other Graph
 * calls. A tool's Graph is drawn once, however many agents have it.
 */
export function sheetsOf(outline: Outline, words = ENGLISH): Sheet[] {
  const { graphs, loop } = outline;
  const called = new Set(graphs.flatMap(({ nodes }) => nodes.map((node) => node.graph)));
  const entries = new Set(
    loop?.steps.map((step) => step.graph) ?? [graphs.findIndex(({ name }) => name === "main")],
  );
  const tools = graphs.flatMap(({ nodes }) => nodes.flatMap((node) => node.tools ?? []));
  for (const { graph } of tools) if (graph !== undefined) entries.add(graph);
  for (const index of graphs.keys()) if (!called.has(index)) entries.add(index);

  const sheets = [...entries].map((index) => {
    const graph = at(graphs, index);
    const diagram = drawGraph(outline, graph, "", words);
    return { title: words.graph(graph.name), notes: [], graph: graph.name, ...diagram };
  });
  return loop ? [drawLoop(outline, loop, words), ...sheets] : sheets;
}

function drawLoop({ graphs }: Outline, loop: LoopOutline, words: Words): Sheet {
  const steps = loop.steps.map(
    ({ name, graph }): Box => ({
      kind: "step",
      title: name,
      notes: [words.runs(at(graphs, graph).name)],
    }),
  );
  const [start, ends] = [terminal(words.start), new Terminals()];
  const arrows = loop.steps.flatMap(({ transitions }, index) =>
    transitions.map(({ to, when }, position) => {
      // The first transition that holds is taken, so the order matters among several conditions.
      const order = transitions.length > 2 ? `(${position + 1}) ` : "";
      const otherwise = position > 0 ? words.else : "";
      return {
        from: at(steps, index),
        to: typeof to === "number" ? at(steps, to) : ends.named(words.end(to)),
        label: when === undefined ? otherwise : order + shortened(when),
      };
    }),
  );
  return {
    title: words.loop,
    notes: [words.atMost(loop.maxIterations), ...clause(words.while, loop.while)],
    boxes: [start, ...steps, ...ends.values()],
    arrows: [{ from: start, to: at(steps, loop.entry), label: "" }, ...arrows],
  };
}

/** `prefix` is the path of the call, with a slash, or else empty. */
function drawGraph(outline: Outline, graph: GraphOutline, prefix: string, words: Words): Diagram {
  const diagram: Diagram = { boxes: [], arrows: [] };
  const repeats = graph.loops
    .toSorted((left, right) => right.members.length - left.members.length)
    .map(({ members, rounds, until }) => {
      const title = (until ? words.repeatUpTo : words.repeat)(rounds);
      const notes = clause(words.until, until);
      const box: Box = { kind: "repeat", title, notes, inside: { boxes: [], arrows: [] } };
      return { box, members };
    });

  // The way to each node: the local loops around it from the outside in, then its own box.
  const ways = graph.nodes.map((): Box[] => []);
  for (const { box, members } of repeats) for (const member of members) at(ways, member).push(box);
  for (const [index, node] of graph.nodes.entries()) {
    at(ways, index).push(drawNode(outline, node, prefix, words));
  }
  const holder = (way: Box[], depth: number) => way[depth - 1]?.inside ?? diagram;
  const placed = new Set<Box>();
  for (const way of ways) {
    for (const [depth, box] of way.entries()) {
      if (!placed.has(box)) holder(way, depth).boxes.push(box);
      placed.add(box);
    }
  }

  const terminals = new Terminals();
  const membersOf = new Map(repeats.map(({ box, members }) => [box, members]));
  const wayTo = (end: number | string) =>
    typeof end === "number" ? at(ways, end) : [terminals.named(end)];
  for (const { from, to, when } of graph.connections) {
    const [source, target] = [wayTo(from), wayTo(to)];
    const depth = source.findIndex((box, level) => box !== target[level]);
    // An arrow stops at the border of a local loop, and names its node unless that is the obvious one.
    const inner = (way: Box[], node: number | string, obvious: 0 | -1) => {
      const members = membersOf.get(at(way, depth));
      return members && members.at(obvious) !== node ? at(way, -1).title : undefined;
    };
    const label = [
      ...clause(words.from, inner(source, from, -1)),
      ...clause(words.to, inner(target, to, 0)),
      ...clause(words.if, when),
    ].join(" ");
    holder(source, depth).arrows.push({ from: at(source, depth), to: at(target, depth), label });
  }
  diagram.boxes.push(...terminals.values());
  return diagram;
}

function drawNode(outline: Outline, node: NodeOutline, prefix: string, words: Words): Box {
  const path = prefix + node.id;
  const traits = [
    node.joinsAny && words.afterAny,
    node.hasForEach && words.forEach,
    node.maxAttempts && words.attempts(node.maxAttempts),
  ].filter(Boolean);
  const box = (kind: Box["kind"], what: string): Box => {
    const notes = traits.length > 0 ? [what, traits.join(", ")] : [what];
    return { kind, title: node.id, notes, path, node };
  };
  if (node.tools?.length)
    return { ...box("agent", words.agent), inside: drawTools(node.tools, path) };
  if (node.tools) return box("node", words.agent);
  if (node.graph === undefined) return box("node", node.type as string);
  const graph = at(outline.graphs, node.graph);
  const inside = drawGraph(outline, graph, `${path}/`, words);
  return { ...box("call", words.graph(graph.name)), inside };
}

/** The model stands for all that the agent node does itself, and so has its path. */
function drawTools(tools: NonNullable<NodeOutline["tools"]>, path: string): Diagram {
  const model: Box = { kind: "node", title: "model", notes: [], path };
  const boxes = tools.map(({ name, graph }): Box => {
    const what = graph !== undefined ? `runs Graph ${name}` : name.includes("/") ? "MCP" : "tool";
    return { kind: "tool", title: name, notes: [what], path: toolPath(path, name) };
  });
  return { boxes: [model, ...boxes], arrows: boxes.map((to) => ({ from: model, to, label: "" })) };
}

export const toolPath = (agent: string, tool: string) => `${agent}:${tool}`;

const terminal = (title: string): Box => ({ kind: "terminal", title, notes: [] });

/** One box for each name that is asked for. */
class Terminals extends Map<string, Box> {
  named(title: string): Box {
    const box = this.get(title) ?? terminal(title);
    this.set(title, box);
    return box;
  }
}

const clause = (phrase: (text: string) => string, text: string | undefined) =>
  text === undefined ? [] : [phrase(shortened(text))];

function shortened(text: string): string {
  const characters = [...text];
  if (characters.length <= MAX_LABEL_LENGTH) return text;
  return `${characters.slice(0, MAX_LABEL_LENGTH).join("")}…`;
}

/** The compiler has resolved every position. */
const at = <T>(list: readonly T[], position: number) => list.at(position) as T;
