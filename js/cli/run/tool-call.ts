/** The tool that a Node calls, and how to turn that call down. */

import type { NodeApproval, PendingNodeCall, ToolCall } from "../../index.js";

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

/** A tool's refusal is an outcome that a model can be told. Any other fails the run. */
export function denial(pending: PendingNodeCall): NodeApproval {
  const call = toolCallOf(pending);
  if (!call) return false;
  const error = { code: "APPROVAL_DENIED", message: "The user did not approve this call" };
  const result = { callId: call.id, source: call.name, status: "failed", error };
  return { output: pending.node === MCP ? { operation: "invoke", result } : result };
}
