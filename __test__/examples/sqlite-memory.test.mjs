// The five-Worker example's SQLite store, behind the MEMORY Nodes.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createMemory } from "@codesoul-co/ditto/worker/memory";
import { temporaryDirectory } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";

const skip = skipBeforeNode24();

async function open(t) {
  const { openSqliteMemory } = await import(
    "../../examples/json-agent/npm-scenarios/sqlite-memory.ts"
  );
  const { store, close } = openSqliteMemory(join(temporaryDirectory(t), "memory.sqlite"));
  t.after(close);
  const memory = createMemory({ store });
  return { ...memory, save: (...memories) => memory.write({ memories }) };
}

test("a keyed write can be repeated, and a conflict undoes its whole batch", {
  skip,
}, async (t) => {
  const { save, query } = await open(t);
  const draft = { key: "it's", content: { a: null } };
  const { output } = await save(draft);
  assert.deepEqual((await save(draft)).output, output);
  for (const [bad, message] of [
    [{ ...draft, metadata: {} }, "Memory key conflicts with existing content"],
    [{ content: undefined }, "SQL example requires JSON content"],
  ]) {
    assert.deepEqual((await save({ content: "new" }, bad)).error, {
      code: "INVALID_INPUT",
      message,
    });
  }
  assert.deepEqual((await query({})).output, { items: output });
});

test("an update keeps what it omits, and a deletion frees the key", { skip }, async (t) => {
  const memory = await open(t);
  const [{ id }] = (await memory.save({ key: "k", content: 1, metadata: { a: 1 } })).output;
  await memory.update({ memories: [{ id, content: null }] });
  const failed = await memory.update({
    memories: [
      { id, content: 3 },
      { id: "no", content: 3 },
    ],
  });
  assert.equal(failed.error.code, "NOT_FOUND");
  assert.deepEqual((await memory.get({ ids: [id] })).output, [
    { id, key: "k", content: null, metadata: { a: 1 } },
  ]);
  const unknown = Array.from({ length: 40_000 }, (_, index) => `${index}`);
  assert.deepEqual((await memory.delete({ ids: [...unknown, id] })).output, { deleted: [id] });
  assert.equal((await memory.save({ key: "k", content: 2 })).status, "success");
});

test("a query pages by id, and a search matches text literally", { skip }, async (t) => {
  const { save, query, search } = await open(t);
  const notes = ["100% Tea", "tea", "cup", "pot"].map((content) => ({
    content,
    metadata: { kind: "note" },
  }));
  const saved = (await save(...notes, { content: "tea" })).output.slice(0, 4);
  const filter = { kind: "note" };
  const first = (await query({ filter, limit: 2 })).output;
  const second = (await query({ filter, limit: 2, cursor: first.nextCursor })).output;
  assert.deepEqual(
    [...first.items, ...second.items],
    saved.toSorted((a, b) => (a.id < b.id ? -1 : 1)),
  );
  assert.equal(second.nextCursor, undefined);

  const count = async (text) => (await search({ query: text, filter })).output.length;
  assert.deepEqual([await count("TEA"), await count("%"), await count("")], [2, 1, 4]);
  for (const refused of [
    query({ filter: { "1 OR 1": "x" } }),
    query({ orderBy: [{ field: "key" }] }),
    search({ query: [1] }),
  ]) {
    assert.equal((await refused).error.code, "INVALID_INPUT");
  }
});
