// A million runs of the example Agent, with no turn of the event loop in which finalizers could run.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createAgent, createContextWorker, loadRuntimeConfig } from "@codesoul-co/ditto";
import { report } from "./measure.mjs";

export async function run() {
  const definition = JSON.parse(
    readFileSync(new URL("../agent_example.json", import.meta.url), "utf8"),
  );
  const agent = await createAgent(definition, {
    config: loadRuntimeConfig({}),
    workers: { context: createContextWorker() },
  });
  const megabytesAfter = async (runs) => {
    for (let run = 0; run < runs; run++)
      assert.equal(await agent.run(`Hello ${run}`), `Hello ${run}`);
    globalThis.gc();
    return process.memoryUsage.rss() / 2 ** 20;
  };
  const reference = await megabytesAfter(200_000);
  const start = performance.now();
  const ours = await megabytesAfter(800_000);
  report("resident memory after 1,000,000 runs", {
    ours,
    reference,
    name: "after 200,000",
    unit: "MB",
    atMost: 1.1,
  });
  console.log(`one run takes ${((performance.now() - start) / 800).toFixed(1)} µs`);
}
