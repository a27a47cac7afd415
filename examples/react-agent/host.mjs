// The tools and the Workers. The loop itself is in agent.json.

import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import {
  createAgent,
  createInferWorker,
  createInteractionWorker,
  loadRuntimeConfigFile,
} from "@codesoul-co/ditto";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const takes = (name) => ({
  type: "object",
  properties: { [name]: { type: "string", maxLength: 1000 } },
  required: [name],
  additionalProperties: false,
});

// With no `validate`, the arguments are checked against `inputSchema`.
const tools = [
  {
    name: "count_characters",
    description: "Counts the characters of a text.",
    inputSchema: takes("text"),
    execute: async ({ text }) => ({
      status: "success",
      structuredContent: { characters: [...text].length },
    }),
  },
  {
    name: "local_time",
    description: "Tells the time in an IANA time zone, such as Asia/Tokyo.",
    inputSchema: takes("timeZone"),
    async execute({ timeZone }) {
      try {
        return {
          status: "success",
          structuredContent: { time: new Date().toLocaleString("en-GB", { timeZone }) },
        };
      } catch {
        return {
          status: "failed",
          error: { code: "UNKNOWN_ZONE", message: "There is no such time zone" },
        };
      }
    },
  },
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
  const shared = {
    model: config.model,
    tools: tools.map(({ execute, ...description }) => description),
  };
  return {
    ask: (question, options) => agent.stream({ ...shared, question }, options),
    close: agent.close,
  };
}
