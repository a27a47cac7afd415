// A chat that remembers: node --env-file=.env chat.mjs [thread] [file]

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createAgent, loadRuntimeConfig } from "@codesoul-co/ditto/runtime";
import { createInferWorker } from "@codesoul-co/ditto/worker/infer";
import { createMemoryWorker } from "@codesoul-co/ditto/worker/memory";

const [thread = "default", file = "chat.sqlite"] = process.argv.slice(2);
const definition = JSON.parse(await readFile(new URL("agent.json", import.meta.url), "utf8"));
const config = loadRuntimeConfig(process.env);
const { store, close } = openSqliteMemory(file);
const agent = await createAgent(definition, {
  config,
  workers: { memory: createMemoryWorker({ store }), infer: createInferWorker() },
});
try {
  for await (const message of createInterface({ input: process.stdin })) {
    if (message.trim()) console.log(await agent.run({ thread, message }));
  }
} finally {
  await agent.close();
  await close();
}
