// The server that `streams.mjs` holds open. It answers each message of its parent with its gauges.

import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, createInferWorker, createMemoryWorker } from "@codesoul-co/ditto";
import { openRunStore, openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { chat, says } from "../agent-node/support.mjs";
import { agent, ref } from "../support/agent.mjs";
import { config } from "../support/runtime.mjs";
import { readGauges } from "./gauges.mjs";

const [token, secondsAWord] = process.argv.slice(2);
const directory = mkdtempSync(join(tmpdir(), "ditto-soak-"));
process.on("exit", () => rmSync(directory, { recursive: true }));

/** Writes as many words as the user says, with a pause after each. */
async function* stream({ messages }) {
  const words = Number(messages.at(-1).content);
  for (let said = 0; said < words; said++) {
    yield { type: "text_delta", delta: "word " };
    await sleep(secondsAWord * 1000);
  }
  yield { type: "result", output: says("word ".repeat(words)) };
}

const node = chat({ input: ref("input.message"), thread: ref("input.thread", null) });
const served = await createAgent(agent({ nodes: [node], output: ref("nodes.chat.text") }), {
  config,
  workers: {
    infer: createInferWorker({ providers: { slow: { invoke: () => {}, stream } } }),
    memory: createMemoryWorker({ store: openSqliteMemory(join(directory, "memory.sqlite")).store }),
  },
});
const store = openRunStore(join(directory, "runs.sqlite"));
const { listener } = createAgentServer({ agents: [served], store, token });
const server = createServer(listener).listen(0, "127.0.0.1", () =>
  process.send(`http://127.0.0.1:${server.address().port}`),
);
process.on("message", () => process.send(readGauges(new AbortController().signal)));
process.on("disconnect", () => process.exit());
