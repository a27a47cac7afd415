// Resuming from any save gives what an unbroken run does, and repeats no confirmed call.

import assert from "node:assert/strict";
import { test } from "node:test";
import { graph, reconcileGraphCheckpoint } from "@codesoul-co/ditto";
import * as fc from "fast-check";
import { harness } from "../support/agent.mjs";
import { runtimeWith } from "../support/runtime.mjs";
import { resealed, saving } from "../support/saves.mjs";
import { answer, definitions, model } from "./random-agents.mjs";

/** A save as a database gives it back: through text, and with its keys in another order. */
const stored = (checkpoint) =>
  JSON.parse(JSON.stringify(checkpoint), (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value,
  );

/** Checks each save of `run(checkpointOptions)`, whose Worker adds the id of each call to `ran`. */
async function assertResumable(run, ran, result, reconciled = (checkpoint) => checkpoint) {
  const saves = [];
  const save = (checkpoint) => void saves.push([stored(checkpoint), ran.length]);
  assert.deepEqual(await run(saving({ save })), result);
  const unbroken = ran.splice(0);
  // Each resume is a run of its own, so of many saves only some are tried.
  const stride = Math.ceil(saves.length / 16) | 1;
  for (const [checkpoint, callsBefore] of saves.filter((_, index) => index % stride === 0)) {
    assert.deepEqual(await run(saving({ resume: reconciled(checkpoint) })), result);
    assert.deepEqual(ran.splice(0).sort(), unbroken.slice(callsBefore).sort());
  }
}

function retrying(checkpoint) {
  const resolutions = checkpoint.state.uncertain.map((id) => [id, { retry: true }]);
  return reconcileGraphCheckpoint(checkpoint, Object.fromEntries(resolutions));
}

const concurrencies = fc.constantFrom(1, 2, Infinity);

test("an Agent", async () => {
  const reconciled = (save) => {
    const { graphCheckpoint } = save.state;
    return graphCheckpoint ? resealed(save, { graphCheckpoint: retrying(graphCheckpoint) }) : save;
  };
  const check = async (definition, concurrency) => {
    const { run, ran } = harness(definition, { nodes: { "T.ECHO": answer } });
    const start = (stateCheckpoint) => run("input", { stateCheckpoint, concurrency });
    await assertResumable(start, ran, model(definition, "input").result, reconciled);
  };
  await fc.assert(fc.asyncProperty(definitions, concurrencies, check), { seed: 1, numRuns: 60 });
});

test("a Graph of tasks", async () => {
  const check = async (definition, concurrency) => {
    const { compiled, runtime, ran } = harness(definition, { nodes: { "T.ECHO": answer } });
    const start = async (checkpoint) => ({
      ...(await runtime.run(compiled.graphs.main, "input", { checkpoint, concurrency })),
    });
    const result = await start();
    ran.length = 0;
    await assertResumable(start, ran, result, retrying);
  };
  await fc.assert(fc.asyncProperty(definitions, concurrencies, check), { seed: 2, numRuns: 30 });
});

test("a state Loop", async () => {
  const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
  const check = async (values) => {
    const ran = [];
    const runtime = runtimeWith({ "T.PICK": async (n) => ran.push(n) && values[n] });
    const loop = {
      graph: graph().node("picked", "T.PICK", [], (n) => n),
      bind: (state) => state.length,
      update: (state, { picked }) => [...state, picked],
      done: (state) => state.length === values.length,
    };
    await assertResumable((it) => runtime.loop(loop, [], { stateCheckpoint: it }), ran, values);
  };
  await fc.assert(fc.asyncProperty(fc.array(json, { minLength: 1 }), check), { seed: 1 });
});
