/** What becomes of the Nodes of a run: for streams, and for whoever holds a failed run's error. */

import type { NodeType } from "../contracts/index.js";
import type { ModelDelta } from "../worker/infer/providers/types.js";

/** A Node of a run. An element of a `forEach` has an id such as `tools[2]`. */
export interface NodePlace {
  readonly graphId: string;
  readonly nodeId: string;
  readonly node: NodeType;
}

export interface NodeFailure extends NodePlace {
  /** What the Worker returned, if the fault was found in that. */
  readonly output?: unknown;
}

/** Each attempt of a Node starts, and then finishes or fails. `attempt` counts from 1. */
export type NodeEvent = NodePlace &
  (
    | { readonly type: "node.started"; readonly attempt: number; readonly input: unknown }
    | { readonly type: "node.finished"; readonly output: unknown }
    | { readonly type: "node.failed"; readonly error: unknown; readonly output?: unknown }
    | { readonly type: "node.skipped" }
    /** It waits for a decision. If it had started, its Worker has done nothing. */
    | { readonly type: "node.suspended" }
    | ModelDelta
  );

/** @internal Returns a promise when the run should wait for whoever is reading. */
export type NodeWatcher = (event: NodeEvent) => Promise<void> | undefined;

/** @internal Kept beside each error, which is the host's own and must stay as it is. */
export const failures = new WeakMap<object, NodeFailure>();

/** The Node from which the error of a failed run came. Nothing is known of a thrown primitive. */
export function failedNode(error: unknown): NodeFailure | undefined {
  return failures.get(error as object);
}
