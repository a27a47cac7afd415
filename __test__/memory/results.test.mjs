// What becomes of a store's answers, right and wrong, and of its errors.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { createMemory, MemoryError } from "@codesoul-co/ditto/worker/memory";

const record = (id, key) => ({ id, content: id, ...(key && { key }) });
const [a, b] = [record("a"), record("b")];
const answering = (method, answer) => createMemory({ store: { [method]: answer } })[method];

test("a result has exactly its four keys, and a fresh id", async () => {
  const { execute } = createMemory({ store: { get: async () => [a] } });
  const [found, unknown] = [await execute("MEMORY.GET", { ids: ["a"] }), await execute("GET", {})];
  const rest = (result) => Object.entries(result).slice(1);
  assert.deepEqual(rest(found), rest({ _: 0, node: "MEMORY.GET", status: "success", output: [a] }));
  const error = { code: "UNKNOWN_NODE", message: "Unknown MEMORY node" };
  assert.deepEqual(rest(unknown), rest({ _: 0, node: "GET", status: "failed", error }));
  assert.match(found.executionId, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/);
  assert.notEqual(found.executionId, unknown.executionId);
});

test("get lists the store's own records in request order, and drops the rest", async () => {
  const stored = [record("1", "x"), record("2", "y"), record("3", "x"), record("4", "z")];
  const get = answering("get", () => stored);
  const { output } = await get({ ids: ["missing", "2"], keys: ["x", "y"] });
  assert.deepEqual(
    output.map((item) => stored.indexOf(item)),
    [1, 2],
  );
});

test("valid answers are passed on untouched", async () => {
  for (const [method, input, answer] of [
    ["query", { limit: 2 }, { items: [b, a], nextCursor: "a", total: 7 }],
    ["search", { query: 1 }, [{ memory: a, score: -1, metadata: {} }, { memory: b }]],
    ["update", { memories: [a, b] }, [b, a]],
    ["delete", { ids: ["a", "b"] }, { deleted: ["b"] }],
  ]) {
    assert.equal((await answering(method, () => answer)(input)).output, answer);
  }
});

const badRecords = [
  null,
  Object.assign([], a),
  { content: 1 },
  { id: "", content: 1 },
  { id: "a" },
  Object.assign(Object.create(a), { id: "a" }),
  { ...a, key: null },
  { ...a, metadata: null },
];
const badLists = [undefined, {}, new Array(1), [a, a], ...badRecords.map((bad) => [bad])];
const wrongAnswers = {
  get: [{ ids: ["other"] }, badLists],
  write: [{ memories: [{ content: 1 }] }, [...badLists, [], [a, b]]],
  update: [{ memories: [a] }, [...badLists, [], [b], [a, b]]],
  query: [
    { limit: 2 },
    [
      [],
      null,
      ...[...badLists, [a, b, record("c")]].map((items) => ({ items })),
      ...[null, "", 1].map((nextCursor) => ({ items: [], nextCursor })),
    ],
  ],
  search: [
    { query: "q", limit: 2 },
    [
      {},
      [a],
      [null],
      ...badRecords.map((memory) => [{ memory }]),
      ...[Number.NaN, "1", null].map((score) => [{ memory: a, score }]),
      [{ memory: a, metadata: [] }],
      [{ memory: a }, { memory: a }],
      [a, b, record("c")].map((memory) => ({ memory })),
    ],
  ],
  delete: [
    { ids: ["a"] },
    [["a"], {}, ...[["b"], ["a", "a"], [1]].map((deleted) => ({ deleted }))],
  ],
};

for (const [method, [input, answers]] of Object.entries(wrongAnswers)) {
  test(`a wrong answer to ${method} is refused`, async () => {
    const error = {
      code: "INVALID_BACKEND_OUTPUT",
      message: "MEMORY backend returned an invalid result",
    };
    for (const [position, answer] of answers.entries()) {
      const result = await answering(method, async () => answer)(input);
      assert.deepEqual([position, result.status, result.error], [position, "failed", error]);
    }
  });
}

test("a store cannot loosen the check by changing its request", async () => {
  const query = answering("query", (request) => {
    request.limit = 2;
    return { items: [a, b] };
  });
  assert.equal((await query({ limit: 1 })).error.code, "INVALID_BACKEND_OUTPUT");
});

test("only a MemoryError is reported; nothing of any other failure shows", async () => {
  class Conflict extends MemoryError {}
  const hidden = { code: "MEMORY_BACKEND_ERROR", message: "Memory backend operation failed" };
  for (const [thrown, error] of [
    [new MemoryError("NOT_FOUND", "Gone"), { code: "NOT_FOUND", message: "Gone" }],
    [new Conflict("CONFLICT", "Taken"), { code: "CONFLICT", message: "Taken" }],
    [Object.assign(new Error("secret"), { name: "MemoryError", code: "NOT_FOUND" }), hidden],
    ["secret", hidden],
    [undefined, hidden],
  ]) {
    const raise = () => {
      throw thrown;
    };
    for (const get of [raise, async () => raise()]) {
      assert.deepEqual((await answering("get", get)({ ids: ["a"] })).error, error);
    }
  }
  for (const store of [{}, undefined]) {
    assert.deepEqual((await createMemory({ store }).get({ ids: ["a"] })).error, hidden);
  }
});

test("an abort wins over every other outcome, but waits for the store", async () => {
  const cancelled = [
    "cancelled",
    { code: "MEMORY_CANCELLED", message: "Memory operation cancelled" },
  ];
  const early = await answering("get", () => assert.fail())(null, { signal: AbortSignal.abort() });
  assert.deepEqual([early.status, early.error], cancelled);

  for (const finish of [() => [a], () => Promise.reject(new MemoryError("CONFLICT", "Taken"))]) {
    const controller = new AbortController();
    let committed = false;
    const write = answering("write", async () => {
      controller.abort();
      await setImmediate();
      committed = true;
      return finish();
    });
    const late = await write({ memories: [a] }, { signal: controller.signal });
    assert.deepEqual([late.status, late.error, committed], [...cancelled, true]);
  }
});

test("store methods are looked up on each call, keep `this`, and see the caller's async context", async () => {
  const storage = new AsyncLocalStorage();
  const store = { prefix: "task" };
  const { get } = createMemory({ store });
  store.get = async function ({ ids: [id] }) {
    await setImmediate();
    return [{ id, content: `${this.prefix} ${storage.getStore()}` }];
  };
  const results = await Promise.all([1, 2].map((task) => storage.run(task, get, { ids: ["a"] })));
  assert.deepEqual(
    results.map(({ output }) => output[0].content),
    ["task 1", "task 2"],
  );
});
