import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { createContext, createInfer, graph, graphStep } from "@codesoul-co/ditto";
import { addon } from "@codesoul-co/ditto/internal";
import { agent, harness, node, op, ref, repeating } from "../support/agent.mjs";
import { deferred, nextTurn, runtimeWith, same } from "../support/runtime.mjs";

const items = ["a", "b", "c"].map((id) => ({ id, content: id }));

/** Compresses to a token budget, for which the estimator is asked about all items at once. */
function compressing(estimate) {
  return createContext({ services: { tokenEstimator: { estimate } } }).compress({
    context: { items },
    maxTokens: 2,
  });
}

test("a task joins several host promises, in whatever order they settle", async () => {
  const answers = { a: deferred(), b: deferred(), c: deferred() };
  const asked = [];
  const result = compressing((id) => asked.push(id) && answers[id].promise);
  await nextTurn();
  assert.deepEqual(asked, ["a", "b", "c"]);
  for (const id of ["c", "a", "b"]) await nextTurn().then(() => answers[id].resolve(1));
  assert.deepEqual((await result).items, items.slice(1));
});

test("a task leaves a promise that never settles, and ignores one that settles late", async () => {
  const before = addon.liveCount();
  const late = deferred();
  const answers = { a: new Promise(() => {}), b: late.promise, c: Promise.reject("mine") };
  await assert.rejects(
    compressing((id) => answers[id]),
    same("mine"),
  );
  late.reject("ignored");

  const infer = createInfer({
    providers: { stuck: { invoke: () => new Promise(() => {}) } },
    timeoutMs: 1,
  });
  const { status } = await infer.reasoning.sample({
    model: { model: "m" },
    messages: [{ role: "user", content: "" }],
  });
  assert.equal(status, "timeout");
  assert.ok(addon.liveCount() <= before);
});

test("a callback re-enters the Runtime while the core is calling it", async () => {
  const loop = repeating({ input: ref("input.n"), until: true, output: ref("result.a") });
  const { run } = harness(agent({ nodes: [node("a", [], op("add", ref("input"), 1))] }, { loop }));
  const inner = [];
  const input = {
    get n() {
      return inner.push(run({ n: 10 }));
    },
  };
  const hooks = {
    onGraph: () => void inner.push(run({ n: 20 })),
    onBoundary: async () => void inner.push(await run({ n: 30 })),
  };
  assert.equal(await run(input, hooks), 2);
  assert.deepEqual(await Promise.all(inner), [11, 21, 21, 31]);
});

test("each of 300 interleaved runs keeps its own async context", async () => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  const check = (id) => void seen.push(storage.getStore() === id);
  // Every run is woken by one shared promise, made in no run's context.
  const gate = nextTurn();
  const nodes = { "T.ECHO": (id) => gate.then(() => check(id) ?? id) };
  const loop = repeating({ until: true });
  const { run } = harness(
    agent({ nodes: [node("a", [], ref("input")), node("b", ["a"], ref("input"))] }, { loop }),
    { nodes },
  );
  const runtime = runtimeWith(nodes, { onExecutionEvent() {} });
  const bind = (id) => check(id) ?? id;
  const chain = graph().node("a", "T.ECHO", [], bind).node("b", "T.ECHO", ["a"], bind, check);
  function* plan(id) {
    yield* graphStep(chain, id);
    check(id);
  }
  const starts = [
    (id) =>
      run(id, {
        onBoundary: () => gate.then(() => check(id)),
        stateCheckpoint: { id: "i", version: "v", save: () => check(id) },
      }),
    (id) => runtime.loop({ id: "p", plan }, id),
    (id) => compressing(() => gate.then(() => check(id) ?? 1)),
  ];
  await Promise.all(Array.from({ length: 300 }, (_, id) => storage.run(id, starts[id % 3], id)));
  assert.deepEqual([seen.length, seen.filter(Boolean).length], [2100, 2100]);
});

test("a finished run leaves nothing in the core, however it ended", async () => {
  const { run, runtime } = harness(agent({ nodes: [node("a", [], ref("input.x"))] }));
  const before = addon.liveCount();
  await Promise.allSettled([run({ x: 1 }), run({}), run({ x: 1 }, { onBoundary: () => 1 })]);
  await runtime.close();
  assert.ok(addon.liveCount() < before);
});

test("a store that a handler enters does not reach later tasks", async () => {
  const storage = new AsyncLocalStorage();
  const handler = async (id) => [storage.getStore(), storage.enterWith(id)][0];
  const chain = graph()
    .node("a", "T.ECHO", [], () => "a")
    .node("b", "T.ECHO", ["a"], () => "b");
  const result = await storage.run("run", () => runtimeWith({ "T.ECHO": handler }).run(chain, 0));
  assert.deepEqual({ ...result }, { a: "run", b: "run" });
});
