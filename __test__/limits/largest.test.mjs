// What is just within a limit is accepted, and can be read back.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node } from "../support/agent.mjs";
import { temporaryDirectory } from "../support/process.mjs";

test("a run store reads a checkpoint that wraps an output of the greatest depth", async (t) => {
  const deepest = `${"[".repeat(1000)}0${"]".repeat(1000)}`;
  const giving = harness(agent({ nodes: [node("a", [], 0, { type: "T.GIVE" })], output: "done" }), {
    nodes: { "T.GIVE": () => JSON.parse(deepest) },
  });
  const store = openRunStore(join(temporaryDirectory(t), "runs.sqlite"));
  await store.run(giving, null, { id: "r" });
  assert.equal((await store.get("r")).result, "done");
  assert.equal(JSON.stringify((await store.calls("r"))[0].output), deepest);
  await store.close();
});
