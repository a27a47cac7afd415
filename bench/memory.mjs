// A million runs of the example Agent, with no turn of the event loop in which finalizers could run.
//
// Under any steady allocation V8 grows its young generation to a fixed size, and pools freed pages.
// What counts is the whole process once V8 has been told to give both back.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createAgent, createContextWorker, loadRuntimeConfig } from "@codesoul-co/ditto";
import { report } from "./measure.mjs";

const residentMegabytes = () => Math.round(process.memoryUsage.rss() / 2 ** 20);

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
    console.log(`${residentMegabytes()} MB resident before collecting`);
    globalThis.gc({ type: "major", execution: "sync", flavor: "last-resort" });
    return residentMegabytes();
  };
  const reference = await megabytesAfter(200_000);
  const start = performance.now();
  const ours = await megabytesAfter(800_000);
  report("resident after 1,000,000 runs", {
    ours,
    reference,
    name: "after 200,000",
    unit: "MB",
    atMost: 1.1,
  });
  console.log(`one run takes ${((performance.now() - start) / 800).toFixed(1)} µs`);
}
