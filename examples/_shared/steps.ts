// Steps that plans share. Each runs one Graph, and throws where a Node reports a failure.

import type { JsonObject, NodeResult, ToolCall } from "@codesoul-co/ditto/contracts";
import { type GraphPlan, graph, graphStep } from "@codesoul-co/ditto/runtime";

/** INFER, MEMORY and RETRIEVAL Nodes give their failures as data. */
export function outputOf<T>({ node, status, output, error }: NodeResult<T>): T {
  if (status === "success" && output !== undefined) return output;
  throw new Error(`${node} ${status}: ${error?.code}: ${error?.message}`, { cause: error });
}

const tool = graph<{ call: ToolCall }>("tool")
  .node("result", "INTERACTION.ACT.TOOL", [], (input) => input)
  .node("observation", "INTERACTION.OBSERVE", ["result"], (_input, { result }) => ({ result }));

/** Gives the tool's `structuredContent`. The id is the same on every try, for idempotency. */
export function* callTool<T>(id: string, name: string, args: object = {}): GraphPlan<T> {
  const call = { id, name, arguments: args as JsonObject };
  const { status, error, structuredContent } = (yield* graphStep(tool, { call })).observation;
  if (status === "success") return structuredContent as T;
  throw new Error(`${name} ${status}: ${error?.code}: ${error?.message}`, { cause: error });
}
