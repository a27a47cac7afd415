// How writes reach the server: together, once, durably, and beside other instances' deletions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { counting, journalOf } from "../../../__test__/runs/support.mjs";
import { agent, harness, node, ref } from "../../../__test__/support/agent.mjs";
import { behind, gate, place, until } from "./support/database.mjs";

const options = { timeout: 120_000 };
const echo = agent({ nodes: [node("a", [], ref("input"))] });
const long = (seed) => Array.from({ length: 2000 }, (_, at) => `${seed} ${at}`).join();

test("64 runs in step need no more statements than one", async (t) => {
  const { pool, runs } = place(t);
  let statements = 0;
  const counted = behind(pool, (send) => ++statements && send());
  const [store, counter] = [await runs({ leaseMs: 3_600_000 }, counted), harness(counting)];
  async function statementsFor(length) {
    statements = 0;
    await Promise.all(Array.from({ length }, () => store.run(counter, 5)));
    return statements;
  }
  assert.deepEqual([await statementsFor(1), await statementsFor(64)], [7, 7]);
});

test("each request whose answer is lost is sent again, and counts once", async (t) => {
  const { pool, runs, memory } = place(t);
  const [seen, state] = [new WeakSet(), { isOpen: false }];
  const lossy = behind(pool, async (send, { values }) => {
    const answer = await send();
    if (!state.isOpen || !values || seen.has(values)) return answer;
    seen.add(values);
    throw Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
  });
  const [store, { store: records }] = [await runs({}, lossy), await memory({}, lossy)];
  state.isOpen = true;

  const counter = harness(counting);
  await store.create(counter, 2, { id: "r" });
  assert.deepEqual(await store.resume(counter, "r"), [1, 2]);
  await store.fork("r", { id: "copy" });
  assert.deepEqual(counter.ran, ["sum", "sum"]);
  assert.deepEqual(await journalOf(store, "copy"), ["sum finished", "sum finished"]);

  const written = await records.write({ memories: [{ content: 1 }, { key: "k", content: 2 }] });
  assert.deepEqual((await records.query({ orderBy: [{ field: "key" }] })).items, written);
});

test("when the server stays away a run fails, and starts no further call", options, async (t) => {
  const { pool, runs } = place(t);
  let isAway = false;
  const network = behind(pool, (send) => (isAway ? new Promise(() => {}) : send()));
  const other = await runs();
  const store = await runs({ timeoutMs: 2000, leaseMs: 100 }, network);
  function leave(sum) {
    isAway = true;
    return sum;
  }
  const counter = harness(counting, { nodes: { "T.ECHO": leave } });
  await assert.rejects(
    store.run(counter, 5, { id: "r" }),
    /^Error: Postgres: .* no answer in time/,
  );
  assert.deepEqual(counter.ran, ["sum"]);
  await until(t, async () => (await other.get("r")).status === "interrupted");
});

test("a write that the server refuses fails its own run alone", async (t) => {
  const { runs, sql } = place(t);
  const store = await runs();
  await sql("ALTER TABLE $s.run_entries ADD CHECK (body NOT LIKE '%poison%')");
  const all = ["a", "poison", "b"].map((id) => store.run(harness(echo), id, { id }));
  const [a, poison, b] = await Promise.allSettled(all);
  assert.deepEqual([a.value, b.value], [{ a: "a" }, { a: "b" }]);
  assert.match(poison.reason.message, /^Postgres: .* check constraint/);
  assert.equal((await store.get("poison")).status, "interrupted");
});

test("entries are synced even where the connection's commits are not", async (t) => {
  const { runs, sql } = place(t, { options: "-c synchronous_commit=off" });
  const store = await runs();
  await sql(`CREATE TABLE $s.seen (setting text);
    CREATE FUNCTION $s.note() RETURNS trigger LANGUAGE plpgsql AS
      'BEGIN INSERT INTO $s.seen VALUES (current_setting(''synchronous_commit'')); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON $s.run_entries INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION $s.note()`);
  await store.run(harness(echo), 1);
  assert.deepEqual(await sql("SELECT DISTINCT setting FROM $s.seen"), [{ setting: "on" }]);
  assert.deepEqual(await sql("SHOW synchronous_commit"), [{ synchronous_commit: "off" }]);
});

test("a value is stored once for all runs, and goes with the last", async (t) => {
  const { runs, sql } = place(t);
  const store = await runs();
  const pieces = async () => (await sql("SELECT name FROM $s.run_values")).length;
  await store.run(harness(echo), long(0), { id: "first" });
  const count = await pieces();
  await store.run(harness(echo), long(0), { id: "second" });
  await assert.rejects(store.run(harness(echo), long(1), { id: "first" }), { code: "RUN_EXISTS" });
  await store.prune({ ids: ["first"] });
  assert.deepEqual([count > 0, await pieces()], [true, count]);
  await store.prune({ keep: 0 });
  for (const table of ["heads", "entries", "values", "value_uses"]) {
    assert.deepEqual(await sql(`SELECT * FROM $s.run_${table}`), []);
  }
});

for (const isolation of ["read\\ committed", "serializable"]) {
  const name = `pruning spares a value that a write is about to use (${isolation.replace("\\", "")})`;
  test(name, options, async (t) => {
    const { pool, runs, sql } = place(t, {
      options: `-c default_transaction_isolation=${isolation}`,
    });
    const [written, client] = [gate(), await pool.connect()];
    const pruning = await runs();
    await pruning.run(harness(echo), long(0), { id: "old" });
    const waits = "SELECT FROM pg_locks WHERE NOT granted AND objid = '$s.run_values'::regclass";
    // The new run's first write stays uncommitted until the deletion waits for it.
    let isFirst = true;
    const slow = behind(pool, async (send, query) => {
      if (!isFirst || !query.text.includes("write_runs")) return send();
      isFirst = false;
      await client.query("BEGIN ISOLATION LEVEL READ COMMITTED");
      const answer = await client.query(query);
      written.open();
      await until(t, async () => (await sql(waits)).length > 0).finally(async () => {
        await client.query("COMMIT");
        client.release();
      });
      return answer;
    });
    const created = (await runs({}, slow)).create(harness(echo), long(0), { id: "new" });
    await written;
    assert.deepEqual(await pruning.prune({ ids: ["old"] }), ["old"]);
    await created;
    assert.equal((await pruning.get("new")).input, long(0));
  });
}

test("ids and users keep NUL, and a prefix is only ever text", async (t) => {
  const store = await place(t).runs();
  const ids = ["\0", "\x01", "\x01\x01", "\x01\x02", "a%", "a_", "a\\", "ab"];
  for (const id of ids) await store.create(harness(echo), 1, { id, user: id + long(0) });
  const listed = async (filter) => (await store.list(filter)).map(({ id }) => id).reverse();
  assert.deepEqual(await listed(), ids);
  assert.deepEqual(await listed({ prefix: "\x01" }), ids.slice(1, 4));
  for (const id of ids) {
    assert.deepEqual(await listed({ user: id + long(0) }), [id]);
    if (id !== "\x01") assert.deepEqual(await listed({ prefix: id }), [id]);
  }
  assert.deepEqual((await store.prune({ ids })).reverse(), ids);
});
