// Run stores of each format, with a run in each status. Add a sample for a new format, and never
// rewrite one. Each iteration of their Agent calls `ask`, then pays `total` and `step` and keeps their
// sum as the `total`, until that reaches 2.

import assert from "node:assert/strict";
import { test } from "node:test";
import { temporaryStore } from "../runs/support.mjs";
import { harness } from "../support/agent.mjs";
import { sampleUrl } from "./support.mjs";

const text = Array.from({ length: 500 }, (_, n) => `第${n}行 😀`).join("\n");

for (const version of [1, 2]) {
  const sample = sampleUrl(`runs-version-${version}.sqlite`);

  test(`a run store of format ${version} opens with its runs, journals and boundaries`, async (t) => {
    const { store } = temporaryStore(t, sample);
    const summaries = (await store.list()).map((run) => [
      run.id,
      run.status,
      run.usage.totalTokens,
    ]);
    assert.deepEqual(summaries, [
      ["killed", "interrupted", 18],
      ["fork", "paused", 9],
      ["failed", "failed", 18],
      ["suspended", "suspended", 9],
      ["paused", "paused", 9],
      ["pending", "pending", undefined],
      ["completed", "completed", 18],
    ]);
    const { input, metadata, result } = await store.get("completed");
    assert.deepEqual([input, metadata, result], [text, { file: "agent.json" }, 2]);
    const calls = await store.calls("failed");
    assert.deepEqual(calls[3].input, { text, total: 1 });
    assert.deepEqual(calls[5].error, { name: "Error", message: "No reply", code: "DOWN" });
    const [{ state, update }] = await store.boundaries("paused");
    assert.deepEqual([state, update], [{ total: 1, step: 1 }, { step: 5 }]);
    assert.deepEqual((await store.get("fork")).forkedFrom, { id: "completed", iteration: 1 });
  });

  test(`each run of format ${version} goes on from where it stood, and then replays`, async (t) => {
    const { store } = temporaryStore(t, sample);
    await store.fork("completed", { id: "new fork", iteration: 1, update: { step: 20 } });
    const iteration = ["ask", "pay[0]", "pay[1]"];
    const cases = [
      ["completed", 2, []],
      ["pending", 2, [...iteration, ...iteration]],
      ["paused", 6, iteration],
      ["fork", 11, iteration],
      ["new fork", 21, iteration],
      ["suspended", 2, ["pay[0]", "pay[1]", ...iteration], { approvals: { "pay[1]": true } }],
      ["failed", 2, ["pay[1]"], { resolutions: { "pay[1]": { retry: true } } }],
      ["killed", 4, [], { resolutions: { "pay[1]": { output: 3 } } }],
    ];
    const nodes = { "INFER.SAMPLE": () => null, "T.PAY": (amount) => amount };
    for (const [id, result, ran, options] of cases) {
      const agent = harness((await store.get(id)).definition, { nodes });
      assert.deepEqual([id, await store.resume(agent, id, options), agent.ran], [id, result, ran]);
      assert.deepEqual(await store.replay(id), { matches: true, callCount: 6, result });
    }
  });
}
