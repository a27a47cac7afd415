// A memory file of schema version 1. Add samples for a new version, and never rewrite this one.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { newPath, open } from "../sqlite/support.mjs";
import { sampleUrl } from "./support.mjs";

/** Gives one vector, for the query. A search that embedded the records again would fail. */
const embed = () => [[1, 0, 0, 0, 0]];

function restored(t) {
  const path = newPath(t);
  copyFileSync(sampleUrl("memory-version-1.sqlite"), path);
  return open(t, { embed }, path);
}

test("a memory file opens with its records, text index and vectors", async (t) => {
  const { find, store } = restored(t);
  assert.deepEqual((await store.query({ limit: 10 })).items, [
    { id: "d970ff67-7a39-4ee2-a771-e788327080ce", key: "fruit", content: "a banana" },
    { id: "de7e7ba9-bc2f-4633-8ff1-85c0a1efb54e", content: "数据库", metadata: { year: 2026 } },
    { id: "ebdd14db-d134-48af-9666-43be6ce50cf7", content: { note: "bed" } },
  ]);
  assert.deepEqual(await find("vector", "a", { limit: 1 }), ["a banana"]);
  assert.deepEqual(await find("fulltext", "数据", { filter: { year: 2026 } }), ["数据库"]);
});

test("its indexes follow later changes", async (t) => {
  const { find, store } = restored(t);
  const [{ id }] = await store.get({ keys: ["fruit"] });
  await store.update({ memories: [{ id, content: "a cherry" }] });
  assert.deepEqual(await find("fulltext", "banana"), []);
  assert.deepEqual(await find("fulltext", "cherry"), ["a cherry"]);
});
