/** A diagram as elements. The browser measures the text, and `layout` places it. */

import type { Arrow, Box, Diagram } from "../diagram.js";
import { element, vector } from "./dom.js";
import { layOut, type Point, type Rectangle, type Size } from "./layout.js";

export interface Drawing {
  readonly element: HTMLElement;
  /**
   * Call it once the element is in the document. It only reads sizes, and `place` only writes them:
   * mixing the two would make the browser lay the page out again for every box.
   */
  measure(): Size & { place(): void };
}

const PADDING = 14;
const ARROWHEAD = 6;

/** `face` makes the element of a box that holds no others. */
export function draw({ boxes, arrows }: Diagram, face: (box: Box) => HTMLElement): Drawing {
  const parts = boxes.map((box) =>
    box.inside ? group(box, draw(box.inside, face)) : plain(face(box)),
  );
  const labels = arrows.map(({ label }) =>
    label ? element("span", { class: "label", title: label }, label) : undefined,
  );
  const lines = vector("svg", { "aria-hidden": true });
  const canvas = element(
    "div",
    { class: "diagram" },
    lines,
    parts.map((it) => it.element),
    labels,
  );
  const positions = new Map(boxes.map((box, position) => [box, position]));
  const link = ({ from, to }: Arrow, index: number) => ({
    from: positions.get(from) as number,
    to: positions.get(to) as number,
    label: sizeOf(labels[index]),
  });

  function measure() {
    const measured = parts.map((part) => part.measure());
    const layout = layOut(measured, arrows.map(link));
    const place = () => {
      put(canvas, { ...layout, x: 0, y: 0 });
      canvas.classList.toggle("grid", !layout.routes);
      for (const [index, part] of parts.entries()) {
        measured[index]?.place();
        put(part.element, layout.boxes[index] as Rectangle);
      }
      for (const [index, label] of labels.entries()) {
        const route = layout.routes?.[index];
        if (route) lines.append(...arrow(route.points));
        if (route && label) put(label, route.label);
        else label?.remove();
      }
    };
    return { width: layout.width, height: layout.height, place };
  }
  return { element: canvas, measure };
}

function plain(face: HTMLElement): Drawing {
  return { element: face, measure: () => ({ ...sizeOf(face), place() {} }) };
}

function group({ kind, title, notes }: Box, inside: Drawing): Drawing {
  const caption = element("div", { class: "caption" }, element("b", {}, title), notes.join(" · "));
  const attributes = { class: `group ${kind}`, role: "group", "aria-label": title };
  const measure = () => {
    const [top, content] = [sizeOf(caption), inside.measure()];
    const width = Math.max(top.width, content.width + 2 * PADDING);
    const place = () => {
      content.place();
      put(inside.element, { ...content, x: (width - content.width) / 2, y: top.height });
    };
    return { width, height: top.height + content.height + PADDING, place };
  };
  return { element: element("div", attributes, caption, inside.element), measure };
}

function arrow(points: readonly Point[]): SVGElement[] {
  const [x, y] = points.at(-1) as Point;
  const [, before] = points.findLast((point) => point[1] !== y) as Point;
  const base = y - Math.sign(y - before) * ARROWHEAD;
  const stem = [...points.filter((point) => point[1] !== y || point[0] !== x), [x, base] as const];
  const curves = stem.map(([toX, toY], index) => {
    const [fromX, fromY] = stem[index - 1] ?? [];
    if (fromY === undefined) return `M${toX} ${toY}`;
    const middle = (fromY + toY) / 2;
    return `C${fromX} ${middle} ${toX} ${middle} ${toX} ${toY}`;
  });
  return [
    vector("path", { class: "line", d: curves.join("") }),
    vector("path", { class: "head", d: `M${x} ${y}L${x - 3.5} ${base}h7z` }),
  ];
}

/** With room to spare: `offsetWidth` rounds down, and borders keep their width when zoomed out. */
const sizeOf = (measured: HTMLElement | undefined): Size =>
  measured
    ? { width: measured.offsetWidth + 3, height: measured.offsetHeight }
    : { width: 0, height: 0 };

function put({ style }: HTMLElement, { x, y, width, height }: Rectangle): void {
  const [left, top] = [`${Math.round(x)}px`, `${Math.round(y)}px`];
  Object.assign(style, { left, top, width: `${width}px`, height: `${height}px` });
}
