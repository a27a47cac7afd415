/** An Agent's structure, as `src/agent/outline.rs` gives it. */

import type { AgentDefinition } from "../../index.js";
import { core, nativeFunction } from "../../internal/index.js";

export const outlineOf = nativeFunction<(definition: AgentDefinition) => Outline>(
  core.agent.outline,
);

/** Graphs, nodes and steps are named by their positions in these lists. */
export interface Outline {
  readonly graphs: readonly GraphOutline[];
  readonly loop?: LoopOutline;
}

export interface GraphOutline {
  readonly name: string;
  /** Each comes after all that it depends on. */
  readonly nodes: readonly NodeOutline[];
  /** `@input` and `@output` appear only in connections that have a condition. */
  readonly connections: readonly {
    readonly from: number | "@input";
    readonly to: number | "@output";
    readonly when?: string;
  }[];
  readonly loops: readonly LocalLoopOutline[];
}

/** Has a `type`, or else the `graph` that it calls. */
export interface NodeOutline {
  readonly id: string;
  readonly type?: string;
  readonly graph?: number;
  /** Of an agent node, and of no other. A tool that is a Graph has its `graph`. */
  readonly tools?: readonly { readonly name: string; readonly graph?: number }[];
  readonly joinsAny: boolean;
  readonly hasForEach: boolean;
  readonly maxAttempts?: number;
}

export interface LocalLoopOutline {
  /** From its entry to its end. */
  readonly members: readonly number[];
  readonly rounds: number;
  readonly until?: string;
}

export interface LoopOutline {
  readonly entry: number;
  readonly maxIterations: number;
  readonly while?: string;
  readonly steps: readonly {
    readonly name: string;
    readonly graph: number;
    /** `to` is a step, or the reason for ending. */
    readonly transitions: readonly { readonly to: number | string; readonly when?: string }[];
  }[];
}
