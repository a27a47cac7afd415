// What agent.json cannot supply: connections, implementations and permissions.

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JsonObject } from "@codesoul-co/ditto/contracts";
import { createRuntimeServices } from "@codesoul-co/ditto/runtime";
import { createContextWorker } from "@codesoul-co/ditto/worker/context";
import { createInferWorker, type ModelProvider } from "@codesoul-co/ditto/worker/infer";
import {
  createInteractionWorker,
  type OutputSink,
  type RegisteredTool,
} from "@codesoul-co/ditto/worker/interaction";
import { createMemoryWorker } from "@codesoul-co/ditto/worker/memory";
import {
  createRetrievalWorker,
  createTextSearchProvider,
  type RetrievalCandidate,
  RetrievalTargetRegistry,
} from "@codesoul-co/ditto-retrieval";
import { createClient } from "redis";
import { checkId, readJson } from "./input.mjs";
import { openSqliteMemory } from "./sqlite-memory.ts";

/** What the resources were really asked to do. */
interface Trace {
  modelCalls: number;
  searches: number;
  deliveries: number;
  tools: JsonObject[];
}

/** Opens the resources once, with their files under `directory`. Close them after the Agent. */
export async function openScenarioResources(directory: string) {
  const { config, providers } = createRuntimeServices({});
  if (!config.model) throw new Error("Set DITTO_WORKER_INFER_MODEL_PROVIDER and its model");
  const { provider: name } = config.model;
  const trace: Trace = { modelCalls: 0, searches: 0, deliveries: 0, tools: [] };
  const model = counted(providers.get(name), trace);
  const guide = guideRegistry(await readJson(join(directory, "guide.json")), trace);
  const memory = openSqliteMemory(join(directory, "memory.sqlite"));
  const redis = await connectRedis().catch(async (error) => {
    await memory.close();
    throw error;
  });
  const permitting = (...tools: string[]) => createRuntimeServices({ config, sandbox: { tools } });
  return {
    config,
    trace,
    workers: {
      context: createContextWorker({ redis: { client: redis } }),
      memory: createMemoryWorker({ store: memory.store, concurrency: 1 }),
      infer: createInferWorker({ providers: { [name]: model } }),
      interaction: createInteractionWorker({
        tools: [countCharacters(trace)],
        output: answerFiles(join(directory, "answers"), trace),
      }),
      retrieval: createRetrievalWorker({ providers: guide }),
    },
    serviceProfiles: { "count-only": permitting("count_characters"), "no-tools": permitting() },
    close: () => Promise.all([redis.close(), memory.close()]),
  };
}

/** Fails at once if Redis cannot be reached. Later, calls fail while the client reconnects. */
async function connectRedis() {
  const url = process.env.DITTO_WORKER_CONTEXT_REDIS_URL;
  if (!url) throw new Error("Set DITTO_WORKER_CONTEXT_REDIS_URL");
  let retryDelayMs: number | false = false;
  const client = createClient({
    url,
    disableOfflineQueue: true,
    socket: { reconnectStrategy: () => retryDelayMs },
  });
  await client.on("error", (error) => console.error(`Redis: ${error.message}`)).connect();
  retryDelayMs = 500;
  return client;
}

function counted(provider: ModelProvider, trace: Trace): ModelProvider {
  return {
    invoke(input, options) {
      trace.modelCalls++;
      return provider.invoke(input, options);
    },
  };
}

export function guideRegistry(entries: (RetrievalCandidate & { content: string })[], trace: Trace) {
  const keyword = createTextSearchProvider({
    async search({ query, target, limit }) {
      trace.searches++;
      const word = String(query.content).toLowerCase();
      const found = entries.filter(({ content }) => content.toLowerCase().includes(word));
      return { target, candidates: found.slice(0, limit) };
    },
  });
  return new RetrievalTargetRegistry({
    guide: { defaultStrategy: "keyword", providers: { keyword } },
  });
}

export function countCharacters(trace: Trace): RegisteredTool {
  return {
    name: "count_characters",
    inputSchema: {
      type: "object",
      properties: { text: { type: "string" }, token: { type: "string" } },
      required: ["text", "token"],
      additionalProperties: false,
    },
    effects: [],
    requiresApproval: false,
    // The schema is only a description, and the arguments come from a model.
    validate({ text, token }) {
      if (typeof text !== "string" || text.length > 10_000) {
        throw new Error("text must be a string of at most 10,000 UTF-16 units");
      }
      checkId("token", token);
    },
    async execute({ text, token }) {
      trace.tools.push({ text, token });
      const count = { characters: [...String(text)].length, token };
      return { status: "success", content: JSON.stringify(count), structuredContent: count };
    },
  };
}

function answerFiles(directory: string, trace: Trace): OutputSink {
  return {
    async deliver({ deliveryId, message }) {
      // A remote controller chooses the id, so it is checked again where it becomes a path.
      checkId("deliveryId", deliveryId);
      await mkdir(directory, { recursive: true });
      await writeFile(join(directory, `${deliveryId}.md`), `${message.content}\n`);
      trace.deliveries++;
      return { deliveryId, status: "accepted" };
    },
  };
}
