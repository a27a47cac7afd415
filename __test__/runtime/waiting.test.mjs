import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { createDitto, graph } from "@codesoul-co/ditto";
import { never, question, reasoningWith } from "../support/models.mjs";
import { config, deferred, nextTurn, same, worker } from "../support/runtime.mjs";

/** Replicas whose `T.HOLD` calls end when the test says so. */
function holding(limits, routing, nodes) {
  const runtime = createDitto({ config, routing: { whenFull: "wait", ...routing } });
  const running = new Map();
  const hold = (name, { worker }) =>
    new Promise((resolve) =>
      running.set(name, () => running.delete(name) && resolve(worker.workerId)),
    );
  const handles = limits.map((concurrency, id) =>
    runtime.register(worker({ "T.HOLD": hold, ...nodes }, { concurrency }), `w${id}`),
  );
  const finish = (name) =>
    nextTurn()
      .then(() => running.get(name)())
      .then(nextTurn);
  return {
    runtime,
    running,
    handles,
    finish,
    call: (name, options) => runtime.invoke("T.HOLD", name, options),
  };
}

test("bad routing options are refused", () => {
  const cases = [
    ["wait", "routing must be an object"],
    [{ whenfull: "wait" }, "Unknown option: routing.whenfull"],
    [{ whenFull: "queue" }, "routing.whenFull must be reject or wait"],
    [{ maxWaiting: 0 }, "routing.maxWaiting must be a positive integer"],
    [{ strategy: "random" }, "routing.strategy must be round-robin or least-busy"],
  ];
  for (const [routing, message] of cases)
    assert.throws(() => createDitto({ config, routing }), { message });
});

test("calls wait in order, up to the bound, and a pinned one holds up nobody else", async () => {
  const { call, running, finish } = holding([1, 1], { maxWaiting: 3 });
  const calls = [call("a"), call("b"), call("pinned", { workerId: "w0" }), call("c"), call("d")];
  await assert.rejects(call("e"), { name: "NoWorkerAvailableError", reason: "queue_full" });
  await finish("b");
  assert.deepEqual([...running.keys()], ["a", "c"]);
  for (const name of ["a", "c", "pinned", "d"]) await finish(name);
  assert.deepEqual(await Promise.all(calls), ["w0", "w1", "w0", "w1", "w1"]);
});

test("an aborted call leaves the line at once, and no listener stays behind", async () => {
  const { call, finish, runtime } = holding([1], { maxWaiting: 20 });
  const [first, controller] = [call("a"), new AbortController()];
  const aborted = Array.from({ length: 20 }, () => call("never", controller));
  assert.equal(getEventListeners(controller.signal, "abort").length, 1);
  controller.abort("stop");
  await Promise.all(aborted.map((it) => assert.rejects(it, same("stop"))));
  const next = call("b");
  for (const name of ["a", "b"]) await finish(name);
  assert.deepEqual([await first, await next, runtime.workers()[0].active], ["w0", "w0", 0]);
  assert.equal(getEventListeners(controller.signal, "abort").length, 0);
});

test("waiting calls and model calls share one listener on a signal", async () => {
  const { call, finish } = holding([1], { maxWaiting: 1 });
  const [first, controller] = [call("a"), new AbortController()];
  const waiting = call("never", controller);
  const sampled = reasoningWith({ invoke: never }).sample(question, controller);
  assert.equal(getEventListeners(controller.signal, "abort").length, 1);
  controller.abort("stop");
  await assert.rejects(waiting, same("stop"));
  assert.equal((await sampled).status, "cancelled");
  assert.equal(getEventListeners(controller.signal, "abort").length, 0);
  await Promise.all([finish("a"), first]);
});

test("a call waits only while some Worker could serve it", async () => {
  const { call, runtime, handles, finish } = holding([1]);
  await assert.rejects(runtime.invoke("T.NONE"), {
    message: "No available Worker implements T.NONE",
  });
  const [first, pinned, free] = [call("a"), call("b", { workerId: "w0" }), call("c")];
  runtime.register(worker({ "T.HOLD": async () => "newcomer" }));
  assert.equal(await free, "newcomer");
  handles[0].unregister();
  await assert.rejects(pinned, { message: "No available Worker implements T.HOLD" });
  await finish("a");
  assert.equal(await first, "w0");
});

test("least-busy picks the replica with the fewest running calls", async () => {
  const { call, finish, runtime } = holding([9, 9], { whenFull: "reject", strategy: "least-busy" });
  const calls = ["a", "b", "c"]
    .map((name) => call(name, { workerId: "w0" }))
    .concat(["d", "e"].map((name) => call(name)));
  assert.deepEqual(
    runtime.workers().map((it) => it.active),
    [3, 2],
  );
  for (const name of "abcde") await finish(name);
  await Promise.all(calls);
});

test("a nested call that could never get a slot fails, and the others go on", async () => {
  const allIn = deferred();
  const inner = graph().node("inner", "T.PRIVATE", [], () => 0);
  const nodes = {
    "T.OUTER": (_, { run }) => allIn.promise.then(() => run(inner, 0)),
    "T.PRIVATE": (_, { invoke }) => invoke("T.LEAF"),
    "T.LEAF": async () => "done",
  };
  const { runtime } = holding([3], {}, nodes);
  const outcomes = Promise.allSettled([1, 2, 3].map(() => runtime.invoke("T.OUTER")));
  allIn.resolve();
  assert.deepEqual(
    (await outcomes).map((it) => it.value?.inner ?? it.reason.reason),
    ["done", "done", "deadlock"],
  );
});

test("500 waiting calls keep their async context, and close waits for them", async () => {
  const storage = new AsyncLocalStorage();
  const { runtime } = holding(
    [4],
    {},
    { "T.STORE": () => nextTurn().then(() => storage.getStore()) },
  );
  const ids = Array.from({ length: 500 }, (_, id) => id);
  const calls = ids.map((id) => storage.run(id, () => runtime.invoke("T.STORE")));
  await runtime.close();
  assert.deepEqual(await Promise.all(calls), ids);
});

test("a call from another process waits too", async () => {
  const { runtime, handles, finish } = holding([1]);
  const receive = (value) =>
    runtime.receive({
      id: value,
      node: "T.HOLD",
      target: handles[0].address,
      payload: { kind: "inline", value },
    });
  const replies = ["a", "b"].map(receive);
  for (const name of ["a", "b"]) await finish(name);
  assert.deepEqual(
    (await Promise.all(replies)).map((it) => it.invocationId),
    ["a", "b"],
  );
});

test("a nested call stops waiting once only its own caller's slot is left", async () => {
  const nodes = { "T.NEST": (name, { invoke }) => invoke("T.HOLD", name) };
  for (const leave of [(it) => it.setAvailable(false), (it) => it.unregister()]) {
    const { runtime, handles, call, finish } = holding([1, 1], {}, nodes);
    const held = call("held", { workerId: "w1" });
    const nested = runtime.invoke("T.NEST", "inner");
    await nextTurn();
    leave(handles[1]);
    await assert.rejects(nested, { name: "NoWorkerAvailableError" });
    await finish("held");
    assert.equal(await held, "w1");
  }
});
