// A million runs of the example Agent, with no turn of the event loop in which finalizers could run.
//
// V8 lets its young generation grow to a fixed size under any steady allocation, so that is left out.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { getHeapSpaceStatistics } from "node:v8";
import { createAgent, createContextWorker, loadRuntimeConfig } from "@codesoul-co/ditto";
import { report } from "./measure.mjs";

const megabytes = (bytes) => Math.round(bytes / 2 ** 20);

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
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const [all, ofYoung] = [process.memoryUsage.rss(), young.physical_space_size].map(megabytes);
    console.log(`${all} MB resident, of which the young generation has ${ofYoung}`);
    return all - ofYoung;
  };
  const reference = await megabytesAfter(200_000);
  const start = performance.now();
  const ours = await megabytesAfter(800_000);
  report("the rest, after 1,000,000 runs", {
    ours,
    reference,
    name: "after 200,000",
    unit: "MB",
    atMost: 1.1,
  });
  console.log(`one run takes ${((performance.now() - start) / 800).toFixed(1)} µs`);
}
