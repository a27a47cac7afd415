/** What can be selected on a canvas, and where each such part is in the definition. */

import type { Drawing } from "../../../../../js/ui/graph/drawing.js";
import type { Path } from "../json/value.js";

export const [INPUT, OUTPUT, START] = ["@input", "@output", "@start"];

export type Part =
  | { readonly kind: "node"; readonly path: Path }
  | { readonly kind: "tool"; readonly path: Path }
  | { readonly kind: "localLoop"; readonly path: Path }
  | { readonly kind: "input" | "output" | "start" }
  | { readonly kind: "step"; readonly path: Path; readonly name: string }
  | { readonly kind: "transition"; readonly path: Path }
  | { readonly kind: "end"; readonly reason: string }
  | Connection;

/** Its ends are ids of nodes, `@input` or `@output`. `condition` is where its gate is declared. */
export interface Connection {
  readonly kind: "connection";
  readonly from: string;
  readonly to: string;
  readonly condition: Path | undefined;
}

/** A Graph or the Loop, read from a definition that need not be sound. */
export interface Sheet {
  readonly drawing: Drawing;
  /** By their ids in the drawing. That of a part with a `path` is its pointer. */
  readonly parts: ReadonlyMap<string, Part>;
  /** The ids of the parts that hold further places, by the pointers of those. */
  readonly holders: ReadonlyMap<string, string>;
}

/** The id of the innermost part that holds the place, or has this id. */
export function holderOf({ parts, holders }: Sheet, pointer: string): string | undefined {
  for (let at = pointer; at !== ""; at = at.slice(0, Math.max(0, at.lastIndexOf("/")))) {
    const id = parts.has(at) ? at : holders.get(at);
    if (id !== undefined) return id;
  }
  return undefined;
}

export const ofKind = <Kind extends Part["kind"]>(parts: readonly Part[], kind: Kind) =>
  parts.filter((part): part is Part & { kind: Kind } => part.kind === kind);
