import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { counting, temporaryStore } from "./support.mjs";

async function inPages(read, key, limit) {
  const all = [];
  for (let from = 0; from !== undefined; ) {
    const page = await read({ from, limit });
    assert.ok(page[key].length <= limit);
    all.push(...page[key]);
    from = page.next;
  }
  return all;
}

test("pages of calls, boundaries and runs add up to the whole", async (t) => {
  const { store } = temporaryStore(t);
  const forEach = { items: ref("input"), concurrency: 50 };
  const items = Array.from({ length: 700 }, (_, n) => n);
  await store.run(harness(agent({ nodes: [node("a", [], ref("item"), { forEach })] })), items, {
    id: "wide",
  });
  await store.run(harness(counting), 9, {
    id: "long",
    onBoundary: () => ({ update: { step: 2 } }),
  });
  const calls = await store.calls("wide");
  assert.deepEqual(
    calls.map(({ output }) => output),
    items,
  );
  assert.deepEqual(await inPages((page) => store.readCalls("wide", page), "calls", 33), calls);
  const boundaries = await inPages((page) => store.readBoundaries("long", page), "boundaries", 2);
  assert.deepEqual([boundaries.length, boundaries], [5, await store.boundaries("long")]);
  assert.deepEqual(
    (await store.list({ after: "long" })).map(({ id }) => id),
    ["wide"],
  );
});
