// Memory files of each schema version. Add a sample for a new version, and never rewrite one.

import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import { newPath, open } from "../sqlite/support.mjs";
import { sampleUrl } from "./support.mjs";

/** Gives one vector, for the query. A search that embedded the records again would fail. */
const embed = () => [[1, 0, 0, 0, 0]];

function restored(t, version) {
  const path = newPath(t);
  copyFileSync(sampleUrl(`memory-version-${version}.sqlite`), path);
  return open(t, { embed }, path);
}

for (const version of [1, 2, 3]) {
  test(`a memory file of version ${version} opens with its records, text index and vectors`, async (t) => {
    const { find, store } = restored(t, version);
    assert.deepEqual((await store.query({ limit: 10 })).items, [
      { id: "d970ff67-7a39-4ee2-a771-e788327080ce", key: "fruit", content: "a banana" },
      { id: "de7e7ba9-bc2f-4633-8ff1-85c0a1efb54e", content: "数据库", metadata: { year: 2026 } },
      { id: "ebdd14db-d134-48af-9666-43be6ce50cf7", content: { note: "bed" } },
    ]);
    assert.deepEqual(await find("vector", "a", { limit: 1 }), ["a banana"]);
    assert.deepEqual(await find("fulltext", "数据", { filter: { year: 2026 } }), ["数据库"]);
    assert.deepEqual(await find("fulltext", "bananas"), ["a banana"]);
  });

  test(`the indexes of version ${version} follow later changes`, async (t) => {
    const { find, store } = restored(t, version);
    const [{ id }] = await store.get({ keys: ["fruit"] });
    await store.update({ memories: [{ id, content: "a cherry" }] });
    assert.deepEqual(await find("fulltext", "banana"), []);
    assert.deepEqual(await find("fulltext", "cherries"), ["a cherry"]);
  });
}
