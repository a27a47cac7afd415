/** The tool that a Node calls, and how to turn that call down. */

import type { InteractionToolInput, NodeApproval, PendingNodeCall, ToolCall } from "../../index.js";

interface Call {
  readonly node: string;
  readonly input?: unknown;
}

export function toolCallOf({ node, input }: Call): ToolCall | undefined {
  return node === "INTERACTION.ACT.TOOL" ? (input as InteractionToolInput | null)?.call : undefined;
}

/** A tool's refusal is an outcome that a model can be told. Any other fails the run. */
export function denial(pending: PendingNodeCall): NodeApproval {
  const call = toolCallOf(pending);
  const error = { code: "APPROVAL_DENIED", message: "The user did not approve this call" };
  return call ? { output: { callId: call.id, source: call.name, status: "failed", error } } : false;
}
