// A store's file, used by other code in the store's own process.

import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { temporaryDirectory } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { elsewhere, newPath, open } from "./support.mjs";

const skip = skipBeforeNode24();

/** Also what deletes the log, if it finds no lock. */
const countElsewhere = async (path) =>
  Number(await elsewhere(path, "console.log((await store.query({})).items.length); await close()"));

async function otherBuild(path) {
  const { DatabaseSync } = await import("node:sqlite");
  const database = new DatabaseSync(path);
  database.prepare("SELECT count(*) FROM memories").get();
  return database;
}

test("writes last after the folder has been copied", async (t) => {
  const { save, path } = open(t);
  await save({ content: 1 });
  cpSync(dirname(path), temporaryDirectory(t), { recursive: true });
  assert.equal(await countElsewhere(path), 1);
  await save({ content: 2 });
  assert.equal(await countElsewhere(path), 2);
});

test("writes last after node:sqlite has read the file", { skip }, async (t) => {
  const { save, path } = open(t);
  await save({ content: 1 });
  (await otherBuild(path)).close();
  await save({ content: 2 });
  assert.equal(await countElsewhere(path), 2);
});

test("a write waits for a transaction of node:sqlite", { skip }, async (t) => {
  const { save, store, path } = open(t);
  const database = await otherBuild(path);
  database.exec("BEGIN IMMEDIATE; INSERT INTO memories VALUES ('a', 'k', '1', NULL)");
  const refused = assert.rejects(save({ key: "k", content: 2 }), /conflicts/);
  await new Promise((resolve) => setTimeout(resolve, 50));
  database.exec("COMMIT");
  database.close();
  await refused;
  assert.deepEqual(await store.get({ keys: ["k"] }), [{ id: "a", key: "k", content: 1 }]);
});

test("closing the store leaves node:sqlite its locks", { skip }, async (t) => {
  const { close, path } = open(t);
  const database = await otherBuild(path);
  await close();
  assert.equal(await countElsewhere(path), 0);
  database.exec("INSERT INTO memories VALUES ('a', NULL, '1', NULL)");
  assert.equal(await countElsewhere(path), 1);
  database.close();
});

test("stores that come and go leave no descriptors, and the last one no log", {
  skip: process.platform !== "linux" && "needs /proc",
}, async (t) => {
  const path = newPath(t);
  await open(t, {}, path).close();
  const descriptors = () => readdirSync("/proc/self/fd").length;
  const before = descriptors();
  let older = open(t, {}, path);
  for (let round = 0; round < 10; round++) {
    const newer = open(t, {}, path);
    await older.close();
    await newer.save({ content: round });
    older = newer;
  }
  await older.close();
  assert.ok(descriptors() <= before);
  assert.ok(!existsSync(`${path}-wal`));
});
