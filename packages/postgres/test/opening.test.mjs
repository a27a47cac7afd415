// Migrations, rights, and what a host may pass.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { openPostgresMemory, openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import pg from "pg";
import { counting } from "../../../__test__/runs/support.mjs";
import { embed } from "../../../__test__/sqlite/support.mjs";
import { harness } from "../../../__test__/support/agent.mjs";
import { PASSWORD, startPooler } from "../../../__test__/support/postgres.mjs";
import { freePort } from "../../../__test__/support/redis.mjs";
import { newDatabase, newName, newPool, place, until, url, urlWith } from "./support/database.mjs";

async function useBoth(runs, { store }) {
  assert.deepEqual(await runs.run(harness(counting), 2), [1, 2]);
  assert.notDeepEqual(await runs.prune({ keep: 0 }), []);
  const [{ id }] = await store.write({ memories: [{ content: "b" }] });
  await store.update({ memories: [{ id, content: "a cab" }] });
  const [hit] = await store.search({ strategy: "hybrid", query: "cab" });
  assert.deepEqual(hit, { memory: { id, content: "a cab" }, score: 2 / 61 });
}

test("instances that start together behind a pooler set up one schema", async (t) => {
  const pooler = await startPooler(new URL(url));
  t.after(pooler.stop);
  const pathname = await newDatabase(t);
  const connectionString = urlWith({ port: new URL(pooler.url).port, pathname });
  const { pool, runs, memory, sql } = place(t, { connectionString, max: 12 });
  const both = () => Promise.all([runs(), memory({ embed })]);
  const [first] = await Promise.all(Array.from({ length: 6 }, both));
  await useBoth(...first);
  assert.deepEqual(await sql("SELECT * FROM $s.ditto_schema ORDER BY part"), [
    { part: "memory", version: 1 },
    { part: "runs", version: 1 },
    { part: "vectors", version: 1 },
  ]);
  await pool.end();
});

test("a newer version is refused, and a table in the way leaves nothing half made", async (t) => {
  const { runs, memory, sql } = place(t);
  await runs();
  await sql("INSERT INTO $s.ditto_schema VALUES ('runs', 2); CREATE TABLE $s.memories ()");
  await assert.rejects(runs(), /version 2 of runs, but this release knows 1: upgrade/);
  await assert.rejects(memory(), /"memories" already exists/);
  assert.deepEqual(await sql("SELECT FROM $s.ditto_schema WHERE part = 'memory'"), []);
});

test("an ordinary role needs only a schema, and pgvector wherever that is", async (t) => {
  const [pathname, username] = [await newDatabase(t), newName()];
  const { sql, runs, memory } = place(t, { connectionString: urlWith({ pathname }) });
  await sql(`CREATE ROLE ${username} LOGIN PASSWORD '${PASSWORD}'`);
  const pool = newPool(t, { connectionString: urlWith({ pathname, username }) });
  await assert.rejects(runs({}, pool), /permission denied for database/);

  await sql(`CREATE SCHEMA $s AUTHORIZATION ${username}`);
  await memory({}, pool);
  await assert.rejects(memory({ embed }, pool), /embed option needs pgvector.*permission denied/);
  await sql(`CREATE SCHEMA "Odd one"; GRANT USAGE ON SCHEMA "Odd one" TO PUBLIC;
    CREATE EXTENSION vector SCHEMA "Odd one"`);
  await useBoth(await runs({}, pool), await memory({ embed }, pool));
});

test("tables that are there need only the rights that the manual lists", async (t) => {
  const [{ sql, runs, memory }, username] = [place(t), newName()];
  await Promise.all([runs(), memory({ embed })]);
  await sql(`CREATE ROLE ${username} LOGIN PASSWORD '${PASSWORD}';
    GRANT USAGE ON SCHEMA $s TO ${username};
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA $s TO ${username};
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA $s TO ${username}`);
  const pool = newPool(t, { connectionString: urlWith({ username }) });
  await useBoth(await runs({}, pool), await memory({ embed }, pool));
});

test("one connection is enough, whatever its parsers, and it may be lost while idle", async (t) => {
  const types = { getTypeParser: () => () => "the host's own" };
  const { pool, schema, runs, memory } = place(t, { max: 1, types, application_name: newName() });
  const stores = [await runs({ schema: `My-${schema}` }), await memory({ embed })];
  const cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1";
  await newPool(t).query(cut, [pool.options.application_name]);
  await until(t, () => pool.totalCount === 0);
  await useBoth(...stores);
});

test("what cannot work is refused at once, by its cause and without the password", async (t) => {
  const pool = newPool(t);
  const at = (parts) => newPool(t, { connectionString: urlWith(parts) });
  const latin = await newDatabase(t, "ENCODING LATIN1 TEMPLATE template0");
  for (const [given, options, message] of [
    [url, {}, /Expected a Pool/],
    [new pg.Client(), {}, /Expected a Pool/],
    [pool, null, /Options must be an object/],
    [pool, { shema: "a" }, /Unknown option shema: expected one of schema, /],
    [pool, { schema: 'a"; DROP' }, /schema must be/],
    [pool, { timeoutMs: "1s" }, /timeoutMs must be an integer/],
    [at({ pathname: latin }), {}, /must be UTF8, but it is LATIN1/],
    [at({ pathname: "absent" }), {}, /database "absent" does not exist/],
    [at({ password: `${PASSWORD}!` }), {}, /password authentication failed/],
    [at({ port: await freePort() }), {}, /ECONNREFUSED/],
  ]) {
    for (const open of [openPostgresRunStore, openPostgresMemory]) {
      const error = await open(given, options).then(assert.fail, (error) => error);
      assert.match(error.message, message);
      assert.ok(!inspect(error, { depth: 9 }).includes(PASSWORD));
    }
  }
  await assert.rejects(openPostgresRunStore(pool, { leaseMs: 15 }), /leaseMs must be .* from 100/);
  await assert.rejects(openPostgresMemory(pool, { schema: newName(), embed: 1 }), /embed must be/);
});

test("closing waits for earlier calls and leaves the pool, and an ended pool fails at once", async (t) => {
  const { pool, runs, memory, sql } = place(t);
  const [store, { store: records, close }] = [await runs({ timeoutMs: 3_600_000 }), await memory()];
  void records.write({ memories: [{ key: "k", content: 1 }] });
  await close();
  await assert.rejects(records.query({}), /closed/);
  assert.deepEqual(await sql("SELECT key FROM $s.memories"), [{ key: "k" }]);
  await pool.end();
  await assert.rejects(store.list(), /after calling end/);
});
