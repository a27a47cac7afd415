// A model that answers at once, in the OpenAI protocol. It tells its parent where it listens.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const deltas = Number(process.argv[2]);

function frame(delta, finish_reason = null) {
  const head = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "m" };
  return `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
}

async function stream(response, isPaced) {
  const word = frame({ content: "word " });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let sent = 0; sent < deltas; sent++) {
    response.write(word);
    if (isPaced) await sleep(2);
  }
  response.end(`${frame({}, "stop")}data: [DONE]\n\n`);
}

function streamCall(response, { name }) {
  const call = (fields) => frame({ tool_calls: [{ index: 0, ...fields }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(call({ id: "call-1", type: "function", function: { name, arguments: "" } }));
  response.write(call({ function: { arguments: '{"id":"A17","full":false}' } }));
  response.end(`${frame({}, "tool_calls")}data: [DONE]\n\n`);
}

/** Calls the example's tool when it is offered, and otherwise repeats the count that it gave. */
function choice({ tools, messages }) {
  if (!tools) {
    const { characters } = JSON.parse(messages.find(({ role }) => role === "tool").content);
    return { finish_reason: "stop", message: { role: "assistant", content: `${characters}` } };
  }
  const call = { name: "count_characters", arguments: '{"text":"A😀B","token":"demo-1"}' };
  const tool_calls = [{ id: "call-1", type: "function", function: call }];
  return { finish_reason: "tool_calls", message: { role: "assistant", content: null, tool_calls } };
}

const server = createServer(async (request, response) => {
  const body = await json(request);
  const wantsCall = body.tools && body.messages.at(-1).role !== "tool";
  if (body.stream && wantsCall) streamCall(response, body.tools[0].function);
  else if (body.stream) await stream(response, request.url.startsWith("/paced"));
  else response.end(JSON.stringify({ choices: [choice(body)] }));
}).listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on("disconnect", () => process.exit());
