// npm run bench:temporal
//
// The server, the workers and the client share this machine. The server keeps its data in memory.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { createAgent, extendWorker } from "@codesoul-co/ditto";
import { createTemporalClient } from "@codesoul-co/ditto-temporal/client";
import { median, report, timeEach } from "../../../bench/measure.mjs";
import { node, rounds } from "../test/support/agents.mjs";
import { startFleet, writeBundle } from "../test/support/fleet.mjs";
import { startTemporal } from "../test/support/server.mjs";

const definition = rounds(node("wait"));
const directory = mkdtempSync(join(tmpdir(), "ditto-"));
const [server, workflowBundle] = await Promise.all([startTemporal(), writeBundle(directory)]);

/** Gives `measure` a function that does one run of so many steps on a new fleet. */
async function withFleet({ workers, slots, waitMs }, measure) {
  const taskQueue = randomUUID();
  const worker = { taskQueue, workflowBundle, maxConcurrentActivityTaskExecutions: slots };
  const settings = { address: server.address, worker, definition, waitMs };
  const fleet = startFleet(new URL("worker.mjs", import.meta.url), workers, settings);
  const client = createTemporalClient(server.client, { taskQueue });
  async function run(steps) {
    const started = await client.start(randomUUID(), steps);
    assert.equal((await started.result()).round, steps);
  }
  try {
    await fleet.ready;
    await measure(run);
  } finally {
    await fleet.stop();
  }
}

async function millisecondsOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** One run at a time, so this is latency. */
async function overhead() {
  const steps = 50;
  const app = extendWorker("APP", { nodes: { WAIT: async (round) => round } });
  const agent = await createAgent(definition, { workers: { app } });
  const stateCheckpoint = { id: "bench", version: "1", save() {} };
  const { local } = await timeEach({ local: () => agent.run(steps, { stateCheckpoint }) });
  await agent.close();

  await withFleet({ workers: 1, slots: 100, waitMs: 0 }, async (run) => {
    await run(steps);
    const times = [];
    for (let sample = 0; sample < 5; sample++) times.push(await millisecondsOf(() => run(steps)));
    report("A step on Temporal", {
      ours: median(times) / steps,
      reference: local / 1000 / steps,
      name: "one process",
      unit: "ms",
    });
  });
}

/** Each worker has few slots, as if it had a quota or a pool of connections to keep to. */
async function throughput(workers) {
  const [slots, waitMs, steps] = [10, 1000, 5];
  await withFleet({ workers, slots, waitMs }, async (run) => {
    const batch = (count, steps) => Promise.all(Array.from({ length: count }, () => run(steps)));
    await batch(workers * slots, 1);
    const runs = workers * slots * 4;
    const elapsed = await millisecondsOf(() => batch(runs, steps));
    report(`Steps of ${waitMs} ms, ${workers} x ${slots} slots`, {
      ours: (runs * steps * 1000) / elapsed,
      reference: (workers * slots * 1000) / waitMs,
      name: "every slot busy",
      unit: "/s",
    });
  });
}

try {
  console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0].model}`);
  await overhead();
  for (const workers of [1, 2, 4]) await throughput(workers);
} finally {
  await server.stop();
  rmSync(directory, { recursive: true });
}
