import { stateDigest } from "./checkpoint.js";
import type { ExecutionScope } from "./invocation.js";

/**
 * 64 hex digits that name the task on whose behalf a handler or tool runs. They are the same in
 * every retry and resume, in any process. `label` tells apart several effects of one task.
 *
 * @throws if the call was not made by a Graph, since nothing then identifies it.
 */
export function idempotencyKey(
  context: { readonly execution?: ExecutionScope | undefined },
  label = "",
): string {
  if (!context.execution) throw new Error("Only a call made by a Graph has an idempotency key");
  const { runId, graphId, nodeId } = context.execution;
  return stateDigest([runId, graphId, nodeId, label]);
}
