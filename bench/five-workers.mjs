// The example's Agent on the native backends, against the same on redis, node:sqlite and fetch.
// Needs redis-server.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectRedis, nativeFetch, openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createAgent, createRuntimeServices, loadRuntimeConfig } from "@codesoul-co/ditto/runtime";
import { createContextWorker } from "@codesoul-co/ditto/worker/context";
import { createInferWorker } from "@codesoul-co/ditto/worker/infer";
import { createHttpProvider } from "@codesoul-co/ditto/worker/infer/providers";
import { createInteractionWorker } from "@codesoul-co/ditto/worker/interaction";
import { createMemoryWorker } from "@codesoul-co/ditto/worker/memory";
import { startRedis } from "../__test__/support/redis.mjs";
import { countCharacters, guideRegistry } from "../examples/json-agent/npm-scenarios/host.ts";
import { openSqliteMemory as openExampleMemory } from "../examples/json-agent/npm-scenarios/sqlite-memory.ts";
import { createRetrievalWorker } from "../packages/retrieval/dist/index.js";
import { median, report } from "./measure.mjs";
import { withModel } from "./model.mjs";

const [AT_ONCE, RUNS_EACH] = [36, 10];
const example = new URL("../examples/json-agent/npm-scenarios/single/", import.meta.url);
const [definition, input, guide] = ["agent", "input.example", "guide.example"].map((name) =>
  JSON.parse(readFileSync(new URL(`${name}.json`, example), "utf8")),
);
const config = loadRuntimeConfig({}, { runtime: { timeoutMs: 60_000, graphConcurrency: 4 } });
let lastRun = 0;

export const run = () => withModel(compare);

async function compare(baseUrl) {
  const directory = mkdtempSync(join(tmpdir(), "ditto-bench-"));
  const redis = await startRedis();
  const client = await connectRedis(redis.url);
  const memories = [
    await openSqliteMemory(join(directory, "a")),
    openExampleMemory(join(directory, "b")),
  ];
  try {
    const agents = [
      await agentOn(baseUrl, client, memories[0].store, nativeFetch),
      await agentOn(baseUrl, redis.client, memories[1].store, fetch),
    ];
    const samples = [[], []];
    for (let round = -3; round < 21; round++) {
      for (const [at, agent] of agents.entries()) {
        const start = performance.now();
        await Promise.all(Array.from({ length: AT_ONCE }, () => runMany(agent)));
        if (round >= 0)
          samples[at].push(((performance.now() - start) * 1000) / AT_ONCE / RUNS_EACH);
      }
    }
    const [ours, reference] = samples.map(median);
    report("B9 five Workers, time a run, 36 at once", {
      ours,
      reference,
      name: "JS backends",
      atLeast: 2,
    });
    await Promise.all(agents.map((agent) => agent.close()));
  } finally {
    await Promise.all([client, ...memories].map((it) => it.close()));
    await redis.stop();
    rmSync(directory, { recursive: true });
  }
}

function agentOn(baseUrl, client, store, fetch) {
  const trace = { searches: 0, tools: [] };
  const model = createHttpProvider({
    kind: "openai-compatible",
    baseUrl,
    sandbox: { assert() {} },
    fetch,
  });
  const output = { deliver: async ({ deliveryId }) => ({ deliveryId, status: "accepted" }) };
  const permitting = (...tools) => createRuntimeServices({ config, sandbox: { tools } });
  return createAgent(definition, {
    config,
    workers: {
      context: createContextWorker({ redis: { client } }),
      memory: createMemoryWorker({ store }),
      infer: createInferWorker({ providers: { model } }),
      interaction: createInteractionWorker({ tools: [countCharacters(trace)], output }),
      retrieval: createRetrievalWorker({ providers: guideRegistry(guide, trace) }),
    },
    serviceProfiles: { "count-only": permitting("count_characters"), "no-tools": permitting() },
  });
}

async function runMany(agent) {
  for (let count = 0; count < RUNS_EACH; count++) {
    const id = `run-${++lastRun}`;
    const own = { deliveryId: id, memoryKey: id, scope: { sessionId: id } };
    const { answer } = await agent.run({
      ...input,
      ...own,
      model: { provider: "model", model: "m" },
    });
    assert.equal(answer, "3");
  }
}
