/** The tool that a Node calls, and how to turn that call down. */

import type { NodeApproval, PendingNodeCall, ToolCall } from "../../index.js";
import { core, nativeFunction } from "../../internal/index.js";

interface Call {
  readonly node: string;
  readonly input?: unknown;
}

const MCP = "INTERACTION.ACT.MCP";

/** An MCP tool is named `<server>:<tool>`, like the `source` of its result. */
export function toolCallOf({ node, input }: Call): ToolCall | undefined {
  const { call, server } = (input ?? {}) as { call?: ToolCall; server?: string };
  if (node === MCP) return call && { ...call, name: `${server}:${call.name}` };
  return node === "INTERACTION.ACT.TOOL" ? call : undefined;
}

const deniedOutput = nativeFunction<(node: string, input: unknown) => unknown>(
  core.checkpoint.denial,
);

/** A tool's refusal is an outcome that a model can be told. Any other fails the run. */
export function denial({ node, input }: PendingNodeCall): NodeApproval {
  const output = deniedOutput(node, input);
  return output !== undefined && { output };
}
