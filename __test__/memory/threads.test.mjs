// Threads on the built-in store and on a host's: kept out of sight, and listed, read and deleted.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { createDitto, createMemory, createMemoryWorker, threadsOf } from "@codesoul-co/ditto";
import { createMemoryRetrievalProvider } from "@codesoul-co/ditto-retrieval/adapters/memory";
import { embed, newPath, open, withExampleStore } from "../sqlite/support.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { onlyOnSqlite } from "../support/stores.mjs";
import { turn, turns } from "../support/threads.mjs";

const inFile = onlyOnSqlite("a file");
const kind = "ditto.thread";
const notes = (count) =>
  Array.from({ length: count }, (_, at) => ({ content: `tea ${at}`, metadata: { user: "ada" } }));

function runtimeOn(t, store) {
  const runtime = createDitto({ workers: [createMemoryWorker({ store })] });
  t.after(() => runtime.close());
  return runtime;
}

async function exampleStore(t) {
  const example = await import("../../examples/json-agent/npm-scenarios/sqlite-memory.ts");
  const { store, close } = example.openSqliteMemory(newPath(t));
  t.after(close);
  return store;
}

for (const [name, storeFor, skip] of [
  ["the built-in store", (t) => open(t).store, false],
  ["a host's store", exampleStore, skipBeforeNode24()],
]) {
  describe(name, { skip }, () => {
    test("a user's threads are listed, read whole and in order, and deleted", async (t) => {
      const store = await storeFor(t);
      const others = [
        turn("ada", "b", 1),
        turn("bob", "a", 1, "Bob's"),
        turn("", "a", 1, "nobody's"),
      ];
      await store.write({
        memories: [...turns("ada", "a", 250).reverse(), ...others, ...notes(2)],
      });
      const runtime = runtimeOn(t, store);
      const { list, read, delete: remove } = threadsOf(runtime, { user: "ada" });
      assert.deepEqual(await list(), [
        { id: "a", turns: 250 },
        { id: "b", turns: 1 },
      ]);
      assert.deepEqual(
        await read("a"),
        turns("ada", "a", 250).flatMap(({ content }) => content.messages),
      );
      assert.deepEqual([await remove("a"), await remove("a"), await read("a")], [250, 0, []]);
      assert.deepEqual(await list(), [{ id: "b", turns: 1 }]);
      assert.equal((await threadsOf(runtime, { user: "bob" }).read("a"))[0].content, "Bob's");
      assert.equal((await threadsOf(runtime).read("a"))[0].content, "nobody's");
    });

    test("a thread is rewound to before one of its turns, and by nobody else", async (t) => {
      const store = await storeFor(t);
      await store.write({ memories: [...turns("ada", "a", 4).reverse(), turn("ada", "b", 3)] });
      const runtime = runtimeOn(t, store);
      const [ada, bob] = ["ada", "bob"].map((user) => threadsOf(runtime, { user }));
      const all = await ada.turns("a");
      const { id } = all[2];
      assert.deepEqual([await bob.rewind("a", id), await ada.rewind("b", id)], [0, 0]);
      assert.deepEqual([await ada.rewind("a", id), await ada.rewind("a", id)], [2, 0]);
      assert.deepEqual(await ada.turns("a"), all.slice(0, 2));
      await assert.rejects(ada.rewind("a"), { code: "INVALID_INPUT" });
    });

    test("turns take no place in a page or among hits, unless their kind is asked for", async (t) => {
      const store = await storeFor(t);
      const written = await store.write({
        memories: [...notes(7), ...turns("ada", "a", 300, "tea")],
      });
      const ids = written.slice(0, 7).map(({ id }) => id);
      const memory = createMemory({ store });
      for (const filter of [undefined, { user: "ada" }]) {
        const pages = [];
        let cursor;
        do {
          const { output } = await memory.query({ filter, limit: 3, cursor });
          pages.push(output.items.map(({ id }) => id));
          cursor = output.nextCursor;
        } while (cursor);
        ids.sort();
        assert.deepEqual(pages, [ids.slice(0, 3), ids.slice(3, 6), ids.slice(6)]);
        const { output } = await memory.search({ query: "tea", filter, limit: 5 });
        assert.deepEqual(
          output.map((hit) => hit.memory.id),
          ids.slice(0, 5),
        );
      }
      const request = { query: { content: "tea" }, target: { name: "memory" }, limit: 10 };
      const { candidates } = await createMemoryRetrievalProvider(store).search(request);
      assert.deepEqual(
        candidates.map(({ id }) => id),
        ids,
      );
      assert.equal((await memory.query({ filter: { kind } })).output.items.length, 100);
      assert.equal((await memory.search({ query: "tea", filter: { kind } })).output.length, 10);
    });
  });
}

test("a host's search provider cannot show turns either", async () => {
  const hits = [turn("", "a", 1), ...notes(1)].map((it, at) => ({
    memory: { ...it, id: `${at}` },
  }));
  const memory = createMemory({ store: {}, search: { search: async () => hits } });
  assert.deepEqual((await memory.search({ query: "" })).output, hits.slice(1));
});

test("a store that ignores filters gives away and loses no other thread", async (t) => {
  const { store, save } = open(t);
  await save(turn("ada", "a", 1), turn("ada", "b", 1), turn("bob", "a", 1), turn("bob", "c", 1));
  const careless = { ...store, query: (input) => store.query({ ...input, filter: { kind } }) };
  const threads = threadsOf(runtimeOn(t, careless), { user: "ada" });
  assert.equal((await threads.read("a")).length, 2);
  assert.equal(await threads.delete("a"), 1);
  assert.deepEqual(await threads.list(), [{ id: "b", turns: 1 }]);
  assert.equal((await store.query({ filter: { kind } })).items.length, 3);
});

test("a cursor that goes in circles, a failing store and wrong options are errors", async (t) => {
  const page = { items: [{ ...turn("", "a", 1), id: "1" }], nextCursor: "again" };
  const runtime = runtimeOn(t, { query: async () => page });
  assert.equal((await runtime.invoke("MEMORY.QUERY", {})).error.code, "INVALID_BACKEND_OUTPUT");
  await assert.rejects(threadsOf(runtime).list(), { code: "INVALID_BACKEND_OUTPUT" });
  await assert.rejects(threadsOf(runtimeOn(t, {})).read("a"), { code: "MEMORY_BACKEND_ERROR" });
  for (const options of ["ada", { userId: "ada" }, { user: null }, { user: { gte: "" } }]) {
    await assert.rejects(threadsOf(runtime, options).delete("a"), { code: "INVALID_INPUT" });
  }
});

test(
  "turns are indexed and embedded only once they are searched, and wiped when deleted",
  inFile,
  async (t) => {
    const embedded = [];
    const counting = (input) => {
      if (input.purpose === "document") embedded.push(...input.contents);
      return embed(input);
    };
    const { store, save, find, path } = open(t, { embed: counting });
    const isOnDisk = (text) =>
      readdirSync(dirname(path)).some((name) =>
        readFileSync(join(dirname(path), name)).includes(text),
      );
    await save(turn("", "a", 1, "ZANZIBAR tea"), ...notes(1));
    assert.deepEqual(await find("hybrid", "tea"), ["tea 0"]);
    assert.deepEqual([embedded, isOnDisk("zanzibar")], [["tea 0"], false]);

    assert.equal((await find("hybrid", "tea", { filter: { kind } })).length, 1);
    assert.deepEqual([embedded.length, isOnDisk("zanzibar")], [2, true]);
    assert.deepEqual(await find("hybrid", "tea"), ["tea 0"]);

    await threadsOf(runtimeOn(t, store)).delete("a");
    assert.deepEqual([isOnDisk("ZANZIBAR"), isOnDisk("zanzibar")], [false, false]);
  },
);

test("a record follows its kind when that is changed", async (t) => {
  const { store, save, find } = open(t, { embed });
  const [{ id }] = await save(...notes(1));
  const counts = async () => [
    (await find("hybrid", "tea")).length,
    (await find("hybrid", "tea", { filter: { kind } })).length,
  ];
  assert.deepEqual(await counts(), [1, 0]);
  await store.update({ memories: [{ id, metadata: { kind } }] });
  assert.deepEqual(await counts(), [0, 1]);
  await store.update({ memories: [{ id, content: "more tea" }] });
  assert.deepEqual(await counts(), [0, 1]);
  await store.update({ memories: [{ id, metadata: { about: { kind } } }] });
  assert.deepEqual(await counts(), [1, 0]);
});

test("turns that another program wrote are known for what they are", {
  skip: inFile.skip || skipBeforeNode24(),
}, async (t) => {
  const path = newPath(t);
  const write = (position) => {
    const memories = JSON.stringify([turn("", "a", position)]);
    return withExampleStore(path, `await store.write({ memories: ${memories} }); await close();`);
  };
  await write(1);
  const { store, memory } = open(t, {}, path);
  assert.deepEqual((await store.query({})).items, []);
  await write(2);
  assert.deepEqual((await memory.query({})).output.items, []);
  assert.deepEqual(await threadsOf(runtimeOn(t, store)).list(), [{ id: "a", turns: 2 }]);
  assert.deepEqual((await store.query({})).items, []);
});
