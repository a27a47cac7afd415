// The tools and the Workers. The loop is the agent node in agent.json.

import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import {
  createAgent,
  createInferWorker,
  createInteractionWorker,
  defineTool,
  loadRuntimeConfigFile,
} from "@codesoul-co/ditto";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const takes = (name) => ({
  type: "object",
  properties: { [name]: { type: "string", maxLength: 1000 } },
  required: [name],
  additionalProperties: false,
});

const tools = [
  defineTool({
    name: "count_characters",
    description: "Counts the characters of a text.",
    inputSchema: takes("text"),
    idempotent: true,
    execute: ({ text }) => ({ characters: [...text].length }),
  }),
  defineTool({
    name: "local_time",
    description: "Tells the time in an IANA time zone, such as Asia/Tokyo.",
    inputSchema: takes("timeZone"),
    idempotent: true,
    // This throws for a zone that does not exist, and the model is told why.
    execute: ({ timeZone }) => ({ time: new Date().toLocaleString("en-GB", { timeZone }) }),
  }),
];

/** Gives `ask(question, options)`, which streams one run, and `close()`. */
export async function openAssistant(env = process.env) {
  const config = loadRuntimeConfigFile(here("ditto.yaml"), env);
  if (!config.model) throw new Error("Choose a model in .env: see the README of this example");
  const agent = await createAgent(JSON.parse(await readFile(here("agent.json"), "utf8")), {
    config,
    sandbox: { ...config.sandbox, tools: tools.map(({ name }) => name) },
    routing: { whenFull: "wait" },
    workers: {
      infer: createInferWorker({ concurrency: 4 }),
      interaction: createInteractionWorker({ tools, concurrency: 4 }),
    },
  });
  return {
    ask: (question, options) => agent.stream({ question }, options),
    close: agent.close,
  };
}
