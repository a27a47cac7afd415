// Postgres for the suites that SQLite passes. Those open a store without waiting.

import { createHash } from "node:crypto";
import { openPostgresMemory, openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import pg from "pg";

const nameOf = (pid) => `test-${pid}`;
const schemaOf = (path) => createHash("sha256").update(path).digest("hex").slice(0, 20);

const optionsFor = (path) => ({ schema: schemaOf(path), timeoutMs: 120_000 });

const pool = new pg.Pool({
  connectionString: process.env.DITTO_TEST_POSTGRES,
  application_name: nameOf(process.pid),
  allowExitOnIdle: true,
});

const later = (opening, methods) =>
  Object.fromEntries(
    methods
      .split(" ")
      .map((name) => [name, (...values) => opening.then((it) => it[name](...values))]),
  );

/** No lease ends by itself, however slow the machine. */
export function openRuns(path) {
  const opening = openPostgresRunStore(pool, { ...optionsFor(path), leaseMs: 3_600_000 });
  return {
    ...later(opening, "create run resume replay fork cancel list get prune close"),
    ...later(opening, "calls boundaries readCalls readBoundaries readEvents"),
    async *stream(...values) {
      yield* (await opening).stream(...values);
    },
  };
}

export function openMemory(path, options) {
  const opening = openPostgresMemory(pool, { ...optionsFor(path), ...options });
  const store = later(
    opening.then((it) => it.store),
    "get query search write update delete",
  );
  for (const method of [store.get, store.delete]) method.refusesUnknownFields = true;
  return { store, close: () => opening.then((it) => it.close()) };
}

/** Waits for the last statement of the process, and then skips the wait for its leases. */
export async function outlive(pid, path) {
  const sessions = "SELECT FROM pg_stat_activity WHERE application_name = $1";
  while ((await pool.query(sessions, [nameOf(pid)])).rowCount > 0);
  await pool.query(`UPDATE "${schemaOf(path)}".run_heads SET lease = '0' WHERE lease > '0'`);
}
