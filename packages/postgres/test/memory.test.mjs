// What the shared suites leave: that both stores answer alike, and several writers at once.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import fc from "fast-check";
import { embed } from "../../../__test__/sqlite/support.mjs";
import { temporaryDirectory } from "../../../__test__/support/process.mjs";
import { behind, place } from "./support/database.mjs";

const units = [...'ab é\\\n"\0\x01\x02%', "\ud83d", "\ud83e", "😀", "\u{10F83D}", "\uffff", "猫"];
const text = fc.string({ unit: fc.constantFrom(...units), maxLength: 3 });
const number = fc.constantFrom(0, -0, 1, -1, 0.5, -2.5, 10, 1e300, -1e300, 5e-324);
const scalar = fc.oneof(text, number, fc.constantFrom(null, true, false));
const name = fc.constantFrom("n", "\0", "\ud83d", "__proto__");
const operators = { gt: scalar, gte: scalar, lt: scalar, lte: scalar };
const tests = fc.oneof(
  scalar,
  ...Object.entries(operators).map(([operator, operand]) => fc.record({ [operator]: operand })),
  fc.record({ in: fc.array(scalar, { maxLength: 200, size: "max" }) }),
  fc.record({ in: fc.array(scalar, { maxLength: 2 }) }),
);
const fields = (values, maxLength) =>
  fc.array(fc.tuple(name, values), { maxLength }).map(Object.fromEntries);

test("filters, orders, pages and searches give what SQLite gives", async (t) => {
  const sqlite = openSqliteMemory(join(temporaryDirectory(t), "memory.sqlite"));
  t.after(sqlite.close);
  const stores = [sqlite.store, (await place(t).memory()).store];
  const draft = fc.record({
    content: fc.array(text, { maxLength: 4 }),
    metadata: fields(fc.oneof(scalar, scalar, fc.constant([1])), 4),
  });
  const memories = fc.sample(draft, { seed: 1, numRuns: 150 });
  for (const [at, memory] of memories.entries()) memory.key = `${units[at % 10]}${at}`;
  for (const store of stores) await store.write({ memories });

  const direction = fc.constantFrom("asc", "desc");
  const orderBy = fc.array(fc.record({ field: name, direction }), { maxLength: 2 });
  const withoutId = ({ id: _, ...record }) => record;
  async function answers(store, [filter, order, query]) {
    const items = [];
    const listing = { filter, orderBy: [...order, { field: "key" }], limit: 60 };
    for (let cursor = null; cursor !== undefined; ) {
      const page = await store.query({ ...listing, cursor });
      items.push(...page.items.map(withoutId));
      cursor = page.nextCursor;
    }
    const find = (strategy) => store.search({ strategy, query, filter, limit: 150 });
    const scored = (await find("fulltext")).map((hit) => [hit.memory.key, hit.score.toFixed(3)]);
    const keys = (await find("keyword")).map(({ memory }) => memory.key);
    return { items, scored: scored.sort(), keys: keys.sort() };
  }
  const alike = async (request) =>
    assert.deepEqual(await answers(stores[1], request), await answers(stores[0], request));
  const requests = fc.tuple(fields(tests, 1), orderBy, text);
  await fc.assert(fc.asyncProperty(requests, alike), { seed: 1, numRuns: 150 });
});

test("a long query scores as a short one does, however long the record", async (t) => {
  const { store } = await place(t).memory();
  const words = (letter) => Array.from({ length: 20_000 }, (_, at) => letter + at).join(" ");
  const contents = [`tea ${words("a")}`, "tea tea", "tea pot", "cup"];
  await store.write({ memories: contents.map((content, n) => ({ content, metadata: { n } })) });
  const find = (query) => store.search({ strategy: "fulltext", query, filter: { n: { lt: 2 } } });
  const hits = await find("tea");
  assert.deepEqual([hits.length, await find(`tea ${words("b")}`)], [2, hits]);
  assert.equal((await find(words("a"))).length, 1);
});

test("of writers who bring one key together, all get the same record", async (t) => {
  const { memory } = place(t);
  const stores = await Promise.all([1, 2, 3, 4].map(async () => (await memory()).store));
  const key = Array.from({ length: 3000 }, (_, at) => `\0${at}`).join();
  const write = (store) => store.write({ memories: [{ content: 0 }, { key, content: 1 }] });
  const written = await Promise.all(stores.map(write));
  const [stored] = await stores[0].get({ keys: [key] });
  for (const [, record] of written) assert.deepEqual(record, stored);
  assert.equal((await stores[0].query({})).items.length, 5);
  assert.deepEqual((await stores[0].query({ filter: { key } })).items, [stored]);
});

test("changes to different fields of a record are both kept, together or in one batch", async (t) => {
  const { store } = await place(t).memory();
  const [{ id }] = await store.write({ memories: [{ content: 0 }] });
  const update = (...changes) => store.update({ memories: changes.map((it) => ({ id, ...it })) });
  await Promise.all([update({ content: 1 }), update({ metadata: { a: 1 } })]);
  assert.deepEqual(await store.get({ ids: [id] }), [{ id, content: 1, metadata: { a: 1 } }]);
  const [, last] = await update({ content: 2 }, { metadata: { a: 2 } });
  const expected = { id, content: 2, metadata: { a: 2 } };
  assert.deepEqual([last, ...(await store.get({ ids: [id] }))], [expected, expected]);
});

test("a vector is not kept for a content that changed while it was embedded", async (t) => {
  const { memory, sql } = place(t);
  let change = () => store.update({ memories: [{ id, content: "bb" }] });
  const { store } = await memory({
    async embed(input) {
      if (input.purpose === "document") change = await change?.().then(() => undefined);
      return embed(input);
    },
  });
  const [{ id }] = await store.write({ memories: [{ content: "aa" }] });
  const scores = async () =>
    (await store.search({ strategy: "vector", query: "b" })).map(({ score }) => score);
  assert.deepEqual([await scores(), await scores()], [[], [1]]);
  await store.delete({ ids: [id] });
  assert.deepEqual(await sql("SELECT FROM $s.memory_vectors"), []);
});

test("a vector too wide for pgvector is refused", async (t) => {
  const { store } = await place(t).memory({ embed: () => [Array(16_001).fill(1)] });
  const refusal = { code: "INVALID_EMBEDDING", message: /at most 16000/ };
  await assert.rejects(store.search({ strategy: "vector", query: "a" }), refusal);
});

test("a search can use the HNSW index of the manual", async (t) => {
  const settings = "-c hnsw.iterative_scan=strict_order -c enable_sort=off";
  const { pool, memory, sql } = place(t, { options: settings });
  let plan;
  const explained = behind(pool, async (send, { text, values }) => {
    if (text.includes("<#>")) plan = JSON.stringify(await sql(`EXPLAIN ${text}`, values));
    return send();
  });
  const { store } = await memory({ embed, embeddingModel: "letters" }, explained);
  await store.write({ memories: ["aa", "ab", "cc"].map((content) => ({ content })) });
  await sql(`CREATE INDEX nearest ON $s.memory_vectors
    USING hnsw ((embedding::vector(5)) vector_ip_ops) WHERE model = 'letters'`);
  const hits = await store.search({ strategy: "vector", query: "b", limit: 1 });
  assert.equal(hits[0].memory.content, "ab");
  assert.match(plan, /Index Scan using nearest/);
});
