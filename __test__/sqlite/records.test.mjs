import assert from "node:assert/strict";
import { test } from "node:test";
import { onlyOnSqlite } from "../support/stores.mjs";
import { open } from "./support.mjs";

const inOrder = onlyOnSqlite("one queue for all calls");

test("a keyed write can be repeated, and a bad draft undoes its whole batch", async (t) => {
  const { save, store } = open(t);
  const draft = { key: "it's", content: { a: null, half: "\ud83d", last: "\u{10FFFD}" } };
  const items = await save(draft);
  assert.deepEqual(await save(draft), items);
  for (const [bad, message] of [
    [{ ...draft, metadata: {} }, "Memory key conflicts with existing content"],
    [{ content: undefined }, "SQL example requires JSON content"],
    [{ key: "new", content: 1 }, "Duplicate memory key in one write"],
    [{ key: "cut\ud83d", content: 1 }, /half of a surrogate pair/],
    [{ content: JSON.parse("[".repeat(1500) + "]".repeat(1500)) }, /1000 levels/],
  ]) {
    await assert.rejects(save({ key: "new", content: 1 }, bad), { code: "INVALID_INPUT", message });
  }
  assert.deepEqual(await store.query({}), { items });
});

test("an update keeps what it omits, and a deletion frees the key", async (t) => {
  const { save, store } = open(t);
  const [{ id }] = await save({ key: "k", content: 1, metadata: { a: 1 } });
  const update = (...memories) => store.update({ memories });
  const merged = [{ id, content: null, key: "k", metadata: { a: 1 } }];
  assert.deepEqual(await update({ id, content: null }), merged);
  await assert.rejects(update({ id, content: 3 }, { id: "no", content: 3 }), { code: "NOT_FOUND" });
  assert.deepEqual(await store.get({ ids: [id], keys: ["k"] }), merged);
  await update({ id, content: 2, metadata: undefined });
  assert.deepEqual(await store.get({ ids: [id] }), [{ id, content: 2, key: "k" }]);
  assert.deepEqual(await store.delete({ ids: ["no", id] }), { deleted: [id] });
  assert.notEqual((await save({ key: "k", content: 5 }))[0].id, id);
});

test(
  "calls run in order, and closing waits for them and refuses later ones",
  inOrder,
  async (t) => {
    const { save, store, memory, close } = open(t);
    const calls = [save({ key: "k", content: 1 }), store.get({ keys: ["k"] }), close(), close()];
    assert.equal((await memory.query({})).error.code, "MEMORY_BACKEND_ERROR");
    const [written, read] = await Promise.all(calls);
    assert.deepEqual(read, written);
  },
);

test("calls that wait together end as they would one by one", inOrder, async (t) => {
  const outcomesOf = async (schedule) => {
    const { store, save } = open(t);
    const calls = Array.from({ length: 300 }, (_, n) => [
      () => save({ key: `k${n}`, content: n }),
      // Now and then, a batch that is refused after its first record went in.
      () => save({ key: `extra${n}`, content: n }, { key: `k${n}`, content: n % 50 ? n : "other" }),
      () => store.get({ keys: [`k${n}`, `extra${n}`, `k${n + 1}`] }),
    ]).flat();
    const outcomeOf = (call) =>
      call().then(
        (items) => items.map(({ key }) => key).sort(),
        (error) => error.code,
      );
    return schedule(calls.map((call) => () => outcomeOf(call)));
  };
  const together = await outcomesOf((calls) => Promise.all(calls.map((call) => call())));
  const inTurn = await outcomesOf(async (calls) => {
    const outcomes = [];
    for (const call of calls) outcomes.push(await call());
    return outcomes;
  });
  assert.deepEqual(together.slice(150, 153), [["k50"], "INVALID_INPUT", ["k50"]]);
  assert.deepEqual(together, inTurn);
});

test("a batch may exceed SQLite's limit on parameters", async (t) => {
  const { store } = open(t);
  const memories = Array.from({ length: 33_000 }, (_, content) => ({ content }));
  const ids = (await store.write({ memories })).map(({ id }) => id);
  assert.equal((await store.get({ ids })).length, ids.length);
  assert.deepEqual(await store.delete({ ids }), { deleted: ids.toSorted() });
});

test("any metadata field filters, by type and value, whatever its name", async (t) => {
  const { save, store } = open(t);
  const names = ["'); DROP TABLE memories; --", 'a"b', "a.b", "$[0]", "", "\0", "\ud83d", "名"];
  await save(
    ...names.map((name) => ({ content: name, metadata: { [name]: name } })),
    ...[1, 2, "1", true, null].map((n) => ({ content: n, metadata: { n, key: "m", a: { b: 1 } } })),
  );
  const matching = async (filter) => (await store.query({ filter })).items.map((it) => it.content);
  for (const name of names) assert.deepEqual(await matching({ [name]: name }), [name]);
  for (const n of [1, "1", true, null]) assert.deepEqual(await matching({ n }), [n]);
  assert.deepEqual(await matching({ n: { gt: 1 }, "metadata.key": "m" }), [2]);
  assert.deepEqual(await matching({ n: { in: [true, 7] } }), [true]);
  assert.deepEqual(await matching({ key: "m" }), []);
  for (const filter of [{ n: undefined }, { n: [1] }, { n: {} }, { namespace: { gt: "" } }]) {
    await assert.rejects(matching(filter), { code: "INVALID_INPUT" });
  }
});

test("pages follow any order, through ties and missing values", async (t) => {
  const { save, store } = open(t);
  const draft = (_, n) => ({ content: n, metadata: { kind: "x", rank: n % 7 || undefined, n } });
  const saved = await save(...Array.from({ length: 2100 }, draft));
  const rank = ({ metadata }) => metadata.rank ?? 0;
  const byId = (a, b) => (a.id < b.id ? -1 : 1);
  for (const [orderBy, compare] of [
    [[], byId],
    [[{ field: "id", direction: "desc" }], (a, b) => byId(b, a)],
    [[{ field: "key" }, { field: "rank" }], (a, b) => rank(a) - rank(b) || byId(a, b)],
    [
      [{ field: "rank", direction: "desc" }, { field: "n" }],
      (a, b) => rank(b) - rank(a) || a.content - b.content,
    ],
  ]) {
    const pages = [];
    do {
      const cursor = pages.at(-1)?.nextCursor;
      pages.push(await store.query({ filter: { kind: "x" }, orderBy, limit: 210, cursor }));
    } while (pages.at(-1).nextCursor);
    assert.equal(pages.length, 10);
    const contents = (items) => items.map(({ content }) => content);
    assert.deepEqual(contents(pages.flatMap((it) => it.items)), contents(saved.toSorted(compare)));
  }
});
