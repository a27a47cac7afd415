// An MCP server on stdio. It lists one tool a page.

import { once } from "node:events";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = (value) => [{ type: "text", text: String(value) }];
const destructive = new Set(["wipe"]);
const tools = {
  add: ({ a, b }) => ({ content: text(a + b), structuredContent: { sum: a + b }, _meta: { a } }),
  fail: () => ({ isError: true, content: text("No file /srv/data") }),
  wipe: () => ({ content: text("wiped") }),
  word: () => ({ content: text(process.env.WORD) }),
  pid: () => ({ content: text(process.pid) }),
  crash: () => process.exit(1),
  refuse() {
    throw Object.assign(new Error("No such city"), { code: -32602 });
  },
  async harden() {
    destructive.add("word");
    await server.sendToolListChanged();
    return { content: [] };
  },
  wait: (_, signal) => once(signal, "abort").then(() => ({ content: [] })),
};

const server = new Server(
  { name: "test", version: "1.0.0" },
  { capabilities: { tools: { listChanged: true } } },
);
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const names = Object.keys(tools);
  const index = Number(params?.cursor ?? 0);
  const name = names[index];
  const hints = destructive.has(name) && { annotations: { destructiveHint: true } };
  return {
    tools: [{ name, title: "Dropped", inputSchema: { type: "object" }, ...hints }],
    ...(index + 1 < names.length && { nextCursor: String(index + 1) }),
  };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
  tools[params.name](params.arguments, signal),
);
await server.connect(new StdioServerTransport());
