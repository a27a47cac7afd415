/** The OpenAPI description of `/chat`. */

import { ANY, json, listOf, operation, parameter, record, TEXT } from "../../openapi.js";

const agent = parameter("path", "agent", TEXT, "The Agent's id");
const parameters = [agent, parameter("path", "chat", TEXT, "The chat's id, and its thread's")];

const message = record({
  "id?": TEXT,
  role: { enum: ["user", "assistant"] },
  parts: listOf(record({ type: TEXT })),
});

const body = {
  ...record({
    id: TEXT,
    "messages?": listOf(ANY),
    "message?": ANY,
    "trigger?": ANY,
    "messageId?": ANY,
  }),
  description:
    "Only one UI message is read: the one that `messageId` names, or else the last of `messages`, or else `message`",
  examples: [
    { id: "c1", messages: [{ id: "m1", role: "user", parts: [{ type: "text", text: "Hi" }] }] },
  ],
};

const stream = {
  description: "A UI message stream of the AI SDK",
  content: { "text/event-stream": {} },
};

export const paths = {
  "/chat/{agent}": {
    post: operation("sendChatMessage", "Takes a turn, or answers its approvals", {
      parameters: [agent],
      body,
      responses: { 200: stream },
    }),
  },
  "/chat/{agent}/{chat}": {
    get: operation("readChat", "Gives the chat's messages so far", {
      parameters,
      responses: { 200: json("UI messages, oldest first", record({ messages: listOf(message) })) },
    }),
  },
  "/chat/{agent}/{chat}/stream": {
    get: operation("resumeChat", "Streams the reply in progress from its start", {
      parameters,
      responses: { 200: stream, 204: { description: "There is none" } },
    }),
    delete: operation("cancelChatTurn", "Cancels the turn in progress, if there is one", {
      parameters,
      responses: { 204: { description: "Done" } },
    }),
  },
};
