/** Where the parts of a drawing go, from top to bottom. */

import { type EdgeLabel, Graph, layout as runDagre } from "@dagrejs/dagre";
import type { Card, Drawing, Frame, Wire } from "./drawing.js";
import { cardSize, headingWidth, INSET, labelSize, type Size } from "./sizes.js";

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Rect extends Point, Size {}

export interface Route {
  /** The points that a wire passes between its two cards. */
  readonly through: readonly Point[];
  /** The middle of its label. */
  readonly label?: Point | undefined;
  /** It takes no care to avoid cards. */
  readonly isDirect?: boolean;
}

export interface Layout extends Size {
  /** Of cards and frames. */
  readonly rects: Map<string, Rect>;
  readonly routes: Map<string, Route>;
}

const GAP = { across: 28, down: 44 };
/** Past these, layers would be too wide to read or too slow to order, and a grid is used. */
const MAX = { cards: 800, sideBySide: 40, spannedRows: 1500, width: 12_000 };
const GRID_COLUMNS = 12;

export function layOut(drawing: Drawing): Layout {
  const inner = new Map<string, Layout>();
  const sizes = new Map<string, Size>();
  for (const card of drawing.cards) {
    const inside = card.inside && layOut(card.inside);
    if (inside) inner.set(card.id, inside);
    sizes.set(card.id, inside ? around(card, inside) : cardSize(card));
  }
  const wires = drawing.wires.filter(({ from, to }) => sizes.has(from) && sizes.has(to));
  const depths = depthsOf([...sizes.keys()], wires);
  const rows = [...Map.groupBy(depths.keys(), (id) => depths.get(id)).values()];
  const span = ({ from, to }: Wire) => Math.abs(Number(depths.get(to)) - Number(depths.get(from)));
  const isTooLarge =
    sizes.size > MAX.cards ||
    rows.some((row) => row.length > MAX.sideBySide) ||
    wires.reduce((sum, wire) => sum + span(wire), 0) > MAX.spannedRows;
  const isRow = wires.length === 0 && !drawing.frames?.length;
  const layers = isTooLarge || isRow ? undefined : inLayers(drawing, sizes, wires);
  // Wires that cross much push layers far apart.
  const whole = layers && layers.width <= MAX.width ? layers : inGrid(drawing, rows, sizes, wires);

  for (const [id, inside] of inner) {
    const { x, y, width } = whole.rects.get(id) as Rect;
    copy(inside, whole, { x: x + (width - inside.width) / 2, y: y + INSET.top });
  }
  return whole;
}

const around = (card: Card, { width, height }: Size): Size => ({
  width: Math.max(width + 2 * INSET.side, headingWidth(card)),
  height: height + INSET.top + INSET.bottom,
});

function copy(from: Layout, to: Layout, by: Point): void {
  const moved = <T extends Point>(it: T): T => ({ ...it, x: it.x + by.x, y: it.y + by.y });
  for (const [id, rect] of from.rects) to.rects.set(id, moved(rect));
  for (const [id, route] of from.routes) {
    const label = route.label && moved(route.label);
    to.routes.set(id, { ...route, through: route.through.map(moved), label });
  }
}

/** The longest way to each card, the nearest first. What a cycle holds up comes last. */
function depthsOf(ids: readonly string[], wires: readonly Wire[]): Map<string, number> {
  const leaving = Map.groupBy(wires, (wire) => wire.from);
  const unmet = new Map(ids.map((id) => [id, 0]));
  for (const { to } of wires) unmet.set(to, Number(unmet.get(to)) + 1);
  const depths = new Map(ids.filter((id) => unmet.get(id) === 0).map((id) => [id, 0]));
  let deepest = 0;
  for (const [id, depth] of depths) {
    deepest = depth;
    for (const { to } of leaving.get(id) ?? []) {
      unmet.set(to, Number(unmet.get(to)) - 1);
      if (unmet.get(to) === 0) depths.set(to, depth + 1);
    }
  }
  for (const id of ids) if (!depths.has(id)) depths.set(id, ++deepest);
  return depths;
}

function inLayers(drawing: Drawing, sizes: Map<string, Size>, wires: readonly Wire[]): Layout {
  const frames = usedFrames(drawing);
  const graph = new Graph({ multigraph: true, compound: frames.length > 0 });
  // Dagre keeps names as the keys of plain objects, which an id such as `constructor` would upset.
  const names = new Map([...drawing.cards, ...frames].map(({ id }, at) => [id, `n${at}`]));
  const nameOf = (id: string) => names.get(id) as string;
  const ranksep = frames.length > 0 ? GAP.down + 20 : GAP.down;
  const ranker = sizes.size > 100 ? "tight-tree" : "network-simplex";
  graph.setGraph({ nodesep: GAP.across, edgesep: 18, ranksep, ranker });
  for (const [id, size] of sizes) graph.setNode(nameOf(id), { ...size });
  for (const { id } of frames) graph.setNode(nameOf(id), {});
  for (const { id, frame } of [...drawing.cards, ...frames]) {
    if (frame !== undefined && names.has(frame)) graph.setParent(nameOf(id), nameOf(frame));
  }
  const edges = wires.map((wire, at) => {
    const edge: EdgeLabel = wire.label ? { ...labelSize(wire.label), labelpos: "c" } : {};
    graph.setEdge(nameOf(wire.from), nameOf(wire.to), edge, `e${at}`);
    return { wire, edge };
  });
  runDagre(graph);

  const { width = 0, height = 0 } = graph.graph();
  const layout: Layout = { width, height, rects: new Map(), routes: new Map() };
  for (const [id, name] of names) {
    const { x, y, width, height } = graph.node(name) as Rect;
    layout.rects.set(id, { x: x - width / 2, y: y - height / 2, width, height });
  }
  for (const { id } of frames) {
    // Dagre leaves as much room above what a frame holds as below, but a heading goes there.
    const rect = layout.rects.get(id) as Rect;
    layout.rects.set(id, { ...rect, y: rect.y - 10 });
  }
  for (const { wire, edge } of edges) {
    const label = wire.label ? { x: Number(edge.x), y: Number(edge.y) } : undefined;
    layout.routes.set(wire.id, { through: edge.points?.slice(1, -1) ?? [], label });
  }
  return layout;
}

/** A frame around nothing has no place. */
function usedFrames({ cards, frames = [] }: Drawing): Frame[] {
  const used = new Set(cards.map((card) => card.frame));
  for (const id of used) used.add(frames.find((frame) => frame.id === id)?.frame);
  return frames.filter(({ id }) => used.has(id));
}

/** Each row is centred, and wraps. */
function inGrid(
  drawing: Drawing,
  rows: string[][],
  sizes: Map<string, Size>,
  wires: readonly Wire[],
): Layout {
  const columns = Math.max(GRID_COLUMNS, Math.ceil(Math.sqrt(sizes.size) / 2));
  const lines = rows.flatMap((row) => [
    ...Map.groupBy(row, (_, at) => Math.floor(at / columns)).values(),
  ]);
  const sizeOf = (id: string) => sizes.get(id) as Size;
  const widthOf = (line: string[]) =>
    line.reduce((sum, id) => sum + sizeOf(id).width + GAP.across, -GAP.across);
  const width = lines.reduce((widest, line) => Math.max(widest, widthOf(line)), 0);
  const rects = new Map<string, Rect>();
  let y = 0;
  for (const line of lines) {
    let x = (width - widthOf(line)) / 2;
    for (const id of line) {
      rects.set(id, { x, y, ...sizeOf(id) });
      x += sizeOf(id).width + GAP.across;
    }
    y += Math.max(...line.map((id) => sizeOf(id).height)) + GAP.down;
  }
  for (const { id } of usedFrames(drawing)) rects.set(id, frameAround(id, drawing, rects));
  const routes = wires.map(({ id, to }): [string, Route] => {
    const { x, y, width } = rects.get(to) as Rect;
    return [id, { through: [], label: { x: x + width / 2, y: y - GAP.down / 2 }, isDirect: true }];
  });
  return { width, height: Math.max(0, y - GAP.down), rects, routes: new Map(routes) };
}

/** In a grid, other cards may lie within it too. */
function frameAround(id: string, drawing: Drawing, rects: Map<string, Rect>): Rect {
  const within = ({ frame }: Card | Frame) => frame === id;
  const held = [
    ...drawing.cards.filter(within).map((card) => rects.get(card.id) as Rect),
    ...usedFrames(drawing)
      .filter(within)
      .map((frame) => frameAround(frame.id, drawing, rects)),
  ];
  const x = Math.min(...held.map((it) => it.x)) - 10;
  const y = Math.min(...held.map((it) => it.y)) - 34;
  const right = Math.max(...held.map((it) => it.x + it.width)) + 10;
  const bottom = Math.max(...held.map((it) => it.y + it.height)) + 8;
  return { x, y, width: right - x, height: bottom - y };
}
