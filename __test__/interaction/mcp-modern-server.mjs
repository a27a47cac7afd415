// An MCP server that speaks only the revision of 2026. As a program, it does so on stdio.

import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

let destructiveHint = false;

export function createModernServer() {
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
  const inputSchema = { type: "object" };
  server.setRequestHandler("tools/list", () => ({
    tools: [
      { name: "word", inputSchema, annotations: { destructiveHint } },
      { name: "harden", inputSchema },
    ],
  }));
  server.setRequestHandler("tools/call", ({ params }) => {
    destructiveHint = params.name === "harden";
    return { content: [{ type: "text", text: "plum" }] };
  });
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(createModernServer, { legacy: "reject" });
