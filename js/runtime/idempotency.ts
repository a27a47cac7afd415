import { core, nativeFunction } from "../bridge/index.js";
import type { ExecutionScope } from "./invocation.js";

const keyOf = nativeFunction<(execution: ExecutionScope | undefined, label: string) => string>(
  core.graph.idempotencyKey,
);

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
  return keyOf(context.execution, label);
}
