import assert from "node:assert/strict";
import { test } from "node:test";
import {
  contextScopeKey,
  createContext,
  createContextOperationQueue,
  createInMemoryContextStore,
} from "@codesoul-co/ditto/worker/context";
import { assertDeeplyFrozen, contextOf, failure, ids, invalid, item } from "../support/context.mjs";
import { deferred, nextTurn, same, thrower } from "../support/runtime.mjs";

const scope = { sessionId: "s1" };
const session = (sessionId) => ({ sessionId });
const notFound = failure(
  "CONTEXT_NOT_FOUND",
  "Context is absent or expired; initialize it with LOAD",
);
const conflict = failure("STATE_CONFLICT", "Context changed or expired; reload before retrying");
const stale = failure("STATE_CONFLICT", "Context version changed or expired");

/** A client on an in-memory store, whose calls are recorded. */
function recorded(services) {
  const store = createInMemoryContextStore();
  const calls = [];
  const recording =
    (method) =>
    (...values) => {
      calls.push([method, ...values]);
      return store[method](...values);
    };
  const stateStore = { get: recording("get"), compareAndSet: recording("compareAndSet") };
  return { store, calls, client: createContext({ services: { stateStore, ...services } }) };
}

test("a scope's key is stable, and a bad scope is refused", () => {
  const key = "scope:42d9a1dd28ab91d6a086b5df101c70c70f0f01cea7d6f492ceb6edbd04e4d9b1";
  assert.equal(contextScopeKey({ turnId: undefined, ...scope }), key);
  assert.notEqual(contextScopeKey({ turnId: "s1" }), key);
  const cases = [
    [null, "scope must be an object"],
    [{ ...scope, user: undefined }, "Unknown Context scope field"],
    [{ sessionId: undefined }, "Context scope must contain an identifier"],
    [{ ...scope, turnId: "" }, "scope.turnId must be a nonempty string"],
  ];
  for (const [bad, message] of cases) assert.throws(() => contextScopeKey(bad), invalid(message));
});

test("a scoped call is checked before the store is needed", async () => {
  const cases = [
    [{ scope, context: {} }, invalid("Pass either context or scope, not both")],
    [{ scope, expectedVersion: "" }, invalid("expectedVersion must be a nonempty string")],
    [
      { scope },
      failure("STATE_STORE_UNAVAILABLE", "Configure a Context state store or Redis client"),
    ],
  ];
  for (const [input, expected] of cases)
    await assert.rejects(createContext().update(input), expected);
});

test("each scoped call reads once, and all but reads write once", async () => {
  const { client, calls, store } = recorded();
  const options = {};
  const loaded = await client.load({ scope, sources: [item("a"), item("b")] }, options);
  assert.deepEqual(calls, [
    ["get", scope, options],
    ["compareAndSet", scope, undefined, loaded, options],
  ]);
  assert.ok(Object.isFrozen(calls[0][1]) && !Object.isFrozen(scope) && calls[0][2] === options);

  const steps = [
    ["update", { add: [item("c")] }, "get compareAndSet", "a b c"],
    ["select", { purpose: "infer", limit: 1 }, "get", "a b c"],
    ["compress", { maxItems: 2 }, "get compareAndSet", "b c"],
    ["update", {}, "get compareAndSet", "b c"],
    ["load", {}, "get", "b c"],
    ["load", { sources: [] }, "get compareAndSet", ""],
  ];
  for (const [method, input, expected, stored] of steps) {
    calls.length = 0;
    await client[method]({ scope, ...input });
    assert.equal(calls.map(([name]) => name).join(" "), expected);
    assert.equal(ids((await store.get(scope)).context).join(" "), stored);
  }
});

test("a miss wins over bad input, and a wrong version over a miss", async () => {
  const { client, store } = recorded();
  await assert.rejects(client.load({ scope }), notFound);
  await assert.rejects(client.update({ scope, add: 1 }), notFound);
  await assert.rejects(client.load({ scope, sources: [], expectedVersion: "v" }), stale);
  await client.load({ scope, sources: [] });
  await assert.rejects(client.load({ scope: { ...scope, turnId: "t" } }), notFound);
  const expectedVersion = (await store.get(scope)).version;
  await client.update({ scope, expectedVersion });
  await assert.rejects(client.update({ scope, expectedVersion }), stale);
});

test("what a store answers is checked and copied, and what it throws is passed on", async () => {
  const reading = (get) =>
    createContext({ policy: { maxItems: 1 }, services: { stateStore: { get } } }).load({ scope });
  const context = contextOf("a", "b");
  for (const state of [null, { context }, { version: "v", context: contextOf("a", "a") }]) {
    const expected = failure("INVALID_STATE", "Context store returned invalid state");
    await assert.rejects(
      reading(() => state),
      expected,
    );
  }
  await assert.rejects(reading(thrower("down")), same("down"));
  const copy = await reading(() => ({ version: "v", context }));
  assert.deepEqual(copy, context);
  assertDeeplyFrozen(copy);
});

test("an abort during the read stops the write, and one during the write does not undo it", async () => {
  for (const method of ["get", "compareAndSet"]) {
    const store = createInMemoryContextStore();
    const controller = new AbortController();
    const aborting = (...values) =>
      store[method](...values).finally(() => controller.abort("stop"));
    const client = createContext({ services: { stateStore: { ...store, [method]: aborting } } });
    await assert.rejects(client.load({ scope, sources: [] }, controller), same("stop"));
    assert.equal((await store.get(scope)) !== undefined, method === "compareAndSet");
  }
});

test("overlapping updates conflict without a queue, and take turns with one", async () => {
  const addBoth = async ({ client }) => {
    await client.load({ scope, sources: [] });
    return ["a", "b"].map((id) => client.update({ scope, add: [item(id)] }));
  };
  const [first, second] = await addBoth(recorded());
  await assert.rejects(second, conflict);
  assert.deepEqual(ids(await first), ["a"]);
  const queued = await addBoth(recorded({ operationQueue: createContextOperationQueue() }));
  assert.deepEqual((await Promise.all(queued)).map(ids), [["a"], ["a", "b"]]);
});

test("the in-memory store swaps frozen snapshots by version", async () => {
  const { get, compareAndSet } = createInMemoryContextStore();
  const first = await compareAndSet(scope, undefined, contextOf("a"));
  assertDeeplyFrozen(first);
  assert.match(first.version, /^[0-9a-f-]{36}$/);
  assert.equal(await get(scope), first);
  await assert.rejects(compareAndSet(scope, undefined, first.context), conflict);
  await assert.rejects(compareAndSet(session("other"), first.version, first.context), conflict);
  await assert.rejects(
    compareAndSet(scope, first.version, {}),
    invalid("context.items must be an array"),
  );
  await assert.rejects(get(scope, { signal: AbortSignal.abort("stop") }), same("stop"));
  const second = await compareAndSet(scope, first.version, first.context);
  assert.notEqual(second.version, first.version);
  assert.equal(second.context, first.context);
});

test("a full store discards what has expired before what is least recently used", async () => {
  let time = 0;
  const store = createInMemoryContextStore({ ttlMs: 10, maxEntries: 2, now: () => time });
  const write = (id) => store.compareAndSet(session(id), undefined, contextOf());
  const has = async (id) => (await store.get(session(id))) !== undefined;
  await write("a");
  time = 5;
  await write("b");
  time = 9;
  assert.equal(await has("a"), true);
  time = 10;
  await write("c");
  assert.deepEqual([await has("a"), await has("b")], [false, true]);
  await write("d");
  assert.deepEqual([await has("b"), await has("c"), await has("d")], [true, false, true]);
});

test("the options of the store and the queue are checked", () => {
  assert.throws(
    () => createInMemoryContextStore({ ttlMs: 2 ** 31 }),
    invalid("Invalid Context ttlMs"),
  );
  assert.throws(
    () => createInMemoryContextStore({ maxEntries: 0 }),
    invalid("Invalid Context maxEntries"),
  );
  assert.throws(
    () => createContextOperationQueue({ maxPending: 0.5 }),
    invalid("Invalid Context maxPending"),
  );
});

test("the queue orders each scope alone, and counts all scopes together", async () => {
  const { enqueue } = createContextOperationQueue({ maxPending: 4 });
  const [gate, controller, log] = [deferred(), new AbortController(), []];
  const failing = enqueue(scope, () => gate.promise);
  const aborted = enqueue(scope, assert.fail, controller);
  const last = enqueue(scope, async () => log.push("last"));
  const other = enqueue(session("other"), async () => log.push("other"));
  controller.abort("stop");
  assert.deepEqual(log, []);
  await assert.rejects(
    enqueue(scope, assert.fail),
    failure("QUEUE_FULL", "Context queue capacity exceeded"),
  );
  assert.throws(() => enqueue(scope, assert.fail, controller), same("stop"));
  assert.throws(() => enqueue(null, assert.fail), invalid("scope must be an object"));

  await other;
  assert.equal(await enqueue(session("other"), async () => "room"), "room");
  await nextTurn();
  assert.deepEqual(log, ["other"]);
  gate.reject("failed");
  await Promise.all([
    assert.rejects(failing, same("failed")),
    assert.rejects(aborted, same("stop")),
    last,
  ]);
  assert.deepEqual(log, ["other", "last"]);
});

test("a queue that has stopped waiting can still run the operation", async () => {
  const stateStore = createInMemoryContextStore();
  let operation;
  const enqueue = async (_scope, given) => {
    operation = given;
    throw "timed out";
  };
  const client = createContext({ services: { stateStore, operationQueue: { enqueue } } });
  await assert.rejects(client.load({ scope, sources: [item("a")] }), same("timed out"));
  assert.deepEqual(ids(await operation()), ["a"]);
  assert.deepEqual(ids((await stateStore.get(scope)).context), ["a"]);
});
