// Retrieval as the `rag` strategy of CONTEXT.SELECT.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { ContextError } from "@codesoul-co/ditto/worker/context";
import {
  createRetrievalContextStrategy,
  mapContextCandidates,
} from "@codesoul-co/ditto-retrieval/adapters/context";
import { backend, candidate, failure, itself, request, target } from "./support.mjs";

const idOf = (text) => `retrieval:${createHash("sha256").update(text).digest("hex")}`;
const contextError = (code, message) => (error) =>
  error instanceof ContextError && error.code === code && error.message === message;

test("each candidate becomes a frozen copy, named by its id, its ref or its content", () => {
  const content = { b: [1], a: "é".repeat(200) };
  const candidates = [
    { id: "a", content: "one", score: 0, source: { ref: "file:a" }, metadata: { page: 1 } },
    { content: null, source: { ref: "file:b" } },
    { content },
  ];
  const items = mapContextCandidates({ target: { name: "docs", namespace: "t" }, candidates });
  const metadata = { retrievalTarget: "docs" };
  assert.deepEqual(items, [
    {
      id: idOf('["docs",null,"t","a"]'),
      content: "one",
      source: { uri: "file:a" },
      metadata: { page: 1, ...metadata, score: 0 },
    },
    { id: idOf('["docs",null,"t","file:b"]'), content: null, source: { uri: "file:b" }, metadata },
    { id: idOf(`["docs",null,"t",{"a":"${content.a}","b":[1]}]`), content, metadata },
  ]);
  assert.deepEqual([items[2], items[2].content.b, items, content.b].map(Object.isFrozen), [
    true,
    true,
    false,
    false,
  ]);
});

test("a candidate that is not JSON is refused", () => {
  const cycle = {};
  cycle.self = cycle;
  const message = "Retrieval candidates require valid Context content or an explicit output mapper";
  for (const bad of [undefined, () => {}, Number.NaN, 1n, cycle]) {
    for (const fault of [{ content: bad }, { metadata: { bad } }]) {
      assert.throws(
        () => mapContextCandidates({ target, candidates: [candidate("a", fault)] }),
        contextError("INVALID_PROVIDER_OUTPUT", message),
      );
    }
  }
});

test("a selection becomes a search, within the most that one can return", async () => {
  const provider = backend([candidate("a")]);
  const defaults = { searchLimit: 3 };
  const { select } = createRetrievalContextStrategy({
    provider,
    target,
    strategy: "dense",
    defaults,
  });
  const options = { ef: 8 };
  assert.equal(
    (await select({ query: "q", strategy: { kind: "rag", options } }))[0].content,
    "text a",
  );
  await select({ query: "q", limit: 1_000_000 });
  assert.deepEqual(await select({ query: "q", limit: 0 }), []);
  assert.deepEqual(provider.calls, [
    [request("q", { limit: 3, strategy: "dense", options }), { defaults }],
    [request("q", { limit: 10_000, strategy: "dense" }), { defaults }],
  ]);
});

test("a corpus, or a selection without a query, needs the host's mapper", async () => {
  const provider = backend([candidate("a")]);
  const withCorpus = { strategy: { kind: "rag", corpus: { uri: "urn:wiki" } } };
  const { select } = createRetrievalContextStrategy({ provider, target });
  await assert.rejects(
    select(withCorpus),
    contextError("INVALID_INPUT", "A corpus requires an explicit retrieval input mapper"),
  );
  await assert.rejects(
    select({ limit: 0 }),
    contextError("INVALID_INPUT", "Retrieval requires a query"),
  );

  const [mapped, items] = [request("q", { target: { name: "wiki" } }), []];
  const custom = createRetrievalContextStrategy({
    provider,
    target,
    mapInput: () => mapped,
    mapOutput: async () => items,
  });
  assert.equal(await custom.select(withCorpus), items);
  assert.equal(provider.calls[0][0], mapped);
});

test("a failed invocation is reported without its cause, and an abort as itself", async () => {
  assert.throws(
    () => createRetrievalContextStrategy({ provider: backend(), runtime: {}, target }),
    new Error("Choose provider or runtime for Context retrieval"),
  );
  const { select } = createRetrievalContextStrategy({ target });
  for (const runtime of [
    undefined,
    { invoke: () => assert.fail() },
    { invoke: () => ({ status: "failed" }) },
  ]) {
    await assert.rejects(
      select({ query: "q" }, { runtime }),
      failure("BACKEND_ERROR", "Context retrieval invocation failed"),
    );
  }
  const controller = new AbortController();
  const runtime = { invoke: () => controller.abort("stop") };
  await assert.rejects(
    select({ query: "q" }, { runtime, signal: controller.signal }),
    itself("stop"),
  );
});
