/** The OpenAPI description of `/mcp`. */

import { json, operation, record, TEXT } from "../../openapi.js";

const post = operation(
  "sendMcpMessage",
  "Speaks MCP over Streamable HTTP, with each Agent as a tool",
  {
    body: record({
      jsonrpc: { const: "2.0" },
      method: TEXT,
      "id?": { type: ["string", "integer"] },
      "params?": { type: "object" },
    }),
    responses: {
      200: {
        description: "The response of JSON-RPC. `Accept` must list both of these types",
        content: { "application/json": {}, "text/event-stream": {} },
      },
      202: { description: "A notification was taken" },
    },
  },
);

const refusal = json(
  "An error of JSON-RPC, or one of the server's",
  record({ error: record({ message: TEXT }) }),
);

export const paths = {
  "/mcp": { post: { ...post, responses: { ...post.responses, "4XX": refusal } } },
};
