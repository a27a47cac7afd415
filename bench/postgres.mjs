// A Postgres server with its default settings, for the length of one benchmark.

import assert from "node:assert/strict";
import pg from "pg";
import { startPostgres } from "../__test__/support/postgres.mjs";

/** Lends `use` the URL of a new server on loopback, which syncs each commit. */
export async function withPostgres(use) {
  const server = await startPostgres();
  try {
    await checkSettings(server.url);
    return await use(server.url);
  } finally {
    await server.stop();
  }
}

async function checkSettings(connectionString) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  const show = async (name) => (await client.query(`SHOW ${name}`)).rows[0][name];
  try {
    for (const name of ["fsync", "synchronous_commit"]) assert.equal(await show(name), "on", name);
    console.log(`   Postgres ${await show("server_version")}`);
  } finally {
    await client.end();
  }
}
