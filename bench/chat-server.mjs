// One of the two servers that `served-chats.mjs` compares. It tells its parent where it listens.

import { createServer } from "node:http";
import { dittoAssistant, INSTRUCTIONS, tools } from "./assistant.mjs";
import { newFile } from "./files.mjs";

const [contender, baseURL, token] = process.argv.slice(2);

/** Every run is stored, and so is its thread. */
async function ours() {
  const { createMemoryWorker } = await import("@codesoul-co/ditto");
  const { openRunStore, openSqliteMemory } = await import("@codesoul-co/ditto/backends");
  const { createAgentServer } = await import("@codesoul-co/ditto/server");
  const memory = createMemoryWorker({ store: openSqliteMemory(newFile()).store });
  const agents = [await dittoAssistant(fetch, { memory }, baseURL)];
  return createAgentServer({ agents, store: openRunStore(newFile()), token }).listener;
}

async function theirs() {
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  const { getRequestListener } = await import("@hono/node-server");
  const ai = await import("ai");
  const { Hono } = await import("hono");
  const settings = {
    model: createOpenAICompatible({ name: "stub", baseURL })("stub"),
    instructions: INSTRUCTIONS,
    tools: Object.fromEntries(tools.map(({ name, ...rest }) => [name, ai.tool(rest)])),
    stopWhen: ai.isStepCount(20),
  };
  const app = new Hono().post("/chat/assistant", async (c) => {
    const messages = await ai.convertToModelMessages((await c.req.json()).messages);
    const { stream } = ai.streamText({ ...settings, messages });
    return ai.createUIMessageStreamResponse({ stream: ai.toUIMessageStream({ stream }) });
  });
  return getRequestListener(app.fetch);
}

const server = createServer({ keepAliveTimeout: 600_000 }, await { ours, theirs }[contender]());
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on("disconnect", () => process.exit());
