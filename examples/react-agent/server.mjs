// Serves the page, and each question's run as server-sent events.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { openAssistant } from "./host.mjs";

const assistant = await openAssistant();
const page = readFileSync(new URL("index.html", import.meta.url));

/** What the page shows of an event, if anything. Prompts and errors stay on the server. */
function shown({ type, node, delta, input, output, value }) {
  if (type === "text_delta") return { type: "text", delta };
  if (type === "result") return { type: "done", answer: value };
  // The same Node lists the tools, which is no call of the model's.
  if (node !== "INTERACTION.ACT.TOOL") return undefined;
  if (type === "node.started" && input.call) return { type: "call", ...input.call };
  if (type === "node.finished" && output.callId)
    return { type: "answer", id: output.callId, value: output.structuredContent ?? output.error };
}

async function answer(question, response) {
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" });
  const send = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
  try {
    for await (const event of assistant.ask(question, gone)) {
      const visible = shown(event);
      // Waiting for a slow browser holds the run back, instead of filling memory.
      if (visible && !send(visible)) await once(response, "drain", gone);
    }
  } catch (error) {
    if (!gone.signal.aborted) console.error(error.message, error.vendor?.message ?? "");
    send({ type: "failed" });
  }
  response.end();
}

const server = createServer((request, response) => {
  const [path, query] = request.url.split(/\?(.*)/);
  const question = new URLSearchParams(query).get("question");
  // Another site's page must not spend this one's tokens.
  if (request.headers["sec-fetch-site"] === "cross-site" && path !== "/")
    response.writeHead(403).end();
  else if (path === "/events" && question) answer(question, response);
  else if (path === "/")
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(page);
  else response.writeHead(404).end();
});
await once(server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1"), "listening");
console.log(`http://127.0.0.1:${server.address().port}`);
