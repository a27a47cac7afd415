// An MCP server on stdio. It lists one tool a page.

import { once } from "node:events";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = (value) => [{ type: "text", text: String(value) }];
const tools = {
  add: ({ a, b }) => ({ content: text(a + b), structuredContent: { sum: a + b }, _meta: { a } }),
  fail: () => ({ isError: true, content: text("No file /srv/data") }),
  wait: (_, signal) => once(signal, "abort").then(() => ({ content: [] })),
};

const server = new Server({ name: "test", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const names = Object.keys(tools);
  const index = Number(params?.cursor ?? 0);
  return {
    tools: [{ name: names[index], title: "Dropped", inputSchema: { type: "object" } }],
    ...(index + 1 < names.length && { nextCursor: String(index + 1) }),
  };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
  tools[params.name](params.arguments, signal),
);
await server.connect(new StdioServerTransport());
