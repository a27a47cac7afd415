/** The tool that a Node calls, and what it is given. */

import type { ToolCall } from "../../index.js";

interface Call {
  readonly node: string;
  readonly input?: unknown;
}

export const MCP = "INTERACTION.ACT.MCP";

/** An MCP tool is named `<server>:<tool>`, like the `source` of its result. */
export function toolCallOf({ node, input }: Call): ToolCall | undefined {
  const { call, server } = (input ?? {}) as { call?: ToolCall; server?: string };
  // A definition can put any JSON here.
  if (typeof call?.name !== "string") return undefined;
  if (node === MCP && typeof server === "string")
    return { ...call, name: `${server}:${call.name}` };
  return node === "INTERACTION.ACT.TOOL" ? call : undefined;
}

/** For approval: JSON that is whole, with an escape for each character that would be unseen or would reorder the others. */
export function exactly(value: unknown): string {
  const escaped = (text: string) =>
    text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const unseen = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
  return JSON.stringify(value ?? null, null, 2).replace(unseen, escaped);
}
