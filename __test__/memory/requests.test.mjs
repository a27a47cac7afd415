// What the MEMORY Nodes refuse, and what a store is asked.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { createMemory, MemoryError } from "@codesoul-co/ditto/worker/memory";

const LIMIT = "limit must be an integer in 1..10000";
const inherited = Object.create({ content: "x", query: "x" });

/** A store that answers with `answers[method]` and records `[request, options]`. */
function recording(answers = {}) {
  const calls = [];
  const method = ([name, answer]) => [
    name,
    (...values) => {
      calls.push(values);
      return answer;
    },
  ];
  const all = { get: [], query: { items: [] }, search: [], delete: { deleted: [] }, ...answers };
  return { calls, store: Object.fromEntries(Object.entries(all).map(method)) };
}

const refusals = {
  get: [
    [null, "input must be an object"],
    [[], "input must be an object"],
    [{}, "GET requires ids or keys"],
    [{ ids: null }, "ids must be an array"],
    [{ ids: [""], keys: 1 }, "ids must be a nonempty string"],
    [{ ids: new Array(2) }, "ids must be a nonempty string"],
    [{ ids: new Array(2 ** 32 - 1) }, "ids is too long"],
    [{ ids: [], keys: "k" }, "keys must be an array"],
    [{ keys: [1] }, "keys must be a nonempty string"],
  ],
  delete: [
    [{}, "ids must be an array"],
    [{ ids: ["a", null] }, "ids must be a nonempty string"],
  ],
  write: [
    [{}, "memories must be an array"],
    [{ memories: new Array(2 ** 32 - 1) }, "memories is too long"],
    [{ memories: [[]] }, "memory must be an object"],
    [{ memories: [inherited] }, "content is required"],
    [{ memories: [{ content: 1, key: null }] }, "key must be a nonempty string"],
    [{ memories: [{ content: 1, metadata: [] }] }, "metadata must be an object"],
  ],
  update: [
    [{ memories: {} }, "memories must be an array"],
    [{ memories: ["a"] }, "memory must be an object"],
    [{ memories: [{ content: 1 }] }, "id must be a nonempty string"],
    [{ memories: [{ id: "a", content: 1 }, { id: "a" }] }, "Duplicate update id"],
    [{ memories: [{ id: "a", key: "k" }] }, "UPDATE requires content or metadata"],
    [{ memories: [{ id: "a", content: 1, key: undefined }] }, "UPDATE cannot change key"],
    [{ memories: [{ id: "a", metadata: null }] }, "metadata must be an object"],
  ],
  query: [
    [{ filter: null, limit: 0 }, "filter must be an object"],
    ...[0, 1.5, 10_001, null, "1"].map((limit) => [{ limit, cursor: "" }, LIMIT]),
    [{ cursor: "" }, "cursor must be a nonempty string"],
    [{ orderBy: {} }, "orderBy must be an array"],
    [{ orderBy: ["id"] }, "orderBy must be an object"],
    [{ orderBy: [{}] }, "orderBy.field must be a nonempty string"],
    [{ orderBy: [{ field: "id", direction: "ASC" }] }, "Invalid order direction"],
  ],
  search: [
    [{ filter: [] }, "filter must be an object"],
    [{ limit: -1 }, LIMIT],
    [inherited, "query is required"],
    [{ query: "q", strategy: "" }, "strategy must be a nonempty string"],
    [{ query: "q", options: null }, "options must be an object"],
  ],
};

for (const [method, cases] of Object.entries(refusals)) {
  test(`${method} names the first fault of a bad request, and leaves the store alone`, async () => {
    const { calls, store } = recording({ write: [], update: [] });
    for (const [input, message] of cases) {
      const { status, error } = await createMemory({ store })[method](input);
      assert.deepEqual([status, error], ["failed", { code: "INVALID_INPUT", message }]);
    }
    assert.deepEqual(calls, []);
  });
}

test("an empty request is answered without the store", async () => {
  const memory = createMemory({ store: {} });
  assert.deepEqual((await memory.get({ ids: [] })).output, []);
  assert.deepEqual((await memory.write({ memories: [] })).output, []);
  assert.deepEqual((await memory.update({ memories: [] })).output, []);
  assert.deepEqual((await memory.delete({ ids: [] })).output, { deleted: [] });
});

test("get and delete ask for each name once, and for nothing else", async () => {
  const { calls, store } = recording();
  const long = `${"k".repeat(500)}\ud83d`;
  await createMemory({ store }).get({ keys: [long, " ", long], extra: 1 });
  await createMemory({ store }).delete({ ids: ["b", "a", "b"], extra: 1 });
  assert.deepEqual(calls, [
    [{ ids: [], keys: [long, " "] }, {}],
    [{ ids: ["b", "a"] }, {}],
  ]);
});

test("payloads go to the store and back as the same objects, unread", async () => {
  const content = new Proxy({}, { get: () => assert.fail(), ownKeys: () => assert.fail() });
  const record = { id: "a", content, metadata: { at: new Date(), size: 1n } };
  const answers = { write: [record], update: [record], search: [{ memory: record }] };
  const { calls, store } = recording(answers);
  const memory = createMemory({ store });
  for (const [method, entry] of [
    ["write", { content }],
    ["update", { id: "a", content: undefined }],
  ]) {
    const input = { memories: [entry] };
    assert.equal((await memory[method](input)).output, answers[method]);
    assert.equal(calls.pop()[0], input);
  }
  const input = Object.freeze({ query: new Float32Array(3), extra: record });
  assert.equal((await memory.search(input)).output, answers.search);
  const [[request]] = calls;
  assert.ok(request.query === input.query && request.extra === record && request.limit === 10);
});

test("requests and records from another realm are accepted", async () => {
  const [input, get] = runInNewContext(`[{ ids: ["a"] }, [{ id: "a", content: 1 }]]`);
  const { output } = await createMemory(recording({ get })).get(input);
  assert.equal(output[0], get[0]);
});

test("a store is given the signal and the runtime of the call, and no other option", async () => {
  const { calls, store } = recording();
  const { signal } = new AbortController();
  const runtime = { invoke() {} };
  await createMemory({ store }).query({}, { signal, runtime, queryLimit: 3 });
  const [[, options]] = calls;
  assert.deepEqual(Object.keys(options), ["runtime", "signal"]);
  assert.ok(options.signal === signal && options.runtime === runtime);
});

test("a limit comes from the request, the factory, the call or the built-in, in that order", async () => {
  for (const [method, setting, builtIn] of [
    ["query", "queryLimit", 100],
    ["search", "searchLimit", 10],
  ]) {
    const { calls, store } = recording();
    const defaults = { [setting]: 2 };
    const [configured, bare] = [createMemory({ store, defaults }), createMemory({ store })];
    defaults[setting] = 9;
    await configured[method]({ query: "", limit: 10_000 }, { [setting]: 3 });
    await configured[method]({ query: "" }, { [setting]: 0 });
    await bare[method]({ query: "" }, { [setting]: 3 });
    await bare[method]({ query: "" });
    const limits = calls.map(([request]) => request.limit);
    assert.deepEqual(limits, [10_000, 2, 3, builtIn]);
    assert.equal((await bare[method]({ query: "" }, { [setting]: 0 })).error.message, LIMIT);
  }
});

test("every factory default must be a limit", () => {
  for (const defaults of [{ queryLimit: 0 }, { searchLimit: undefined }, { other: "1" }]) {
    const message = `${Object.keys(defaults)[0]} must be an integer in 1..10000`;
    assert.throws(
      () => createMemory({ store: {}, defaults }),
      new MemoryError("INVALID_INPUT", message),
    );
  }
});

test("an explicit search provider replaces the store's, even without the method", async () => {
  const [own, other] = [recording(), recording()];
  await createMemory({ store: own.store, search: other.store }).search({ query: "q" });
  for (const options of [{ store: own.store, search: {} }, { store: {} }]) {
    const { error } = await createMemory(options).search({ query: "q" });
    assert.deepEqual(error, {
      code: "SEARCH_UNAVAILABLE",
      message: "Memory search is not configured",
    });
  }
  assert.deepEqual([own.calls.length, other.calls.length], [0, 1]);
});
