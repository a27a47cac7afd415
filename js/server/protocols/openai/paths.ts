/** The OpenAPI description of `/v1`. */

import { ANY, COUNT, json, listOf, operation, parameter, record, TEXT } from "../../openapi.js";

const model = record({ id: TEXT, object: { const: "model" }, created: COUNT, owned_by: TEXT });

const message = record({
  role: { enum: ["system", "developer", "user", "assistant", "tool"] },
  "content?": { type: ["string", "array", "null"], items: record({ type: TEXT }) },
  "tool_calls?": ANY,
  "tool_call_id?": ANY,
});

const body = record({
  model: { ...TEXT, description: "The Agent's id" },
  messages: { ...listOf(message), minItems: 1 },
  "stream?": { type: ["boolean", "null"] },
  "stream_options?": { type: ["object", "null"] },
});

const choice = record({
  index: COUNT,
  message: record({ role: { const: "assistant" }, content: TEXT }),
  finish_reason: { enum: ["stop", "length"] },
});

const completion = json(
  "The completion, or with `stream` its chunks",
  record({
    id: { ...TEXT, description: "The run's id" },
    object: { const: "chat.completion" },
    created: COUNT,
    model: TEXT,
    choices: listOf(choice),
    usage: record({ prompt_tokens: COUNT, completion_tokens: COUNT, total_tokens: COUNT }),
  }),
);

export const paths = {
  "/v1/models": {
    get: operation("listModels", "Lists the Agents as OpenAI's models", {
      responses: {
        200: json("All of them", record({ object: { const: "list" }, data: listOf(model) })),
      },
    }),
  },
  "/v1/models/{model}": {
    get: operation("getModel", "Gives one Agent as a model", {
      parameters: [parameter("path", "model", TEXT, "The Agent's id")],
      responses: { 200: json("The model", model) },
    }),
  },
  "/v1/chat/completions": {
    post: operation("createChatCompletion", "Runs an Agent on the messages", {
      parameters: [
        parameter("header", "Idempotency-Key", TEXT, "Requests with one key share one run"),
      ],
      body,
      responses: {
        200: { ...completion, content: { ...completion.content, "text/event-stream": {} } },
      },
    }),
  },
};
