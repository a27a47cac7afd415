/** An outline as boxes and arrows. Mermaid and the report's page both draw this. */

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

/** A condition can hold a whole document as a constant. */
const MAX_LABEL_LENGTH = 160;

/**
 * The Loop, if there is one, then each Graph that a step runs, that is a tool, or that no other Graph
 * calls. A tool's Graph is drawn once, however many agents have it.
 */
export function sheetsOf(outline: Outline): Sheet[] {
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
    const diagram = drawGraph(outline, graph, "");
    return { title: `Graph ${graph.name}`, notes: [], graph: graph.name, ...diagram };
  });
  return loop ? [drawLoop(outline, loop), ...sheets] : sheets;
}

function drawLoop({ graphs }: Outline, loop: LoopOutline): Sheet {
  const steps = loop.steps.map(
    ({ name, graph }): Box => ({
      kind: "step",
      title: name,
      notes: [`runs ${at(graphs, graph).name}`],
    }),
  );
  const [start, ends] = [terminal("start"), new Terminals()];
  const arrows = loop.steps.flatMap(({ transitions }, index) =>
    transitions.map(({ to, when }, position) => {
      // The first transition that holds is taken, so the order matters among several conditions.
      const order = transitions.length > 2 ? `(${position + 1}) ` : "";
      const otherwise = position > 0 ? "else" : "";
      return {
        from: at(steps, index),
        to: typeof to === "number" ? at(steps, to) : ends.named(`end ${to}`),
        label: when === undefined ? otherwise : order + shortened(when),
      };
    }),
  );
  return {
    title: "Loop",
    notes: [`at most ${loop.maxIterations}×`, ...clause("while", loop.while)],
    boxes: [start, ...steps, ...ends.values()],
    arrows: [{ from: start, to: at(steps, loop.entry), label: "" }, ...arrows],
  };
}

/** `prefix` is the path of the call, with a slash, or else empty. */
function drawGraph(outline: Outline, graph: GraphOutline, prefix: string): Diagram {
  const diagram: Diagram = { boxes: [], arrows: [] };
  const repeats = graph.loops
    .toSorted((left, right) => right.members.length - left.members.length)
    .map(({ members, rounds, until }) => {
      const [title, notes] = [`repeat ${until ? "up to " : ""}${rounds}×`, clause("until", until)];
      const box: Box = { kind: "repeat", title, notes, inside: { boxes: [], arrows: [] } };
      return { box, members };
    });

  // The way to each node: the local loops around it from the outside in, then its own box.
  const ways = graph.nodes.map((): Box[] => []);
  for (const { box, members } of repeats) for (const member of members) at(ways, member).push(box);
  for (const [index, node] of graph.nodes.entries()) {
    at(ways, index).push(drawNode(outline, node, prefix));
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
      ...clause("from", inner(source, from, -1)),
      ...clause("to", inner(target, to, 0)),
      ...clause("if", when),
    ].join(" ");
    holder(source, depth).arrows.push({ from: at(source, depth), to: at(target, depth), label });
  }
  diagram.boxes.push(...terminals.values());
  return diagram;
}

function drawNode(outline: Outline, node: NodeOutline, prefix: string): Box {
  const path = prefix + node.id;
  const traits = [
    node.joinsAny && "after any",
    node.hasForEach && "for each",
    node.maxAttempts && `up to ${node.maxAttempts} attempts`,
  ].filter(Boolean);
  const box = (kind: Box["kind"], what: string): Box => {
    const notes = traits.length > 0 ? [what, traits.join(", ")] : [what];
    return { kind, title: node.id, notes, path };
  };
  if (node.tools?.length) return { ...box("agent", "agent"), inside: drawTools(node.tools, path) };
  if (node.tools) return box("node", "agent");
  if (node.graph === undefined) return box("node", node.type as string);
  const graph = at(outline.graphs, node.graph);
  const inside = drawGraph(outline, graph, `${path}/`);
  return { ...box("call", `Graph ${graph.name}`), inside };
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

const clause = (word: string, text: string | undefined) =>
  text === undefined ? [] : [`${word} ${shortened(text)}`];

function shortened(text: string): string {
  const characters = [...text];
  if (characters.length <= MAX_LABEL_LENGTH) return text;
  return `${characters.slice(0, MAX_LABEL_LENGTH).join("")}…`;
}

/** The compiler has resolved every position. */
const at = <T>(list: readonly T[], position: number) => list.at(position) as T;
