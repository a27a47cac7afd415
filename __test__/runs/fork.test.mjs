import assert from "node:assert/strict";
import { test } from "node:test";
import { harness } from "../support/agent.mjs";
import { counting, refused, temporaryStore } from "./support.mjs";

async function counted(t) {
  const { store } = temporaryStore(t);
  await store.run(harness(counting), 4, { id: "source", metadata: { by: "test" } });
  return store;
}

test("a fork goes on from any boundary with changed state, and leaves its source alone", async (t) => {
  const store = await counted(t);
  const source = await store.get("source");
  const expected = { 1: [1, 11], 2: [1, 2, 12], 3: [1, 2, 3, 13], 4: [1, 2, 3, 4] };
  for (const { iteration, state } of await store.boundaries("source")) {
    assert.equal(state.total, iteration);
    const fork = await store.fork("source", { iteration, update: { step: 10 } });
    assert.deepEqual(
      [fork.status, fork.forkedFrom, fork.metadata, fork.callCount],
      ["paused", { id: "source", iteration }, { by: "test" }, iteration],
    );
    const counter = harness(counting);
    assert.deepEqual(await store.resume(counter, fork.id), expected[iteration]);
    assert.equal(counter.ran.length, iteration < 4 ? 1 : 0);
    assert.deepEqual((await store.replay(fork.id)).result, expected[iteration]);
  }
  assert.equal((await store.list()).length, 5);
  assert.deepEqual(await store.get("source"), source);
});

test("a fork outlives its source, and can be forked in turn", async (t) => {
  const store = await counted(t);
  const note = "long ".repeat(1000);
  await store.fork("source", { id: "child", iteration: 1, update: { total: -2, note } });
  await store.prune({ ids: ["source"] });
  const onBoundary = ({ iteration }) => (iteration === 1 ? { update: { step: 3 } } : undefined);
  assert.deepEqual(await store.resume(harness(counting), "child", { onBoundary }), [1, 1, 4]);
  assert.deepEqual((await store.boundaries("child"))[0].update, { total: -2, note, step: 3 });

  await store.fork("child", { id: "grandchild", update: { total: 2 } });
  await store.prune({ ids: ["child"] });
  assert.deepEqual(await store.resume(harness(counting), "grandchild"), [1, 1, 4, 5]);
  assert.equal((await store.replay("grandchild")).matches, true);
});

test("a fork needs a boundary that exists, a free id and an object of changes", async (t) => {
  const store = await counted(t);
  const missing = refused("BOUNDARY_NOT_FOUND", "Run source has no boundary 9; Graphs finished: 4");
  await assert.rejects(store.fork("source", { iteration: 9 }), missing);
  await assert.rejects(store.fork("source", { id: "source" }), refused("RUN_EXISTS"));
  for (const update of [[], { step: () => 1 }]) {
    await assert.rejects(
      store.fork("source", { update }),
      refused("INVALID_INPUT", /^update must/),
    );
  }
  await assert.rejects(store.fork("other"), refused("RUN_NOT_FOUND"));
  assert.equal((await store.list()).length, 1);
});

test("a fork of a fork, at the boundary where that began, keeps its changes", async (t) => {
  const store = await counted(t);
  await store.fork("source", { id: "child", iteration: 1, update: { step: 10 } });
  await store.fork("child", { id: "grandchild", update: { total: 2 } });
  assert.deepEqual(await store.resume(harness(counting), "grandchild"), [1, 12]);
  assert.equal((await store.replay("grandchild")).matches, true);
});
