// Checkpoints that release 0.1.6 saved. Add samples for a new format, and never rewrite these.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BranchStore, graph } from "@codesoul-co/ditto";
import { harness } from "../support/agent.mjs";
import { echo, runtimeWith } from "../support/runtime.mjs";
import { saving } from "../support/saves.mjs";
import { sample } from "./support.mjs";

const stored = sample("checkpoints-0.1.6.json");

test("an Agent resumes from each phase, and runs only what was left", async () => {
  const { definition, input, result, saves } = stored.agent;
  const phases = new Set(saves.map(({ checkpoint }) => checkpoint.state.phase));
  assert.deepEqual([...phases], ["running", "boundary", "ready", "completed"]);
  for (const { checkpoint, left } of saves) {
    const { run, ran } = harness(definition);
    assert.deepEqual(await run(input, { stateCheckpoint: saving({ resume: checkpoint }) }), result);
    assert.deepEqual(ran, left);
  }
});

test("an uncertain call is still reported", async () => {
  const { definition, input, uncertain } = stored.agent;
  const stateCheckpoint = saving({ resume: uncertain });
  await assert.rejects(harness(definition).run(input, { stateCheckpoint }), {
    message: "Graph checkpoint has uncertain operations: first",
  });
});

test("a suspended call can be approved", async () => {
  const { definition, input, result, suspended } = stored.agent;
  const options = { stateCheckpoint: saving({ resume: suspended }), approvals: { last: true } };
  assert.deepEqual(await harness(definition).run(input, options), result);
});

test("a Graph resumes with its stored output", async () => {
  // The source text of these callbacks is part of the checkpoint's hash.
  const pair = graph("pair")
    .node("a", "T.FIRST", [], (input) => input)
    .node("b", "T.ECHO", ["a"], (_, { a }) => [a]);
  const runtime = runtimeWith({ ...echo, "T.FIRST": assert.fail });
  const result = await runtime.run(pair, 1, { checkpoint: saving({ resume: stored.graph }) });
  assert.deepEqual({ ...result }, { a: "kept", b: ["kept"] });
});

test("a Loop resumes from its stored state", async () => {
  const counting = {
    graph: graph("empty"),
    bind: () => null,
    update: (seen) => [...seen, "new"],
    done: (seen) => seen.length === 3,
    maxIterations: 3,
  };
  const stateCheckpoint = saving({ resume: stored.loop });
  const state = await runtimeWith(echo).loop(counting, [], { stateCheckpoint });
  assert.deepEqual(state, ["old", "old", "new"]);
});

test("a BranchStore is restored", () => {
  const store = new BranchStore("plans", stored.store);
  assert.deepEqual([store.revision, store.fork().get("plan")], [1, stored.agent.input]);
});
