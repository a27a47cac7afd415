// Where every application keeps its state: the working Context in Redis, and Memory in SQLite.

import { join } from "node:path";
import { connectRedis, openSqliteMemory } from "@codesoul-co/ditto/backends";
import type { RuntimeConfig } from "@codesoul-co/ditto/runtime";
import { createContextWorker } from "@codesoul-co/ditto/worker/context";
import { createMemoryWorker } from "@codesoul-co/ditto/worker/memory";

/** Fails if either store is out of reach: nothing falls back. Close it after the Runtime. */
export async function openAgentStorage(directory: string, config: RuntimeConfig) {
  const url = process.env.DITTO_WORKER_CONTEXT_REDIS_URL;
  if (!url) throw new Error("Set DITTO_WORKER_CONTEXT_REDIS_URL");
  const client = await connectRedis(url);
  try {
    const memory = openSqliteMemory(join(directory, "memory.sqlite"));
    return {
      workers: [
        createContextWorker({ redis: { client, ...config.context.cache } }),
        createMemoryWorker({ store: memory.store }),
      ],
      async close() {
        await Promise.all([memory.close(), client.close()]);
      },
    };
  } catch (error) {
    await client.close();
    throw error;
  }
}
