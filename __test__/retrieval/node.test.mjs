// RETRIEVAL.SEARCH through the direct client, and the registry.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import {
  createRetrieval,
  RetrievalError,
  RetrievalTargetRegistry,
} from "@codesoul-co/ditto-retrieval";
import {
  backend,
  candidate,
  failure,
  INVALID_OUTPUT,
  invalidInput,
  LIMIT,
  request,
  target,
} from "./support.mjs";

const OBJECT = "Expected an object";
const RAG = ["STRATEGY_UNSUPPORTED", "RAG is a Graph, not a search strategy"];
const UNAVAILABLE = ["PROVIDER_UNAVAILABLE", "Search provider is unavailable"];

const searchOf = (provider, defaults) =>
  createRetrieval({ providers: { resolve: () => provider }, defaults }).search;

function assertFailed({ status, error }, [code, message], expectedStatus = "failed") {
  assert.deepEqual([status, error], [expectedStatus, { code: `RETRIEVAL_${code}`, message }]);
}

test("a search passes payloads by identity, and returns the provider's own candidates", async () => {
  const candidates = [candidate("b", { score: 1, extra: true }), { content: undefined }];
  const metadata = { took: 1n };
  const provider = backend(candidates, { metadata, dropped: true });
  const input = request(new Float32Array(2), { filter: new Map(), extra: 1 });
  const { executionId, ...result } = await searchOf(provider)(input);
  assert.match(executionId, /^[\da-f-]{36}$/);
  assert.deepEqual(result, {
    node: "RETRIEVAL.SEARCH",
    status: "success",
    output: { candidates, target, metadata },
  });
  assert.ok(result.output.candidates === candidates && result.output.metadata === metadata);
  assert.notEqual(result.output.target, target);
  const [[given]] = provider.calls;
  assert.deepEqual(given, { ...input, limit: 10 });
  assert.ok(given.query === input.query && given.filter === input.filter);
});

test("a bad request is refused with its first fault", async () => {
  const provider = backend();
  for (const [input, message] of [
    [null, OBJECT],
    [{ query: [], target }, OBJECT],
    [{ query: Object.create({ content: 1 }) }, "query.content is required"],
    [{ query: { content: 1, metadata: null }, target }, OBJECT],
    [{ query: { content: 1 } }, OBJECT],
    [request(1, { target: { name: "\ufeff " } }), "target.name must be a nonempty string"],
    [request(1, { target: { name: "a", type: null } }), "target.type must be a nonempty string"],
    [
      request(1, { target: { name: "a", namespace: "" } }),
      "target.namespace must be a nonempty string",
    ],
    [request(1, { target: { name: "a", metadata: [] } }), OBJECT],
    [request(1, { strategy: " ", limit: 0 }), "strategy must be a nonempty string"],
    ...[0, 10_001, 1.5, null].map((limit) => [request(1, { limit, filter: 1 }), LIMIT]),
    [request(1, { filter: 1 }), OBJECT],
    [request(1, { options: null }), OBJECT],
  ]) {
    assertFailed(await searchOf(provider)(input), ["INVALID_INPUT", message]);
  }
  assertFailed(await searchOf(provider)(request(1, { strategy: " RaG " })), RAG);
  assert.deepEqual(provider.calls, []);
});

test("a reply that breaks any rule is refused, not repaired", async () => {
  const scoped = { name: "docs", namespace: "tenant" };
  const valid = { candidates: [], target: scoped };
  const badCandidates = [
    null,
    {},
    Object.create({ content: 1 }),
    ...[
      { id: " " },
      { id: 1 },
      { score: Number.NaN },
      { score: null },
      { metadata: [] },
      { source: "s" },
      { source: { ref: "" } },
      { source: { target: 1 } },
    ].map((fault) => candidate("a", fault)),
  ];
  const replies = [
    undefined,
    Object.assign([], valid),
    ...[undefined, target, { ...scoped, name: "other" }, { ...scoped, type: "t" }].map((other) => ({
      ...valid,
      target: other,
    })),
    { ...valid, strategy: "other" },
    { ...valid, metadata: null },
    ...[
      {},
      new Array(1),
      new Array(2 ** 32 - 1),
      [candidate("a"), candidate("b")],
      ...badCandidates.map((bad) => [bad]),
    ].map((candidates) => ({ ...valid, candidates })),
  ];
  const input = request(1, { target: scoped, strategy: "s", limit: 1 });
  assert.equal((await searchOf({ search: () => valid })(input)).output.strategy, "s");
  for (const reply of replies) {
    const search = (given) => {
      given.limit = 2;
      return reply;
    };
    assertFailed(await searchOf({ search })(input), INVALID_OUTPUT);
  }
});

test("the factory's defaults are copied, and laid over the Runtime's field by field", async () => {
  const provider = backend();
  const defaults = { hybrid: { rrfK: 5, candidateLimit: undefined }, custom: 1 };
  const search = searchOf(provider, defaults);
  defaults.hybrid.rrfK = 0;
  const { signal } = new AbortController();
  await search(request(), { searchLimit: 3, hybrid: { rrfK: 9, candidateLimit: 7 } }, { signal });
  const [[input, context]] = provider.calls;
  assert.equal(input.limit, 3);
  assert.equal(context.signal, signal);
  assert.deepEqual(context.defaults, {
    searchLimit: 3,
    custom: 1,
    embedding: {},
    hybrid: { rrfK: 5, candidateLimit: 7 },
    rerank: {},
  });
});

test("bad defaults are refused by the factory, and by a search", async () => {
  for (const [defaults, message] of [
    [null, OBJECT],
    [{ rerank: [] }, OBJECT],
    [{ searchLimit: 0 }, LIMIT],
    [{ hybrid: { candidateLimit: 10_001 } }, LIMIT],
    [{ embedding: { dimensions: 0 } }, "Provider defaults must be positive integers"],
    [{ embedding: { batchSize: 2049 } }, "Embedding batch size exceeds 2048"],
  ]) {
    assert.throws(() => createRetrieval({ defaults }), invalidInput(message));
    assertFailed(await searchOf(backend())(request(), defaults), ["INVALID_INPUT", message]);
  }
  const required = failure("PROVIDER_UNAVAILABLE", "A provider registry is required");
  assert.throws(() => createRetrieval({ providers: {} }), required);
});

test("only a RetrievalError is reported, and its code decides the status", async () => {
  const hidden = ["BACKEND_ERROR", "Retrieval backend operation failed"];
  for (const [thrown, expected, status] of [
    [new RetrievalError("RETRIEVAL_TIMEOUT", "Slow"), ["TIMEOUT", "Slow"], "timeout"],
    [new RetrievalError("RETRIEVAL_CANCELLED", "Stop"), ["CANCELLED", "Stop"], "cancelled"],
    [new RetrievalError("RETRIEVAL_OWN", "Mine"), ["OWN", "Mine"]],
    [Object.assign(new Error("secret"), { name: "RetrievalError", code: "X" }), hidden],
    [null, hidden],
  ]) {
    const search = searchOf({ search: () => Promise.reject(thrown) });
    assertFailed(await search(request()), expected, status);
  }
  assertFailed(await searchOf(Promise.resolve(backend()))(request()), UNAVAILABLE);
});

test("an abort wins over every other outcome, but waits for the provider", async () => {
  const cancelled = ["CANCELLED", "Retrieval cancelled"];
  const early = await searchOf(backend())(null, {}, { signal: AbortSignal.abort() });
  assertFailed(early, cancelled, "cancelled");
  const controller = new AbortController();
  const provider = backend();
  const search = async (input) => {
    controller.abort();
    await setImmediate();
    return provider.search(input);
  };
  assertFailed(
    await searchOf({ search })(request(), {}, { signal: controller.signal }),
    cancelled,
    "cancelled",
  );
  assert.equal(provider.calls.length, 1);
});

test("a provider sees the async context of its own search", async () => {
  const storage = new AsyncLocalStorage();
  const search = async (input) => {
    await setImmediate();
    return { target: input.target, candidates: [{ content: storage.getStore() }] };
  };
  const providers = new RetrievalTargetRegistry({
    docs: { defaultStrategy: "s", providers: { s: { search } } },
  });
  const client = createRetrieval({ providers });
  const results = await Promise.all(
    [1, 2].map((task) => storage.run(task, client.search, request())),
  );
  assert.deepEqual(
    results.map(({ output }) => output.candidates[0].content),
    [1, 2],
  );
});

test("the registry looks up exact names, as they were when it was made", async () => {
  const [keyword, vector] = [backend(), backend()];
  const targets = { docs: { defaultStrategy: "keyword", providers: { keyword, vector } } };
  const providers = new RetrievalTargetRegistry(targets);
  targets.docs.providers.late = keyword;
  assert.equal(providers.resolve(target), providers.resolve(target, "keyword"));

  const { search } = createRetrieval({ providers });
  assert.equal((await search(request())).output.strategy, "keyword");
  assert.equal((await search(request(1, { strategy: "vector" }))).output.strategy, "vector");
  assert.deepEqual(
    [keyword, vector].map(({ calls }) => calls[0][0].strategy),
    ["keyword", "vector"],
  );

  for (const name of ["Docs", "__proto__", "constructor"]) {
    const notFound = failure("TARGET_NOT_FOUND", "Retrieval target is not registered");
    assert.throws(() => providers.resolve({ name }), notFound);
    const unknown = failure(
      "STRATEGY_UNSUPPORTED",
      "Search strategy is not registered for this target",
    );
    for (const strategy of [name, "late"])
      assert.throws(() => providers.resolve(target, strategy), unknown);
  }
});

test("the registry refuses a bad binding, and a reply under another strategy", async () => {
  const s = backend();
  for (const [name, defaultStrategy, providers, expected] of [
    [" ", "s", { s }, invalidInput("target name must be a nonempty string")],
    ["docs", "", { s }, invalidInput("defaultStrategy must be a nonempty string")],
    ["docs", "s", { s, " ": s }, invalidInput("strategy must be a nonempty string")],
    ["docs", "s", { s, " RAG": s }, failure(...RAG)],
    ["docs", "s", { s: {} }, failure(...UNAVAILABLE)],
    ["docs", "t", { s }, failure("STRATEGY_UNSUPPORTED", "Default strategy is not registered")],
  ]) {
    assert.throws(
      () => new RetrievalTargetRegistry({ [name]: { defaultStrategy, providers } }),
      expected,
    );
  }
  for (const reply of [null, "s", { strategy: "t" }]) {
    const docs = { defaultStrategy: "s", providers: { s: { search: () => reply } } };
    await assert.rejects(
      new RetrievalTargetRegistry({ docs }).resolve(target).search(request()),
      failure("INVALID_BACKEND_OUTPUT", "Retrieval backend returned an invalid strategy"),
    );
  }
});
