/** A drawing and its layout as the nodes and edges of React Flow. */

import { Position } from "@xyflow/react";
import type { CardNode } from "./card.js";
import type { Card, Drawing, Mark } from "./drawing.js";
import type { Layout } from "./layout.js";
import type { WireEdge } from "./wire.js";

export interface Elements {
  readonly nodes: CardNode[];
  readonly edges: WireEdge[];
}

const BEHIND_WIRES = { className: "is-frame", zIndex: -1 };
/** Wires cross a frame's heading, and must not strike it through. */
const OVER_WIRES = { className: "is-frame is-crossed", style: { pointerEvents: "none" } } as const;

/** What is the same as in `before` stays the same object, so that React leaves it alone. */
export function elementsOf(
  whole: Drawing,
  { rects, routes }: Layout,
  marks: ReadonlyMap<string, Mark> | undefined,
  selected: ReadonlySet<string> | undefined,
  before: Elements | undefined,
): Elements {
  const { nodes, edges }: Elements = { nodes: [], edges: [] };
  const isSelected = (id: string) => selected?.has(id) ?? false;

  function addNode({ inside, ...card }: Card, isFrame: boolean, hasPorts: boolean): void {
    const { id, title, tools = [] } = card;
    const rect = rects.get(id);
    if (!rect) return;
    const { x, y, width, height } = rect;
    const shown = tools.map((it) => ({
      ...it,
      mark: marks?.get(it.id),
      isSelected: isSelected(it.id),
    }));
    nodes.push({
      id,
      position: { x, y },
      width,
      height,
      measured: { width, height },
      handles: [
        { type: "target", position: Position.Top, x: width / 2, y: 0 },
        { type: "source", position: Position.Bottom, x: width / 2, y: height },
      ],
      selected: isSelected(id),
      ariaLabel: title,
      ...(isFrame && (hasPorts ? BEHIND_WIRES : OVER_WIRES)),
      ...(card.kind === "sheet" && { selectable: false, focusable: false }),
      data: { card, isFrame, hasPorts, mark: marks?.get(id), tools: shown },
    });
  }

  function add({ cards, wires, frames = [] }: Drawing): void {
    const area = (id: string) => (rects.get(id)?.width ?? 0) * (rects.get(id)?.height ?? 0);
    for (const frame of frames.toSorted((left, right) => area(right.id) - area(left.id))) {
      addNode({ ...frame, kind: "repeat" }, true, false);
    }
    for (const card of cards) {
      addNode(card, card.inside !== undefined, true);
      if (card.inside) add(card.inside);
    }
    for (const { id, from: source, to: target, label } of wires) {
      const [from, to, route] = [rects.get(source), rects.get(target), routes.get(id)];
      if (!from || !to || !route) continue;
      const data = { from, to, route, label, mark: marks?.get(id) };
      edges.push({ id, source, target, selected: isSelected(id), data });
    }
  }

  add(whole);
  return { nodes: reusing(nodes, before?.nodes), edges: reusing(edges, before?.edges) };
}

const texts = new WeakMap<object, string>();

function reusing<T extends object>(items: T[], before: T[] = []): T[] {
  const known = new Map(before.map((item) => [texts.get(item), item]));
  return items.map((item) => {
    const text = JSON.stringify(item);
    texts.set(item, text);
    return known.get(text) ?? item;
  });
}
