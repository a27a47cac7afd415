// Schemas of each version, as `pg_dump` wrote them. Add a sample for a new version, and never rewrite one.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { sampleUrl } from "../../../__test__/formats/support.mjs";
import { harness } from "../../../__test__/support/agent.mjs";
import { newDatabase, place, urlWith } from "./support/database.mjs";

async function restored(t, name) {
  const found = place(t, { connectionString: urlWith({ pathname: await newDatabase(t) }) });
  await found.pool.query(`CREATE EXTENSION vector; ${readFileSync(sampleUrl(name), "utf8")}`);
  return found;
}

test("each run of version 1 opens, goes on from where it stood, and replays", async (t) => {
  const { runs } = await restored(t, "postgres-runs-version-1.sql");
  const store = await runs({ schema: "runs_1" });
  const text = Array.from({ length: 100 }, (_, n) => `第${n}行 😀\0\ud83d`).join("\n");
  const [{ id, metadata }] = await store.list({ user: "ada" });
  assert.deepEqual([id, metadata], ["fork", null]);
  assert.deepEqual((await store.get("completed\0")).metadata, { text });
  assert.equal((await store.get("cancelled")).status, "cancelled");
  for (const [id, status, result, calls, options] of [
    ["completed\0", "completed", [1, 2], 0],
    ["pending", "pending", [1, 2], 2],
    ["fork", "paused", [1, 11], 1],
    ["suspended", "suspended", [1, 2], 2, { approvals: { sum: true } }],
    ["failed", "failed", [1, 2], 2, { resolutions: { sum: { retry: true } } }],
    ["killed", "interrupted", [5], 0, { resolutions: { sum: { output: 5 } } }],
  ]) {
    const run = await store.get(id);
    const agent = harness(run.definition);
    const outcome = [run.status, await store.resume(agent, id, options), agent.ran.length];
    assert.deepEqual([id, ...outcome], [id, status, result, calls]);
    assert.equal((await store.replay(id)).matches, true);
  }
  await store.fork("completed\0", { id: "newest" });
  assert.equal((await store.list())[0].id, "newest");
});

test("a memory of version 1 opens with its records, indexes and vectors", async (t) => {
  const { memory } = await restored(t, "postgres-memory-version-1.sql");
  // It gives one vector, for the query. A search that embedded the records again would fail.
  const { store } = await memory({ schema: "memory_1", embed: () => [[1, 0, 0, 0, 0]] });
  const find = async (strategy, query, filter) =>
    (await store.search({ strategy, query, filter, limit: 1 })).map((hit) => hit.memory.content);
  assert.deepEqual(await find("vector", "a"), ["a banana"]);
  assert.deepEqual(await find("keyword", "BED"), [{ note: "bed" }]);
  const filter = { year: { gt: 2025.5 }, "\0": "\ud83d", ok: true };
  assert.deepEqual(await find("fulltext", "数据", filter), ["数据库"]);
  assert.equal((await find("fulltext", "heard", { kind: "ditto.thread", position: 1 })).length, 1);

  const [{ id, key }] = await store.get({ keys: ["fruit\0"] });
  await store.update({ memories: [{ id, content: "a cherry" }] });
  assert.deepEqual([key, await find("fulltext", "cherries")], ["fruit\0", ["a cherry"]]);
});
