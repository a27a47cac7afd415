/** The tool that a Node calls. */

import type { ToolCall } from "../../index.js";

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
