/** What a canvas shows. It holds no positions: those come from the layout. */

import type { Status } from "../status.js";

export interface Drawing {
  readonly cards: readonly Card[];
  readonly wires: readonly Wire[];
  readonly frames?: readonly Frame[];
}

export interface Card {
  /** No other card, tool, frame or wire of the whole drawing has it. */
  readonly id: string;
  readonly kind: "node" | "agent" | "call" | "step" | "terminal" | "repeat" | "sheet";
  readonly title: string;
  readonly subtitle?: string | undefined;
  /** The Node type, whose Worker decides the icon and the hue. */
  readonly type?: string | undefined;
  readonly traits?: readonly string[] | undefined;
  readonly tools?: readonly Tool[] | undefined;
  /** The innermost frame around it. */
  readonly frame?: string | undefined;
  /** It has only this end for wires. */
  readonly ports?: "in" | "out" | undefined;
  /** Makes it a frame around another drawing, at whose border wires end. */
  readonly inside?: Drawing | undefined;
}

export interface Tool {
  readonly id: string;
  readonly name: string;
  readonly kind: "tool" | "mcp" | "graph";
}

/** One whose end is no card of the same drawing is left out. */
export interface Wire {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly label?: string | undefined;
}

/** Keeps cards together. Wires cross its border. */
export interface Frame {
  readonly id: string;
  readonly title: string;
  readonly subtitle?: string | undefined;
  readonly frame?: string | undefined;
}

/** What is said of a card, a tool, a frame or a wire without moving it. */
export interface Mark {
  readonly status?: Status | "idle" | undefined;
  /** How often it ran, or for how long. */
  readonly amount?: string | undefined;
  readonly problem?: string | undefined;
  /** Of the `problem`. The default is an error. */
  readonly severity?: "error" | "warning" | undefined;
}
