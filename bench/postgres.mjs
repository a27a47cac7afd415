// A Postgres server with its default settings, for the length of one benchmark.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { freePort } from "../__test__/support/redis.mjs";

/** Lends `use` the URL of a new server on loopback, which syncs each commit. */
export async function withPostgres(use) {
  const directory = mkdtempSync(join(tmpdir(), "ditto-postgres-"));
  try {
    const options = { cwd: directory, ...ownerOf(directory) };
    const locale = ["--no-locale", "--encoding=UTF8"];
    execFileSync("initdb", ["-D", ".", "--username=bench", "--auth=trust", ...locale], options);
    return await serving(options, use);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** Postgres refuses to run as root. */
function ownerOf(directory) {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  chownSync(directory, uid, gid);
  return { uid, gid };
}

async function serving(options, use) {
  const port = await freePort();
  const values = ["-D", ".", "-h", "127.0.0.1", "-p", `${port}`, "-k", ""];
  const server = spawn("postgres", values, { ...options, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(server, "exit");
  const stop = () => server.kill("SIGINT");
  process.on("exit", stop);
  try {
    await ready(server);
    const url = `postgresql://bench@127.0.0.1:${port}/postgres`;
    await checkSettings(url);
    return await use(url);
  } finally {
    // SIGTERM lets clients finish closing, and SIGINT cuts off those that never do.
    server.kill("SIGTERM");
    const timer = setTimeout(stop, 5000);
    await exited;
    clearTimeout(timer);
    process.off("exit", stop);
  }
}

function ready(server) {
  const log = [];
  return new Promise((resolve, reject) => {
    createInterface(server.stderr)
      .on("line", (line) => (/ready to accept/.test(line) ? resolve() : log.push(line)))
      .on("close", () => reject(new Error(`postgres did not start:\n${log.join("\n")}`)));
  });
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
