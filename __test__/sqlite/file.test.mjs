import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { runModule } from "../support/process.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";
import { elsewhere, embed, newPath, open, withExampleStore } from "./support.mjs";

const skip = skipBeforeNode24();
const FIXTURE = new URL("../fixtures/formats/memory-version-1.sqlite", import.meta.url);

function assertRefusedUntouched(path, message) {
  const before = readFileSync(path);
  assert.throws(() => openSqliteMemory(path), message);
  assert.ok(readFileSync(path).equals(before));
}

test("node:sqlite code shares the file, and the indexes follow its rows", { skip }, async (t) => {
  const path = newPath(t);
  await withExampleStore(
    path,
    `await store.write({ memories: ["aa", "bb", "cc"].map((key) => ({ key, content: key })) })`,
  );
  const { save, find, store } = open(t, { embed }, path);
  assert.deepEqual(await find("hybrid", "aa", { limit: 1 }), ["aa"]);
  const ours = await save({ key: "ours", content: "猫\ud83d", metadata: { kind: "k" } });
  const seen = await withExampleStore(
    path,
    `const id = async (key) => (await store.get({ keys: [key] }))[0].id;
    await store.delete({ ids: [await id("aa")] });
    await store.update({ memories: [{ id: await id("bb"), content: "dd", metadata: { n: 1 } }] });
    await store.write({ memories: [{ content: "ee" }] });
    console.log(JSON.stringify((await store.query({ filter: { kind: "k" } })).items));`,
  );
  assert.deepEqual(JSON.parse(seen), ours);
  assert.deepEqual(await find("fulltext", "aa bb dd ee"), ["dd", "ee"]);
  assert.deepEqual(await find("vector", "ddea", { limit: 2 }), ["dd", "ee"]);
  assert.equal((await store.query({ filter: { n: 1 } })).items[0].key, "bb");
});

test("a file of the JS package is searched by the present rules", { skip }, async (t) => {
  const path = newPath(t);
  const content = "Meetings in Łódź";
  await withExampleStore(path, `await store.write({ memories: [{ content: "${content}" }] })`);
  const { find } = open(t, {}, path);
  assert.deepEqual(await find("keyword", "in LODZ"), [content]);
  assert.deepEqual(await find("fulltext", "meeting"), [content]);
});

test("a corrupt file is refused untouched, as is a path that would not last", (t) => {
  const path = newPath(t);
  for (const bytes of ["not a database ".repeat(99), readFileSync(FIXTURE).subarray(0, 9000)]) {
    writeFileSync(path, bytes);
    assertRefusedUntouched(path, /not a database|malformed/);
  }
  assert.throws(() => openSqliteMemory(":memory:"), /Use a persistent MEMORY database path/);
  assert.throws(() => openSqliteMemory("file::memory:"), /lasting file/);
  assert.throws(
    () => openSqliteMemory(`${path}.missing/file`),
    /cannot open .*: its folder does not exist$/,
  );
});

test("a newer file is refused untouched", { skip }, async (t) => {
  const path = newPath(t);
  copyFileSync(FIXTURE, path);
  await runModule(`import { DatabaseSync } from "node:sqlite";
    const database = new DatabaseSync(${JSON.stringify(path)});
    database.exec("UPDATE ditto_schema SET version = 99");
    database.close();`);
  assertRefusedUntouched(path, /version 99, newer/);
});

test("an acknowledged write survives SIGKILL", async (t) => {
  const path = newPath(t);
  const body = `await store.write({ memories: [{ content: "kept" }] });
    process.kill(process.pid, "SIGKILL");`;
  await assert.rejects(elsewhere(path, body), { signal: "SIGKILL" });
  assert.deepEqual(await open(t, {}, path).find("fulltext", "kept"), ["kept"]);
});

test("processes create and share one file, and exit without closing it", async (t) => {
  const path = newPath(t);
  const body = `for (let n = 0; n < 10; n++) {
      await store.write({ memories: [{ key: "k" + n, content: "note" }, { content: "note" }] });
      await store.search({ strategy: "fulltext", query: "note" });
    }`;
  await Promise.all(Array.from({ length: 4 }, () => elsewhere(path, body)));
  assert.equal((await open(t, {}, path).find("fulltext", "note", { limit: 99 })).length, 50);
});

test("a thread can be terminated in the middle of its writes", async (t) => {
  const thread = `import("@codesoul-co/ditto/backends").then(async ({ openSqliteMemory }) => {
    const { parentPort, workerData } = await import("node:worker_threads");
    const { store } = openSqliteMemory(workerData);
    const write = () => store.write({ memories: [{ content: 1 }] });
    for (;;) await Promise.race([write(), write()]).then(() => parentPort.postMessage(0));
  })`;
  const body = `const { Worker } = await import("node:worker_threads");
    for (let round = 0; round < 10; round++) {
      const worker = new Worker(${JSON.stringify(thread)}, { eval: true, workerData: path });
      await new Promise((resolve) => worker.once("message", resolve));
      await worker.terminate();
    }
    console.log((await store.query({ limit: 10 })).items.length);`;
  assert.equal(await elsewhere(newPath(t), body), "10");
});
