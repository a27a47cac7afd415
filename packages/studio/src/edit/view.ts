/** What the editor shows, and what is selected there. None of it goes into the file. */

import { create } from "zustand";
import { navigate } from "../shell/address.js";
import { useDocument } from "./document.js";
import { get, listOf, pathOf, pointerOf } from "./json/value.js";

/** Stands for the Loop where a Graph's name is expected. No Graph can have this name. */
export const LOOP = "@loop";

interface View {
  /** The canvases that were stepped through. The last is shown. */
  readonly trail: readonly string[];
  /** Pointers into the definition, or ids of what has no place there. */
  readonly selection: readonly string[];
  readonly tab: "canvas" | "json";
  readonly panel: "details" | "assistant";
  /** Where the JSON tab is to put its cursor. */
  readonly cursor: { readonly line: number; readonly column: number } | undefined;
}

export const useView = create<View>(() => ({
  trail: [],
  selection: [],
  tab: "canvas",
  panel: "details",
  cursor: undefined,
}));

export function select(...selection: string[]): void {
  useView.setState({ selection, ...(selection.length > 0 && { panel: "details" }) });
}

export function open(...trail: string[]): void {
  useView.setState({ trail, selection: [], tab: "canvas" });
}

/** The Graph that a pointer leads into, or `LOOP`. */
export function placeOf(pointer = ""): string | undefined {
  const [section, graph] = pathOf(pointer);
  return section === "loop" ? LOOP : section === "graphs" ? graph : undefined;
}

/** Selects what holds the place that `pointer` names, on whichever sheet that is. */
export function pointAt(pointer: string): void {
  const [place, { trail }] = [placeOf(pointer), useView.getState()];
  const isElsewhere = place !== undefined && place !== trail.at(-1);
  useView.setState({ selection: [pointer], ...(isElsewhere && { trail: [place] }) });
}

/** Brings it onto the canvas, with its form. */
export function show(pointer: string): void {
  pointAt(pointer);
  useView.setState({ tab: "canvas", panel: "details" });
}

/** Goes to a node from another page. */
export function showNode(graph: string, id: string): void {
  const nodes = listOf(get(useDocument.getState().definition, "graphs", graph, "nodes"));
  const at = nodes.findIndex((node) => get(node, "id") === id);
  show(pointerOf(at < 0 ? ["graphs", graph] : ["graphs", graph, "nodes", at]));
  navigate("edit");
}
