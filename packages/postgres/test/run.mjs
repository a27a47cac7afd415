// Runs on one new Postgres server: the suites that SQLite passes, the storage port's suite in Rust,
// and this package's own tests. With arguments, only the files whose path contains one of them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startPostgres } from "../../../__test__/support/postgres.mjs";
import { projectRoot } from "../../../__test__/support/process.mjs";

const testsIn = (folder) =>
  readdirSync(join(projectRoot, folder))
    .filter((name) => name.endsWith(".test.mjs"))
    .map((name) => `${folder}/${name}`);

/** These two are about SQLite's file. */
const isShared = (path) => !/\/(file|growth)\.test/.test(path);
const shared = [
  ...testsIn("__test__/runs").filter(isShared),
  ...["filters", "records", "search"].map((name) => `__test__/sqlite/${name}.test.mjs`),
  ...["durability", "threads"].map((name) => `__test__/agent-node/${name}.test.mjs`),
  ...["runs", "events", "upkeep", "protocols/chat"].map((it) => `__test__/server/${it}.test.mjs`),
  "__test__/memory/threads.test.mjs",
  "__test__/properties/runs.test.mjs",
];

const filters = process.argv.slice(2);
const isWanted = (name) => filters.length === 0 || filters.some((it) => name.includes(it));
const files = [...testsIn("packages/postgres/test"), ...shared].filter(isWanted);

// Leaving by `exit` stops the server.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
const server = await startPostgres({ fsync: "off" });
async function run(program, values) {
  const env = { ...process.env, DITTO_TEST_POSTGRES: server.url };
  const child = spawn(program, values, { cwd: projectRoot, env, stdio: ["ignore", 1, 2] });
  const [code] = await once(child, "exit");
  if (code !== 0) process.exitCode = 1;
}
try {
  const options = ["--test", "--test-reporter=spec", "--test-concurrency=2"];
  if (files.length > 0) await run(process.execPath, [...options, ...files]);
  if (isWanted("rust")) await run("cargo", ["test", "--lib", "postgres", "--", "--ignored"]);
} finally {
  await server.stop();
}
