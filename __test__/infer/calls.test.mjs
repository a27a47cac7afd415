// What all seven Nodes share: options, deadlines, cancellation, errors and the Worker.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import * as root from "@codesoul-co/ditto";
import * as workerEntry from "@codesoul-co/ditto/worker";
import * as inferEntry from "@codesoul-co/ditto/worker/infer";
import { failure, never, question, reasoningWith, scripted } from "../support/models.mjs";
import { runModule } from "../support/process.mjs";
import { config, deferred, nextTurn, same, thrower } from "../support/runtime.mjs";

const { createDitto, createInfer, createInferWorker, loadRuntimeConfig, ProviderRegistry } = root;
const SAMPLE = "INFER.REASONING.SAMPLE";
const key = { scope: "sample", key: "k" };

test("each value of the entry is the same object in ./worker and the root", () => {
  assert.equal(inferEntry.INFER_CACHE_NAMESPACE, "INFER.CACHE");
  assert.equal(inferEntry.inferReflectNode.type, "INFER.REASONING.REFLECT");
  for (const entry of [workerEntry, root]) {
    const values = new Map(Object.entries(entry));
    for (const [name, value] of Object.entries(inferEntry)) assert.equal(values.get(name), value);
  }
});

test("bad options throw from the factories", () => {
  for (const create of [createInfer, createInferWorker]) {
    const message = "timeoutMs is out of range";
    assert.throws(() => create({ timeoutMs: 2 ** 31 }), { name: "InferError", message });
    assert.throws(() => create({ defaults: { foo: 1 } }), /Unknown setting: workers.infer.foo/);
  }
  assert.throws(() => createInferWorker({ concurrency: 0 }), /must be a positive integer/);
});

test("the deadline is checked first, then the signal, then the name, then the input", async () => {
  const { execute } = createInfer();
  const signal = AbortSignal.abort("not an error");
  const failures = await Promise.all([
    execute("X", 0, { signal, timeoutMs: 0 }),
    execute("X", 0, { signal, timeoutMs: 2 ** 31 - 1 }),
    execute("INFER.CACHE", 0),
  ]);
  assert.deepEqual(failures.map(failure), [
    "INVALID_INPUT: timeoutMs is out of range",
    "CANCELLED: Execution cancelled",
    "UNKNOWN_NODE: Unknown INFER node: INFER.CACHE",
  ]);
});

test("a deadline ends a call whose provider never settles, and a call may lengthen it", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const provider = scripted(never);
  const { sample } = reasoningWith(provider, { timeoutMs: 10 });
  const [short, long] = [sample(question), sample(question, { timeoutMs: 20 })];
  await nextTurn();
  t.mock.timers.tick(10);
  const result = await short;
  assert.deepEqual(
    [result.status, failure(result)],
    ["timeout", "TIMEOUT: INFER deadline exceeded"],
  );
  assert.deepEqual(
    provider.signals.map(({ reason }) => reason?.name),
    ["TimeoutError", undefined],
  );
  t.mock.timers.tick(10);
  assert.equal((await long).status, "timeout");
});

test("an abort right after the call keeps providers, strategies and caches from running", async () => {
  const run = test.mock.fn();
  const options = {
    providers: { p: { invoke: run } },
    strategies: { run },
    cache: { lookup: run },
  };
  const { reasoning, cache } = createInfer(options);
  const controller = new AbortController();
  const calls = [
    reasoning.sample(question, controller),
    reasoning.trajectory({ ...question, strategy: { name: "run" } }, controller),
    cache.lookup({ key }, controller),
  ];
  controller.abort();
  for (const result of await Promise.all(calls)) assert.equal(result.status, "cancelled");
  await nextTurn();
  assert.equal(run.mock.callCount(), 0);
});

test("many calls share one listener on the caller's signal, and late rejections are swallowed", async () => {
  const late = deferred();
  const provider = scripted("A", () => late.promise);
  const { sample } = reasoningWith(provider);
  const controller = new AbortController();
  const listeners = () => getEventListeners(controller.signal, "abort").length;
  await sample(question, controller);
  assert.equal(listeners(), 0);
  const calls = Array.from({ length: 20 }, () => sample(question, controller));
  await nextTurn();
  assert.equal(listeners(), 1);
  const reason = new Error("stop");
  controller.abort(reason);
  for (const result of await Promise.all(calls)) assert.equal(failure(result), "CANCELLED: stop");
  const [finished, cut] = provider.signals;
  assert.ok(!finished.aborted && cut !== controller.signal && cut.reason === reason);
  assert.equal(listeners(), 0);
  late.reject(new Error("late"));
  await nextTurn();
});

for (const [thrown, expected, status] of [
  [Object.assign(new Error("x"), { code: "ECONNRESET" }), "EXECUTION_FAILED: x", "failed"],
  [new DOMException("x", "TimeoutError"), "TIMEOUT: x", "timeout"],
  [new DOMException("x", "AbortError"), "CANCELLED: x", "cancelled"],
  [{ message: "x" }, "EXECUTION_FAILED: Execution failed", "failed"],
]) {
  test(`a provider's throw becomes ${expected}`, async () => {
    const result = await reasoningWith({ invoke: thrower(thrown) }).sample(question);
    assert.deepEqual([failure(result), result.status], [expected, status]);
  });
}

test("an InferError keeps its code when a provider rethrows it", async () => {
  const result = await reasoningWith(scripted(() => new ProviderRegistry().get("x"))).sample(
    question,
  );
  assert.equal(result.error.code, "PROVIDER_NOT_FOUND");
});

test("a pending call keeps the process alive, and a finished one does not", async () => {
  const printed = await runModule(`
    import { createInfer } from "@codesoul-co/ditto";
    const cache = { lookup: () => new Promise(() => {}), write: async () => ({}) };
    const client = createInfer({ cache, timeoutMs: 2 ** 31 - 1 }).cache;
    const input = { key: ${JSON.stringify(key)}, value: 1 };
    console.log((await client.write(input)).status, (await client.lookup(input, { timeoutMs: 5 })).status);`);
  assert.equal(printed, "success timeout");
});

test("the Worker takes its Runtime's providers and defaults, in the caller's async context", async () => {
  const storage = new AsyncLocalStorage();
  const provider = scripted(async () => {
    await nextTurn();
    return storage.getStore();
  });
  const generation = { temperature: 0.5 };
  const runtime = createDitto({
    config: loadRuntimeConfig({}, { workers: { infer: { generation } } }),
    providers: new ProviderRegistry({ provider }),
  });
  runtime.register(createInferWorker());
  const input = { ...question, strategy: { name: "cot" } };
  const think = () => runtime.invoke("INFER.REASONING.TRAJECTORY", input);
  const results = await Promise.all(["a", "b"].map((name) => storage.run(name, think)));
  const said = ({ output }) => output.steps.map((step) => step.message.content).join("");
  assert.deepEqual(results.map(said), ["aaa", "bbb"]);
  assert.deepEqual(provider.requests[0].generation, generation);

  await runtime.close();
  await storage.run("c", () => createInfer({ runtime, defaults: {} }).reasoning.sample(question));
  assert.equal(provider.requests.at(-1), question);
});

test("an aborted invoke rejects with the reason, which reaches the provider", async () => {
  const [controller, reason] = [new AbortController(), new Error("stop")];
  const provider = scripted(() => controller.abort(reason) ?? never());
  const runtime = createDitto({ config });
  runtime.register(createInferWorker({ providers: { provider } }));
  await assert.rejects(
    runtime.invoke(SAMPLE, question, { signal: controller.signal }),
    same(reason),
  );
  assert.equal(provider.signals[0].reason, reason);
});

test("each replica has its own cache, unless one is given", async () => {
  const isShared = async (options) => {
    const definition = createInferWorker(options);
    const [first, second] = [definition.instantiate(), definition.instantiate()];
    await first.execute("INFER.CACHE.WRITE", { key, value: 1 }, {});
    return (await second.execute("INFER.CACHE.LOOKUP", { key }, {})).output.hit;
  };
  const cacheFactory = () => new root.InMemoryInferCache();
  assert.equal(await isShared(), false);
  assert.equal(await isShared({ cache: cacheFactory() }), true);
  assert.equal(await isShared({ cache: cacheFactory(), cacheFactory }), false);
  assert.equal(await isShared({ cache: cacheFactory(), cacheFactory() {} }), true);
});

test("a wrapped definition sees each Node once, and one slot runs a whole strategy", async () => {
  const definition = createInferWorker({ providers: { p: scripted("A") }, concurrency: 1 });
  const seen = [];
  const runtime = createDitto({ config });
  runtime.register({
    ...definition,
    instantiate() {
      const inner = definition.instantiate();
      return { execute: (node, ...rest) => seen.push(node) && inner.execute(node, ...rest) };
    },
  });
  const input = { ...question, strategy: { name: "long-cot" } };
  const { output } = await runtime.invoke(definition.capabilities[1], input);
  assert.deepEqual([output.status, seen], ["completed", ["INFER.REASONING.TRAJECTORY"]]);
  assert.deepEqual(
    definition.capabilities.map((node) => node.split(".")[2]).join(" "),
    "SAMPLE TRAJECTORY REFLECT DELIBERATE LOOKUP WRITE INVALIDATE",
  );
});
