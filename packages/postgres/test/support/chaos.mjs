// Three instances behind a transaction pooler, under load. In each round one is killed, one is
// stopped until its run has been taken, and Postgres crashes. Every effect goes into a ledger.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import pg from "pg";
import { effectsOf, placeOf } from "../../../../__test__/runs/ledger.mjs";
import { startPooler, startPostgres } from "../../../../__test__/support/postgres.mjs";
import { temporaryDirectory } from "../../../../__test__/support/process.mjs";

/** Three iterations, each with five calls that must be made once, and one that may be repeated. */
export const GOAL = 9;

/** Gives how often each thing happened. */
export async function chaos(t, rounds) {
  const instances = new Set();
  const kill = (child) => child.kill("SIGKILL") && once(child, "exit");
  let [server, pooler, pool] = [];
  t.after(async () => {
    await Promise.all([...instances].map(kill));
    await pool?.end();
    await pooler?.stop();
    await server?.stop();
  });
  const folder = temporaryDirectory(t);
  mkdirSync(join(folder, "at work"));
  // A commit that the store did not have synced would be lost in a crash.
  server = await startPostgres({ synchronous_commit: "off", wal_writer_delay: "10s" });
  pooler = await startPooler(server);

  const launch = () => {
    const values = [pooler.url, folder];
    const settings = { execArgv: [], stdio: ["ignore", 1, 2, "ipc"] };
    instances.add(fork(new URL("instance.mjs", import.meta.url), values, settings));
  };
  const lines = () => readFileSync(join(folder, "events"), { encoding: "utf8", flag: "a+" });
  const events = (from = 0) => lines().split("\n").slice(from, -1).map(JSON.parse);
  async function until(holds) {
    for (; ; await sleep(50, undefined, { signal: t.signal })) {
      for (const child of instances) assert.equal(child.exitCode, null, "an instance has failed");
      assert.doesNotMatch(lines(), /"failed: /);
      const found = await holds();
      if (found) return found;
    }
  }
  /** The first such event from the line `from` on. */
  const event = (from, name, fits) =>
    until(() => events(from).find((it) => it.event === name && fits(it)));
  const by = (child) => (it) => it.pid === child.pid;
  const eachHas = (name, from = events().length) =>
    Promise.all([...instances].map((child) => event(from, name, by(child))));

  for (let count = 0; count < 3; count++) launch();
  for (let round = 0; round < rounds; round++) {
    await eachHas("completed");
    const [doomed, slow] = instances;
    instances.delete(doomed);
    await kill(doomed);
    launch();

    const from = events().length;
    slow.send("stop");
    const { id } = await event(from, "stopped", by(slow));
    const stoppedAt = events(from).findIndex((it) => it.event === "stopped") + from;
    // On a busy machine it may have lost the run just before.
    const isBeginning = (it) => it.id === id && /accepted|took over/.test(it.event);
    await until(() => !by(slow)(events().findLast(isBeginning)));
    slow.kill("SIGCONT");
    await event(stoppedAt, "fenced", (it) => it.id === id && by(slow)(it));

    await eachHas("completed");
    await server.crash();
    await server.start();
  }
  await eachHas("completed");
  for (const child of instances) child.send("finish");
  await eachHas("finishing", 0);

  pool = new pg.Pool({ connectionString: server.url });
  const store = await openPostgresRunStore(pool);
  const unfinished = "SELECT FROM ditto.run_heads WHERE status <> 'completed' LIMIT 1";
  await until(async () => (await pool.query(unfinished)).rowCount === 0);
  await Promise.all([...instances].map(kill));
  return audit(store, folder, events());
}

async function audit(store, folder, events) {
  const ids = new Set((await store.list()).map(({ id }) => id));
  const counts = { runs: ids.size, effects: 0, resolved: 0, "took over": 0, fenced: 0 };
  for (const { event, id } of events) {
    if (event === "accepted") assert.ok(ids.has(id), `${id} was accepted, and is lost`);
    if (event in counts) counts[event]++;
  }
  for (const id of ids) {
    const places = effectsOf(join(folder, id)).map(placeOf);
    const unsafe = places.filter((place) => !place.endsWith("safe"));
    assert.deepEqual([id, new Set(places).size, unsafe.length], [id, 18, 15]);
    assert.deepEqual(await store.replay(id), { matches: true, callCount: 18, result: { n: GOAL } });
    counts.effects += unsafe.length;
    counts.resolved += (await store.get(id)).decided?.length ?? 0;
  }
  return counts;
}
