// A project to edit: a definition as a person would write it, its host, and a model for the assistant.

import { json as bodyOf } from "node:stream/consumers";
import { sse } from "../../../__test__/providers/support.mjs";
import { listen } from "../../../__test__/support/http.mjs";

export const TEXT = `{
  "version": 1,
  "id": "sums",
  "config": { "limit": 1.50, "names": { "shop": "Caf\\u00e9" } },

  "graphs": {
    "main": {
      "nodes": [
        { "id": "first", "type": "MATH.DOUBLE", "input": { "$ref": "input.n" } },
        {
          "id": "second",
          "type": "MATH.DOUBLE",
          "dependsOn": ["first"],
          "input": { "$ref": "nodes.first" }
        }
      ],
      "output": { "$ref": "nodes.second" }
    }
  }
}
`;

export const asOnWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;

const HOST = `import { extendWorker } from "@codesoul-co/ditto";
export const workers = { math: extendWorker("MATH", { nodes: { DOUBLE: async (n) => n * 2 } }) };
export const sandbox = { tools: ["*"], network: ["*"] };
export const tools = [{
  name: "find_order",
  description: "Tells <b>where</b> an order is",
  inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
  execute: async ({ id }) => ({ status: "success", content: id }),
}];`;

export const filesWith = (text = TEXT) => ({ "agent.json": text, "agent.host.mjs": HOST });

/** A model on loopback that gives `answers` in turn. A number is an HTTP status. */
export async function modelSaying(t, ...answers) {
  const requests = [];
  const origin = await listen(t, async (request, response) => {
    const body = await bodyOf(request);
    const content = answers[requests.push(body) - 1] ?? answers.at(-1);
    if (typeof content === "number") {
      return response.writeHead(content).end(JSON.stringify({ error: { message: "Wrong key" } }));
    }
    const choices = [
      { index: 0, [body.stream ? "delta" : "message"]: { content }, finish_reason: "stop" },
    ];
    if (!body.stream) return response.end(JSON.stringify({ choices }));
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(sse({ choices }, "[DONE]"));
  });
  const env = {
    DITTO_SHARED_PROVIDERS: "local",
    DITTO_SHARED_PROVIDER_LOCAL_BASE_URL: `${origin}/v1`,
    DITTO_WORKER_INFER_MODEL_PROVIDER: "local",
    DITTO_WORKER_INFER_MODEL: "tiny",
  };
  return { env, requests };
}

export const proposing = (summary, text) => `${summary}\n\n\`\`\`json\n${text}\n\`\`\``;
