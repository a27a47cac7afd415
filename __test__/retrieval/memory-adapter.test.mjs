// Between MEMORY.SEARCH and retrieval, in both directions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createMemory } from "@codesoul-co/ditto/worker/memory";
import {
  createMemoryRetrievalProvider,
  createRetrievalMemorySearchProvider,
  mapMemoryCandidates,
  RemoteRetrievalSearchProvider,
} from "@codesoul-co/ditto-retrieval/adapters/memory";
import {
  backend,
  failure,
  INVALID_OUTPUT,
  invalidInput,
  LIMIT,
  request,
  target,
} from "./support.mjs";

const memory = { id: "m", key: "k", content: new Map() };
const incomplete = failure(
  "INVALID_BACKEND_OUTPUT",
  "Memory candidates must contain complete MemoryItems",
);

test("a candidate's content becomes the hit's record, if it is complete", () => {
  const source = { ref: "m" };
  const candidates = [
    { content: memory },
    { id: "m", content: memory, score: 0, source, metadata: { a: 1 } },
  ];
  const hits = mapMemoryCandidates({ target, candidates });
  assert.deepEqual(hits, [
    { memory, metadata: {} },
    { memory, score: 0, metadata: { a: 1, source } },
  ]);
  assert.equal(hits[0].memory, memory);
  for (const content of [
    "text",
    { id: "m" },
    { ...memory, id: "other" },
    { ...memory, key: "" },
    { ...memory, metadata: null },
  ]) {
    assert.throws(
      () => mapMemoryCandidates({ target, candidates: [{ id: "m", content }] }),
      incomplete,
    );
  }
});

test("a memory store serves as a retrieval provider", async (t) => {
  const store = { search: t.mock.fn(async () => [{ memory, score: 2 }]) };
  const { search } = createMemoryRetrievalProvider(store);
  assert.deepEqual(await search(request("q", { strategy: "keyword", limit: 1 })), {
    candidates: [{ id: "m", content: memory, source: { target: "docs", ref: "m" }, score: 2 }],
    target,
    strategy: "keyword",
  });
  const scoped = request("q", { target: { name: "docs", namespace: "t" } });
  await assert.rejects(
    search(scoped),
    invalidInput("Memory namespace requires an explicit input mapper"),
  );
  await createMemoryRetrievalProvider(store, (input) => ({ query: input.target.namespace })).search(
    scoped,
  );
  assert.deepEqual(
    store.search.mock.calls.map((call) => call.arguments[0]),
    [{ query: "q", strategy: "keyword", limit: 1 }, { query: "t" }],
  );

  for (const [hits, expected] of [
    [[{ memory: { id: "m" } }], incomplete],
    [[{ memory }, { memory }], failure(...INVALID_OUTPUT)],
  ]) {
    await assert.rejects(
      createMemoryRetrievalProvider({ search: () => hits }).search(request("q", { limit: 1 })),
      expected,
    );
  }
});

test("a retrieval provider serves as a MEMORY Worker's search", async () => {
  const provider = backend([{ content: memory }]);
  const options = {
    provider,
    target: { ...target },
    defaults: { searchLimit: 3 },
    strategy: "dense",
  };
  const search = createRetrievalMemorySearchProvider(options);
  options.target.name = "changed";
  const { signal } = new AbortController();
  const { output } = await createMemory({ store: {}, search }).search(
    { query: "q", strategy: "own" },
    { signal },
  );
  assert.deepEqual(output, [{ memory, metadata: {} }]);
  await search.search({ query: "q" });
  assert.deepEqual(provider.calls, [
    [request("q", { limit: 10, strategy: "own" }), { signal, defaults: { searchLimit: 3 } }],
    [request("q", { limit: 3, strategy: "dense" }), { defaults: { searchLimit: 3 } }],
  ]);
  await assert.rejects(search.search({ query: "q", limit: 0 }), invalidInput(LIMIT));
  assert.throws(() => createRetrievalMemorySearchProvider({ provider, target: {} }), {
    code: "RETRIEVAL_INVALID_INPUT",
  });
});

test("the remote provider invokes the Node, and withholds why that failed", async (t) => {
  const output = { target, candidates: [{ content: "text" }] };
  const runtime = { invoke: t.mock.fn(async () => ({ status: "success", output })) };
  const mapOutput = async ({ candidates }) => [{ memory: { id: "m", ...candidates[0] } }];
  const context = { runtime: { invoke: () => assert.fail() } };
  const hits = await new RemoteRetrievalSearchProvider({ target, runtime, mapOutput }).search(
    { query: "q" },
    context,
  );
  assert.deepEqual(hits, [{ memory: { id: "m", content: "text" } }]);
  assert.deepEqual(runtime.invoke.mock.calls[0].arguments, [
    "RETRIEVAL.SEARCH",
    request("q"),
    context,
  ]);

  const remote = new RemoteRetrievalSearchProvider({ target, mapOutput: () => assert.fail() });
  const notInvoked = failure("BACKEND_ERROR", "Remote retrieval invocation failed");
  await assert.rejects(remote.search({ query: "q" }), notInvoked);
  for (const [invoke, expected] of [
    [() => Promise.reject(new Error("secret")), notInvoked],
    [
      () => ({ status: "failed", output }),
      failure("BACKEND_ERROR", "Remote retrieval operation failed"),
    ],
    [
      () => ({ status: "success", output: { ...output, target: { name: "other" } } }),
      failure(...INVALID_OUTPUT),
    ],
  ]) {
    await assert.rejects(remote.search({ query: "q" }, { runtime: { invoke } }), expected);
  }
});
