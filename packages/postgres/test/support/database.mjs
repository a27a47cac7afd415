// The server that `run.mjs` has started, with a schema for each test.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { openPostgresMemory, openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import pg from "pg";

export const url = process.env.DITTO_TEST_POSTGRES;
if (!url) throw new Error("Run this through packages/postgres/test/run.mjs");

export const newName = () => `t${randomUUID().replaceAll("-", "")}`;

/** The same server, with other parts of the URL. */
export const urlWith = (parts) => Object.assign(new URL(url), parts).href;

export function newPool(t, settings) {
  const pool = new pg.Pool({ connectionString: url, ...settings });
  t.after(() => pool.ending || pool.end());
  return pool;
}

/** The path of a URL for a database that has no extension yet. */
export async function newDatabase(t, settings = "") {
  const pathname = newName();
  await newPool(t).query(`CREATE DATABASE ${pathname} ${settings}`);
  return pathname;
}

export function place(t, settings) {
  const [pool, schema] = [newPool(t, settings), newName()];
  return {
    pool,
    schema,
    /** `$s` stands for the schema. */
    sql: async (text, values) => (await pool.query(text.replaceAll("$s", schema), values)).rows,
    runs: (options, over = pool) => openPostgresRunStore(over, { schema, ...options }),
    memory: (options, over = pool) => openPostgresMemory(over, { schema, ...options }),
  };
}

/** `pool`, with `around(send, query)` between it and the store, as the network is. */
export const behind = (pool, around) => ({
  totalCount: 0,
  on: (...values) => pool.on(...values),
  query: (query) => around(() => pool.query(query), query),
});

export async function until(t, holds) {
  while (!(await holds())) await sleep(10, undefined, { signal: t.signal });
}

/** A promise with its own `open`. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
