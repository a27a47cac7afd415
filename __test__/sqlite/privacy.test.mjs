// Who can read a store's files, and what is left in them.

import assert from "node:assert/strict";
import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { embed, newPath, open, withExampleStore } from "./support.mjs";

const filesOf = (path) => readdirSync(dirname(path)).map((name) => join(dirname(path), name));
const isOnDisk = (path, text) => filesOf(path).some((file) => readFileSync(file).includes(text));

async function leavesDisk(path, text) {
  for (let polls = 0; polls < 600 && isOnDisk(path, text); polls++) await setTimeout(50);
  assert.ok(!isOnDisk(path, text));
}

test("a new store is for its owner alone, and a mode that was chosen stays", {
  skip: process.platform === "win32" && "needs file modes",
}, async (t) => {
  const { save, close, path } = open(t);
  const modes = () => filesOf(path).map((file) => statSync(file).mode & 0o777);
  await save({ content: 1 });
  assert.deepEqual(modes(), [0o600, 0o600, 0o600]);
  await close();
  chmodSync(path, 0o660);
  await open(t, {}, path).save({ content: 2 });
  assert.deepEqual(modes(), [0o660, 0o660, 0o660]);
});

for (const count of [1, 300]) {
  test(`nothing of ${count} deleted records is left in the file, the log or an index`, async (t) => {
    const { save, find, store, path } = open(t, { embed });
    const draft = (word, n) => ({
      key: `${word}-${n}`,
      content: `${word}${n} ${"note ".repeat(n % 7 ? 3 : 2000)}`,
      metadata: { word },
    });
    const drafts = (word, length) => Array.from({ length }, (_, n) => draft(word, n));
    const secrets = await save(...drafts("xyzzy", count));
    await save(...drafts("kept", 50));
    await find("hybrid", "note", { filter: { word: "kept" } });
    assert.ok(isOnDisk(path, "xyzzy"));
    await store.delete({ ids: secrets.map(({ id }) => id) });
    assert.ok(!isOnDisk(path, "xyzzy"));
    assert.equal((await find("fulltext", "note", { limit: 999 })).length, 50);
  });
}

test("what an update replaces leaves soon after", async (t) => {
  const { save, find, store, path } = open(t);
  const [{ id }, other] = await save(
    { content: "xyzzy" },
    { content: 1, metadata: { a: "xyzzy" } },
  );
  await find("fulltext", "xyzzy", { filter: { a: 1 } });
  const memories = [
    { id, content: "gone" },
    { id: other.id, metadata: {} },
  ];
  await store.update({ memories });
  await leavesDisk(path, "xyzzy");
  assert.deepEqual(await find("fulltext", "xyzzy gone"), ["gone"]);
});

const skip = skipBeforeNode24();

test("a long read elsewhere puts the wiping off, but not the deletion", { skip }, async (t) => {
  const { save, store, path } = open(t);
  const [{ id }] = await save({ content: "xyzzy" });
  const reader = new (await import("node:sqlite")).DatabaseSync(path);
  reader.exec("BEGIN; SELECT * FROM memories");
  assert.deepEqual(await store.delete({ ids: [id] }), { deleted: [id] });
  assert.equal(reader.prepare("SELECT content FROM memories").get().content, '"xyzzy"');
  reader.close();
  await leavesDisk(path, "xyzzy");
});

test("what was deleted before a file's migration goes with it", { skip }, async (t) => {
  const path = newPath(t);
  await withExampleStore(
    path,
    `const [{ id }] = await store.write({ memories: [{ content: "xyzzy ".repeat(50000) }] });
    await store.delete({ ids: [id] });
    await close();`,
  );
  assert.ok(isOnDisk(path, "xyzzy"));
  open(t, {}, path);
  assert.ok(!isOnDisk(path, "xyzzy"));
});
