/** The Loop and the Graphs, with the status of each step and node. */

import type { Call, Report } from "../data.js";
import { type Box, type Sheet, sheetsOf } from "../diagram.js";
import { callsByBox, groupBy, mostPressing, nodeKey, timeOf, total, wasMade } from "./calls.js";
import { button, element, fill, moved, panel, setAttributes } from "./dom.js";
import { draw } from "./drawing.js";
import { duration, number, sign } from "./format.js";
import type { Choose, View } from "./view.js";

const ZOOM_STEP = 1.25;
/** Fitting stops where text would become hard to read. */
const SMALLEST_FIT = 0.7;
const MARGIN = 40;

export function graphPanel(report: Report, choose: Choose): View & { arrange(): void } {
  /** By the key of a node, or the name of a step. */
  const faces = new Map<string, Face>();
  const drawings = sheetsOf(report.outline).map((sheet) => {
    const drawing = draw(sheet, (box) => {
      if (box.kind === "terminal") return element("div", { class: "terminal" }, box.title);
      const face = new Face(box, choose);
      faces.set(
        box.path ? nodeKey({ graphId: sheet.graph ?? "", path: box.path }) : box.title,
        face,
      );
      return face.element;
    });
    return { ...drawing, element: captioned(sheet, drawing.element) };
  });
  const sheets = element(
    "div",
    { class: "sheets" },
    drawings.map((it) => it.element),
  );
  const viewport = element("div", { class: "scroller" }, sheets);

  // The whole drawing is one stop for the Tab key.
  const buttons = [...faces.values()].map((face) => face.element);
  let current = buttons[0];
  const makeCurrent = (next: HTMLButtonElement) => {
    current?.setAttribute("tabindex", "-1");
    current = next;
    current.setAttribute("tabindex", "0");
  };
  if (current) makeCurrent(current);
  sheets.addEventListener("focusin", ({ target }) => makeCurrent(target as HTMLButtonElement));
  sheets.addEventListener("keydown", (event) => {
    const from = buttons.indexOf(event.target as HTMLButtonElement);
    const to = moved(event.key, from, buttons.length, 10);
    if (to === undefined) return;
    event.preventDefault();
    buttons[to]?.focus();
  });

  let zoom = 1;
  const setZoom = (factor: number) => {
    zoom = Math.max(0.1, Math.min(2, factor));
    sheets.style.zoom = String(zoom);
  };
  let width = 0;
  const fit = () => {
    setZoom(Math.max(SMALLEST_FIT, Math.min(1, viewport.clientWidth / width)));
    viewport.scrollLeft = (viewport.scrollWidth - viewport.clientWidth) / 2;
  };
  const widen = () => {
    widener.ariaPressed = String(root.classList.toggle("wide"));
    fit();
  };
  const widener = button("Widen", widen, { "aria-pressed": false });
  const tools = [
    element("output", {}, "Too large for arrows"),
    widener,
    button("−", () => setZoom(zoom / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button("+", () => setZoom(zoom * ZOOM_STEP), { "aria-label": "Zoom in" }),
  ];
  const root = panel("Graph", tools, viewport);
  let selected: Face | undefined;

  return {
    element: root,
    arrange() {
      const measured = drawings.map((drawing) => drawing.measure());
      for (const { place } of measured) place();
      width = measured.reduce((widest, it) => Math.max(widest, it.width), 0) + MARGIN;
      root.style.setProperty("--wanted-width", `${width}px`);
      fit();
      widener.hidden = width <= viewport.clientWidth;
    },
    show(calls) {
      const [byNode, byStep] = [callsByBox(calls), groupBy(calls, (call) => call.step)];
      for (const [key, face] of faces) face.show(byNode.get(key) ?? byStep.get(key) ?? []);
    },
    select(call) {
      selected?.element.removeAttribute("aria-current");
      selected = call && faces.get(nodeKey(call));
      if (!selected) return;
      selected.element.setAttribute("aria-current", "true");
      makeCurrent(selected.element);
      reveal(selected.element, viewport);
    },
  };
}

/** The button of a node or a step. */
class Face {
  readonly element: HTMLButtonElement;
  readonly #box: Box;
  readonly #heading = element("span", { class: "heading" });
  #call: Call | undefined;

  constructor(box: Box, choose: Choose) {
    const notes = box.notes.map((note) => element("small", {}, note));
    const attributes = { class: `box ${box.kind}`, tabindex: -1, title: box.path ?? box.title };
    this.#box = box;
    this.element = element("button", attributes, this.#heading, notes);
    this.element.addEventListener("click", () => this.#call && choose(this.#call));
  }

  show(calls: readonly Call[]): void {
    this.#call = mostPressing(calls);
    const status = this.#call?.status ?? "idle";
    setAttributes(this.element, { "data-status": status, "aria-disabled": !this.#call });
    fill(this.#heading, [
      sign(status),
      element("b", {}, this.#box.title),
      element("span", { class: "amount" }, this.#amount(calls)),
    ]);
  }

  /** How often it ran, or else for how long. */
  #amount(calls: readonly Call[]): string {
    const isStep = this.#box.kind === "step";
    const made = calls.filter(wasMade);
    const count = isStep ? new Set(calls.map((call) => call.iteration)).size : made.length;
    if (count > 1) return `${number(count)}×`;
    const milliseconds = isStep ? 0 : total(made, timeOf);
    return milliseconds > 0 ? duration(milliseconds) : "";
  }
}

function captioned({ title, notes }: Sheet, diagram: HTMLElement): HTMLElement {
  const caption = element("figcaption", {}, element("b", {}, title), notes.join(" · "));
  return element("figure", {}, caption, diagram);
}

/** Unlike `scrollIntoView`, this leaves the page itself where it is. */
function reveal(target: HTMLElement, viewport: HTMLElement): void {
  const [inner, outer] = [target.getBoundingClientRect(), viewport.getBoundingClientRect()];
  const shift = (start: "top" | "left", end: "bottom" | "right") =>
    inner[start] >= outer[start] && inner[end] <= outer[end]
      ? 0
      : (inner[start] + inner[end] - outer[start] - outer[end]) / 2;
  viewport.scrollBy(shift("left", "right"), shift("top", "bottom"));
}
