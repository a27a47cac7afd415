// The text, vector, SQL and Milvus providers, and embedding in batches.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createMilvusSearchProvider,
  createSqlSearchProvider,
  createTextSearchProvider,
  createVectorSearchProvider,
  embedContents,
  validateVector,
} from "@codesoul-co/ditto-retrieval";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import {
  backend,
  candidate,
  embedder,
  failure,
  INVALID_OUTPUT,
  invalidInput,
  itself,
  LIMIT,
  request,
  target,
} from "./support.mjs";

const badShape = failure(
  "INVALID_EMBEDDING",
  "Embedding must contain finite numbers with consistent dimensions",
);
const badComponent = failure("INVALID_EMBEDDING", "Embedding components must be finite numbers");

test("text search hands on the same input and context, and only nonblank strings", async () => {
  const inner = backend([candidate("a")]);
  const { search } = createTextSearchProvider(inner);
  const [input, context] = [request(" word "), {}];
  assert.deepEqual(await search(input, context), { candidates: [candidate("a")], target });
  assert.ok(inner.calls[0][0] === input && inner.calls[0][1] === context);
  for (const content of [" ".repeat(200), [1], null]) {
    await assert.rejects(
      search(request(content)),
      invalidInput("Text search requires a nonempty query string"),
    );
  }
});

test("a provider called directly rejects with the very error or abort reason", async () => {
  const reason = Symbol("reason");
  const broken = createTextSearchProvider({ search: () => Promise.reject(reason) });
  await assert.rejects(broken.search(request()), itself(reason));
  const idle = backend();
  const context = { signal: AbortSignal.abort(reason) };
  await assert.rejects(createTextSearchProvider(idle).search(request(), context), itself(reason));
  assert.deepEqual(idle.calls, []);
});

test("a vector is a nonempty ordinary array of finite numbers", () => {
  validateVector([0, -1.5], 2);
  for (const vector of [[], new Float32Array(2), "12", [1, 2, 3]]) {
    assert.throws(() => validateVector(vector, 2), badShape);
  }
  for (const vector of [[Number.NaN], ["1"], new Array(1)]) {
    assert.throws(() => validateVector(vector), badComponent);
  }
});

test("contents are embedded in consecutive batches, and the provider's vectors come back", async () => {
  const contents = [[1], [2], [3], [4], [5]];
  const provider = embedder((content) => content);
  const context = { defaults: { embedding: { batchSize: 2 } } };
  const vectors = await embedContents(provider, { contents, purpose: "document" }, {}, context);
  assert.deepEqual(
    vectors.map((vector) => contents.indexOf(vector)),
    [0, 1, 2, 3, 4],
  );
  assert.deepEqual(
    provider.inputs.map((input) => input.contents.length),
    [2, 2, 1],
  );
  assert.deepEqual(await embedContents({}, { contents: [], purpose: "query" }), []);
});

test("embedding stops at a bad input, a bad reply or an abort", async () => {
  const input = { contents: [[1], [1, 2]], purpose: "query" };
  const echo = embedder((content) => content);
  const badOption = invalidInput("Invalid embedding batch size or dimensions");
  for (const [provider, given, options, expected] of [
    [echo, { ...input, purpose: "other" }, {}, invalidInput("Invalid embedding input")],
    [echo, { ...input, contents: "ab" }, {}, invalidInput("Invalid embedding input")],
    [echo, input, { batchSize: 2049 }, badOption],
    [echo, input, { dimensions: 0 }, badOption],
    [echo, input, { batchSize: 1 }, badShape],
    [embedder(() => [1]), input, { dimensions: 2 }, badShape],
    [
      { embed: () => [[1]] },
      input,
      {},
      failure("INVALID_EMBEDDING", "Embedding count does not match input count"),
    ],
  ]) {
    await assert.rejects(embedContents(provider, given, options), expected);
  }
  const controller = new AbortController();
  const aborting = embedder(() => controller.abort("stop"));
  const { signal } = controller;
  await assert.rejects(
    embedContents(aborting, input, { batchSize: 1 }, { signal }),
    itself("stop"),
  );
  assert.equal(aborting.inputs.length, 1);
});

test("vector search sends a vector as it is, and embeds or forwards anything else", async () => {
  const [inner, vector] = [backend(), [3, 4]];
  const embedding = embedder(() => vector);
  const external = createVectorSearchProvider({ backend: inner, embedding, dimensions: 2 });
  await external.search(request(vector));
  await external.search({ target, query: { content: ["a", 1], metadata: { kept: true } } });
  await createVectorSearchProvider({ backend: inner, nativeEmbedding: true }).search(
    request("text"),
  );
  const queries = inner.calls.map(([input]) => input.query);
  assert.deepEqual(queries, [
    { content: vector },
    { content: vector, metadata: { kept: true } },
    { content: "text" },
  ]);
  assert.equal(queries[0].content, vector);
  assert.deepEqual(embedding.inputs, [{ contents: [["a", 1]], purpose: "query" }]);

  await assert.rejects(external.search(request([])), badShape);
  const bare = createVectorSearchProvider({ backend: inner });
  await assert.rejects(bare.search(request([Number.NaN])), badComponent);
  await assert.rejects(
    bare.search(request(vector), { defaults: { embedding: { dimensions: 3 } } }),
    badShape,
  );
  await assert.rejects(
    bare.search(request("text")),
    invalidInput("Vector search requires a vector or an embedding provider"),
  );
  assert.throws(
    () => createVectorSearchProvider({ backend: inner, embedding, nativeEmbedding: true }),
    invalidInput("Choose external or backend-native embedding"),
  );
});

test("SQL search runs the host's statement on a real database", {
  skip: skipBeforeNode24(),
}, async () => {
  const { DatabaseSync } = await import("node:sqlite");
  const database = new DatabaseSync(":memory:");
  database.exec(
    "CREATE TABLE notes(id, body); INSERT INTO notes VALUES ('a', 'it''s'), ('b', 'it''s too'), ('c', 'no')",
  );
  const { search } = createSqlSearchProvider({
    database,
    prepare: ({ query, limit }) => ({
      text: "SELECT id, body FROM notes WHERE instr(body, ?) ORDER BY id LIMIT ?",
      values: [query.content, limit],
    }),
    async query({ text, values }) {
      return this.database.prepare(text).all(...values);
    },
    mapRow: ({ id, body }, index) => ({ id, content: body, score: -index || 0 }),
  });
  assert.deepEqual(await search(request("it's", { strategy: "sql" })), {
    candidates: [
      { id: "a", content: "it's", score: 0 },
      { id: "b", content: "it's too", score: -1 },
    ],
    target,
    strategy: "sql",
  });
  assert.equal(
    (await search(request("it"), { defaults: { searchLimit: 1 } })).candidates.length,
    1,
  );
});

test("SQL search refuses a bad request, statement or row set", async () => {
  const valid = {
    prepare: () => ({ text: "SELECT", values: [] }),
    query: () => [],
    mapRow: candidate,
  };
  const badStatement = invalidInput("Invalid SQL search statement");
  for (const [change, limit, expected] of [
    [{ prepare: () => assert.fail() }, 0, invalidInput(LIMIT)],
    [{ prepare: () => ({ text: " ", values: [] }) }, 1, badStatement],
    [{ prepare: () => ({ text: "SELECT" }) }, 1, badStatement],
    [{ query: () => ({ rows: [] }) }, 1, failure(...INVALID_OUTPUT)],
    [{ query: () => ["a", "b"] }, 1, failure(...INVALID_OUTPUT)],
  ]) {
    await assert.rejects(
      createSqlSearchProvider({ ...valid, ...change }).search(request("q", { limit })),
      expected,
    );
  }
});

const milvus = (options) =>
  createMilvusSearchProvider({
    collection: "notes",
    vectorField: "dense",
    outputFields: ["body"],
    mapHit: ({ id, score }) => candidate(id, { score }),
    ...options,
  });

test("each Milvus request is the scope, overridden by fresh copies of the options", async () => {
  const requests = [];
  const params = { search: { ef: 8 } };
  const { search } = milvus({
    params,
    scope: ({ target }) => target.namespace && { partition_names: [target.namespace], limit: 99 },
    search(given) {
      requests.push(structuredClone(given));
      given.params.search.ef = given.output_fields.pop();
      return { status: { code: 0, error_code: "Success" }, results: [{ id: "a", score: 7 }] };
    },
  });
  params.search.ef = 0;
  const { candidates } = await search(
    request([1, 2], { target: { name: "docs", namespace: "t" } }),
  );
  await search(request("text", { limit: 1, filter: { a: 1 }, options: { b: 1 } }));
  assert.deepEqual(candidates, [candidate("a", { score: 7 })]);
  const fixed = {
    collection_name: "notes",
    anns_field: "dense",
    output_fields: ["body"],
    params: { search: { ef: 8 } },
  };
  assert.deepEqual(requests, [
    { ...fixed, partition_names: ["t"], data: [[1, 2]], limit: 10 },
    { ...fixed, data: ["text"], limit: 1 },
  ]);
});

test("Milvus search refuses what it cannot confine, and any reply but a success", async () => {
  assert.throws(
    () => milvus({ vectorField: " " }),
    invalidInput("Missing Milvus collection or field"),
  );
  const unscoped = invalidInput("Milvus namespace/filter requires an explicit scope mapper");
  for (const rest of [{ filter: {} }, { target: { name: "docs", namespace: "t" } }]) {
    await assert.rejects(milvus({}).search(request("q", rest)), unscoped);
  }
  await assert.rejects(milvus({}).search(request(" ")), badShape);
  for (const status of [
    undefined,
    {},
    { code: 1, reason: "secret" },
    { code: 0, error_code: "Bad" },
  ]) {
    const { search } = milvus({ search: () => ({ status, results: [] }) });
    await assert.rejects(search(request()), failure("BACKEND_ERROR", "Milvus search failed"));
  }
  await assert.rejects(
    milvus({ search: () => ({ status: { error_code: "Success" } }) }).search(request()),
    failure("INVALID_BACKEND_OUTPUT", "Invalid Milvus result list"),
  );
});

test("a target may inherit its fields", async () => {
  const input = request("query", { target: Object.create({ name: "docs" }) });
  const rows = [candidate("a")];
  const sql = createSqlSearchProvider({
    prepare: () => ({ text: "SELECT 1", values: [] }),
    query: async () => rows,
    mapRow: (row) => row,
  });
  for (const provider of [createTextSearchProvider(backend(rows)), sql]) {
    assert.deepEqual((await provider.search(input)).candidates, rows);
  }
});
