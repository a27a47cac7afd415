// The MEMORY Worker in a Runtime.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createMemoryWorker,
  graph,
  loadRuntimeConfig,
  MemoryError,
  memoryGetNode,
} from "@codesoul-co/ditto";

function runtimeOf(t, worker) {
  const settings = { workers: { memory: { queryLimit: 7, searchLimit: 8 } } };
  const runtime = createDitto({ config: loadRuntimeConfig({}, settings), workers: [worker] });
  t.after(() => runtime.close());
  return runtime;
}

test("the definition lists the six Nodes, and checks its defaults at once", () => {
  const worker = createMemoryWorker({ store: {} });
  const nodes = ["GET", "QUERY", "SEARCH", "WRITE", "UPDATE", "DELETE"].map(
    (name) => `MEMORY.${name}`,
  );
  assert.deepEqual(
    [worker.type, worker.capabilities, "concurrency" in worker],
    ["MEMORY", nodes, false],
  );
  assert.equal(createMemoryWorker({ store: {}, concurrency: 2 }).concurrency, 2);
  assert.throws(() => createMemoryWorker({ store: {}, defaults: { queryLimit: 0 } }), MemoryError);
  assert.equal(memoryGetNode.define("OWN", () => assert.fail()).type, "MEMORY.GET");
});

test("a store gets the Runtime's limits unless the factory has its own, and the handler's context", async (t) => {
  const store = { query: t.mock.fn(() => ({ items: [] })), search: t.mock.fn(() => []) };
  const runtime = runtimeOf(t, createMemoryWorker({ store, defaults: { searchLimit: 2 } }));
  const { signal } = new AbortController();
  await runtime.invoke("MEMORY.QUERY", {}, { signal });
  await runtime.invoke("MEMORY.SEARCH", { query: "q" });
  const [[query, options], [search]] = [store.query, store.search].map(
    ({ mock }) => mock.calls[0].arguments,
  );
  assert.deepEqual(
    [query.limit, search.limit, options.runtime.worker.workerType],
    [7, 2, "MEMORY"],
  );
  assert.equal(options.signal, signal);
});

test("a failure is data that a Graph carries on with, and a wrapper sees every Node", async (t) => {
  const inner = createMemoryWorker({ store: { write: () => assert.fail(), get: () => [] } });
  const seen = [];
  const instantiate = () => {
    const { execute } = inner.instantiate();
    return {
      execute(node, input, context) {
        seen.push(context.execution.nodeId);
        return execute(node, input, { ...context });
      },
    };
  };
  const plan = graph("remember")
    .node("saved", "MEMORY.WRITE", [], () => ({ memories: [{ content: 1 }] }))
    .node("read", "MEMORY.GET", ["saved"], () => ({ keys: ["k"] }));
  const { saved, read } = await runtimeOf(t, { ...inner, instantiate }).run(plan, null);
  assert.deepEqual([saved.status, read.status, seen], ["failed", "success", ["saved", "read"]]);
});

test("no write starts after an abort", async (t) => {
  const controller = new AbortController();
  const store = { get: () => controller.abort("stop"), write: t.mock.fn() };
  const plan = graph("remember")
    .node("read", "MEMORY.GET", [], () => ({ keys: ["k"] }))
    .node("saved", "MEMORY.WRITE", ["read"], () => ({ memories: [{ content: 1 }] }));
  const run = runtimeOf(t, createMemoryWorker({ store })).run(plan, null, {
    signal: controller.signal,
  });
  await assert.rejects(run, (reason) => reason === "stop");
  assert.equal(store.write.mock.callCount(), 0);
});
