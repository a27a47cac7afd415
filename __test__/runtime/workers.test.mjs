import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createNodeScaffold,
  defineNode,
  defineWorker,
  extendWorker,
  graph,
  NoWorkerAvailableError,
} from "@codesoul-co/ditto";
import {
  config,
  deferred,
  echo,
  nextTurn,
  runtimeWith,
  same,
  thrower,
  worker,
} from "../support/runtime.mjs";

const handler = async () => null;

test("invalid definitions name their fault", () => {
  const nodes = { "A.B": handler };
  const cases = [
    [() => defineNode(" ", "A.B", handler), "Node requires an owning Worker type"],
    [() => defineNode("W", "A", handler), "Node type must be a fully qualified leaf name"],
    [() => defineNode("W", "A. B", handler), "Node type must be a fully qualified leaf name"],
    [() => createNodeScaffold("A.B").define("W"), "Missing handler for A.B"],
    [() => defineWorker({ type: "", nodes }), "Worker type cannot be empty"],
    [
      () => worker(nodes, { concurrency: Infinity }),
      "Worker concurrency must be a positive integer",
    ],
    [() => worker({ "A.B": undefined }), "Node definition does not match A.B"],
    [
      () => worker({ "A.B": defineNode("X", "A.B", handler) }),
      "Node A.B belongs to Worker X, not TEST",
    ],
    [() => worker({}), "A Worker must implement at least one Node"],
    [() => worker(nodes, { expose: [] }), "Worker must expose at least one implemented Node"],
    [() => worker(nodes, { expose: ["A.C"] }), "Worker must expose at least one implemented Node"],
    [
      () => extendWorker("A", { nodes: { "B..C": handler } }),
      "Expected a relative Node operation path",
    ],
  ];
  for (const [define, message] of cases) assert.throws(define, { name: "Error", message });
});

test("a definition is frozen plain data", () => {
  const definition = extendWorker("A", {
    nodes: { "B.C": handler, D: handler },
    expose: ["A.D", "A.D"],
  });
  const { instantiate, ...data } = definition;
  assert.deepEqual(data, { type: "A", capabilities: ["A.D"], nodeTypes: ["A.B.C", "A.D"] });
  assert.ok([definition, data.capabilities, data.nodeTypes].every(Object.isFrozen));
  assert.throws(() => instantiate().execute("A.X", 1, {}), {
    message: "Worker does not implement A.X",
  });
});

test("an executor works without a Runtime, on a copy of the context that it is given", async () => {
  const definition = worker(
    { "A.B": async (_, context) => context },
    { resources: () => 1, config: 2 },
  );
  const context = await definition.instantiate().execute("A.B", null, { services: "mine" });
  assert.deepEqual(context, { services: "mine", resources: 1, config: 2 });
});

test("a wrapper sees every call and may replace input and output", async () => {
  const inner = worker(echo, { resources: () => "private" });
  const seen = [];
  const wrapped = {
    ...inner,
    instantiate() {
      const executor = inner.instantiate();
      const { execute } = executor;
      executor.execute = async function (node, input, context) {
        seen.push([this === executor, node, context.execution.nodeId, context.resources]);
        return (await execute(node, input + 1, context)) * 10;
      };
      return executor;
    },
  };
  const runtime = createDitto({ config, workers: [wrapped] });
  const result = await runtime.run(
    graph().node("a", "T.ECHO", [], (n) => n),
    1,
  );
  assert.equal(result.a, 20);
  assert.deepEqual(seen, [[true, "T.ECHO", "a", undefined]]);
});

test("a failed registration registers nothing", () => {
  const runtime = runtimeWith(echo);
  const failure = new Error("no resources");
  assert.throws(() => runtime.register(worker(echo), "w"), {
    message: "Duplicate or empty Worker ID: w",
  });
  assert.throws(() => runtime.register({ ...worker(echo), capabilities: ["X."] }, "v"), {
    message: "Invalid capabilities for Worker v",
  });
  assert.throws(
    () => runtime.register(worker(echo, { resources: thrower(failure) })),
    same(failure),
  );
  assert.equal(runtime.workers().length, 1);
});

test("Workers that registered before a failing one are disposed", async () => {
  const disposed = deferred();
  const workers = [
    worker(echo, { dispose: disposed.resolve }),
    worker(echo, { resources: thrower(7) }),
  ];
  assert.throws(() => createDitto({ config, workers }), same(7));
  await disposed.promise;
});

test("routing is synchronous and round robin, and a full Worker rejects", async () => {
  const runtime = createDitto({ config });
  const started = [];
  const nodes = { "T.WHO": async (_, { worker }) => void started.push(worker.workerId) };
  for (const id of ["a", "b"]) runtime.register(worker(nodes, { concurrency: 1 }), id);
  const calls = [runtime.invoke("T.WHO"), runtime.invoke("T.WHO")];
  assert.deepEqual(
    runtime.workers().map((it) => it.active),
    [1, 1],
  );
  assert.deepEqual(started, []);
  await assert.rejects(
    runtime.invoke("T.WHO"),
    (error) => error instanceof NoWorkerAvailableError && error.node === "T.WHO",
  );
  await Promise.all(calls);
  assert.deepEqual(started, ["a", "b"]);
  assert.deepEqual(
    runtime.workers().map((it) => it.active),
    [0, 0],
  );
});

test("a binder can steer its own call by hiding replicas", async () => {
  const runtime = createDitto({ config });
  const nodes = { "T.WHO": async (_, { worker }) => worker.workerId };
  const [first] = ["a", "b"].map((id) => runtime.register(worker(nodes), id));
  const steered = graph().node("who", "T.WHO", [], () => {
    first.setAvailable(false);
    queueMicrotask(() => first.setAvailable(true));
  });
  assert.equal((await runtime.run(steered, null)).who, "b");
});

test("a pin never falls back", async () => {
  const runtime = runtimeWith(echo);
  runtime.register(worker(echo), "paused").setAvailable(false);
  for (const workerId of ["paused", "unknown"]) {
    await assert.rejects(runtime.invoke("T.ECHO", 1, { workerId }), {
      name: "NoWorkerAvailableError",
      message: "No available Worker implements T.ECHO",
    });
  }
});

test("the context is plain, and nested calls inherit scope and signal", async () => {
  const contexts = [];
  const runtime = createDitto({ config });
  const nodes = {
    "T.OUTER": async (input, { invoke, run }) => {
      await invoke("T.INNER", input);
      assert.throws(
        () =>
          run(
            graph().node("x", "T.NONE", [], () => 0),
            0,
          ),
        { message: "Worker does not implement T.NONE" },
      );
      await assert.rejects(invoke("T.HIDDEN", 0), NoWorkerAvailableError);
      return run(
        graph("private").node("hidden", "T.HIDDEN", [], (it) => it),
        input,
      );
    },
    "T.INNER": async (_, context) => contexts.push(context),
    "T.HIDDEN": async (_, context) => contexts.push(context),
  };
  const { address } = runtime.register(
    worker(nodes, { expose: ["T.OUTER", "T.INNER"], concurrency: 2 }),
  );
  const { signal } = new AbortController();
  await runtime.run(
    graph("g").node("n", "T.OUTER", [], () => 1),
    null,
    { signal, runId: "r" },
  );
  const [inner, hidden] = contexts;
  assert.deepEqual(inner.execution, { graphId: "g", runId: "r", nodeId: "n", executionId: "r" });
  assert.ok(
    inner.signal === signal && inner.worker === address && inner.services === runtime.services,
  );
  assert.deepEqual([hidden.execution.executionId, hidden.signal], ["r", signal]);
  assert.notEqual(hidden.execution.runId, "r");
  await runtime.invoke("T.INNER", 0);
  assert.deepEqual(Object.keys(contexts[2]).sort(), [
    "artifacts",
    "config",
    "emit",
    "execution",
    "invoke",
    "resources",
    "run",
    "services",
    "worker",
  ]);
});

test("an abort waits for the running handler and drops its result", async () => {
  const release = deferred();
  const runtime = runtimeWith({ "T.SLOW": () => release.promise });
  const controller = new AbortController();
  let settled = false;
  const call = runtime.invoke("T.SLOW", 0, { signal: controller.signal }).finally(() => {
    settled = true;
  });
  await nextTurn();
  controller.abort("stop");
  await nextTurn();
  assert.equal(settled, false);
  release.resolve("late");
  await assert.rejects(call, same("stop"));
});

test("a stale handle leaves a later registration alone", async () => {
  const runtime = createDitto({ config });
  let disposals = 0;
  const stale = runtime.register(worker(echo, { dispose: () => void disposals++ }), "w");
  assert.deepEqual([stale.unregister(), stale.unregister(), disposals], [true, false, 0]);
  runtime.register(worker(echo), "w");
  assert.equal(stale.close(), stale.close());
  await stale.close();
  stale.setAvailable(false);
  assert.deepEqual([await runtime.invoke("T.ECHO", 1), disposals], [1, 1]);
});

test("close drains accepted work, then disposes every Worker", async () => {
  const log = [];
  const release = deferred();
  const runtime = createDitto({ config });
  const nodes = {
    ...echo,
    "T.SLOW": async (_, { invoke }) => log.push(await invoke("T.ECHO", await release.promise)),
  };
  const errors = [new Error("first"), new Error("second")];
  runtime.register(worker(nodes, { dispose: thrower(errors[0]) }));
  runtime.register(worker(echo, { dispose: () => void log.push("disposed") })).unregister();
  runtime.register(worker(echo, { dispose: thrower(errors[1]) }));
  runtime.subscribe("e", async () => log.push(await nextTurn().then(() => "handled")));
  const run = runtime.run(
    graph()
      .node("a", "T.SLOW", [], () => 0)
      .node("b", "T.SLOW", ["a"], () => 0),
    0,
  );
  runtime.emit({ type: "e" });
  const closing = runtime.close();

  const message = "Runtime is closed";
  assert.equal(runtime.close(), closing);
  assert.throws(() => runtime.register(worker(echo)), { message });
  assert.throws(() => runtime.subscribe("e", () => {}), { message });
  for (const method of ["invoke", "run", "loop", "emit", "receive"])
    await assert.rejects(runtime[method](), { message });
  release.resolve("ran");
  await assert.rejects(closing, {
    name: "AggregateError",
    message: "Worker cleanup failed",
    errors,
  });
  await run;
  assert.deepEqual(log, ["ran", "ran", "handled", "disposed"]);
  assert.deepEqual(runtime.workers(), []);
});

test("a context kept past disposal refuses calls", async () => {
  const runtime = runtimeWith({ "T.KEEP": async (_, context) => context });
  const context = await runtime.invoke("T.KEEP");
  await runtime.close();
  await assert.rejects(context.invoke("T.KEEP"), { message: "Runtime is closed" });
  await assert.rejects(context.run(graph(), 0), { message: "Runtime is closed" });
});
