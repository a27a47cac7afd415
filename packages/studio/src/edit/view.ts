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

/** Opens the canvas that has the place which `pointer` names, and selects what holds it. */
export function show(pointer: string): void {
  const [section, graph] = pathOf(pointer);
  if (section === "loop") open(LOOP);
  else if (section === "graphs" && graph !== undefined) open(graph);
  select(pointer);
}

/** Goes to a node from another page. */
export function showNode(graph: string, id: string): void {
  const nodes = listOf(get(useDocument.getState().definition, "graphs", graph, "nodes"));
  const at = nodes.findIndex((node) => get(node, "id") === id);
  show(pointerOf(at < 0 ? ["graphs", graph] : ["graphs", graph, "nodes", at]));
  navigate("edit");
}
