// An assistant with ten tools, on a model that is a stubbed `fetch`.

import {
  createAgent,
  createHttpProvider,
  createInferWorker,
  createInteractionWorker,
  defineTool,
  loadRuntimeConfig,
  Sandbox,
} from "@codesoul-co/ditto";
import { z } from "zod";

export const BASE_URL = "https://model.test/v1";
export const INSTRUCTIONS = "You help with orders.";
export const ANSWER = "Your order is on its way, and should be with you by the end of the week.";

export const tools = Array.from({ length: 10 }, (_, n) => ({
  name: `lookup_${n}`,
  description: `Looks an order up in system ${n}, and gives its state`,
  inputSchema: z.object({ id: z.string().describe("The order's number"), full: z.boolean() }),
  execute: async ({ id }) => ({ id, state: "shipped" }),
}));

/** Asks for `toolCalls` tools in each turn, one at a time, and then answers. */
export const stubbedFetch =
  (toolCalls) =>
  async (_, { body }) => {
    const made = body.slice(body.lastIndexOf('"role":"user"')).split("shipped").length - 1;
    const call = {
      id: `call_${body.length}`,
      type: "function",
      function: { name: tools[made].name, arguments: `{"id":"A${made}","full":false}` },
    };
    const [message, finish_reason] =
      made < toolCalls ? [{ tool_calls: [call] }, "tool_calls"] : [{ content: ANSWER }, "stop"];
    return Response.json({
      choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }],
      usage: { prompt_tokens: 500, completion_tokens: 20, total_tokens: 520 },
    });
  };

export function dittoAssistant(fetch, workers, baseUrl = BASE_URL) {
  const chat = {
    id: "chat",
    kind: "agent",
    model: "stub",
    instructions: INSTRUCTIONS,
    input: { $ref: "input.message" },
    thread: { $ref: "input.thread", default: null },
    tools: tools.map(({ name }) => name),
  };
  const sandbox = new Sandbox(".", { network: [new URL(baseUrl).origin] });
  const stub = createHttpProvider({ kind: "openai-compatible", baseUrl, sandbox, fetch });
  return createAgent(
    {
      version: 1,
      id: "assistant",
      graphs: { main: { nodes: [chat], output: { $ref: "nodes.chat.text" } } },
    },
    {
      config: loadRuntimeConfig({}),
      sandbox: { tools: ["*"] },
      workers: {
        infer: createInferWorker({ providers: { stub } }),
        tools: createInteractionWorker({ tools: tools.map(defineTool) }),
        ...workers,
      },
    },
  );
}
