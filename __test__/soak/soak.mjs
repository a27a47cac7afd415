// npm run soak [-- --seconds 600 --runs 1000]
//
// Keeps many runs going while some are aborted, Redis is killed and restarted, and worker threads
// come and go. Fails if anything grows, or if a run that succeeded left no trace in a store.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { freePort, spawnRedis } from "../support/redis.mjs";
import { findGrowth, findLeftovers, readGauges } from "./gauges.mjs";
import { echoModel } from "./model.mjs";
import { findLost, startWorkload } from "./workload.mjs";

const READINGS = 30;
const REDIS_LIFETIMES = 20;

const { values } = parseArgs({
  options: {
    seconds: { type: "string", default: "600" },
    runs: { type: "string", default: "1000" },
  },
});
const [durationMs, runs] = [values.seconds * 1000, Number(values.runs)];
if (!(durationMs > 0 && runs > 0)) throw new Error("--seconds and --runs take positive numbers");

process.env.NO_PROXY = "127.0.0.1";
const directory = mkdtempSync(join(tmpdir(), "ditto-soak-"));
const port = await freePort();
const durably = ["--dir", directory, "--appendonly", "yes", "--appendfsync", "always"];
const startRedis = () => spawnRedis(["--port", `${port}`, ...durably]);
let stopRedis = await startRedis();
process.on("exit", () => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const problems = [];
// Node.js warns of a listener leak that way.
process.on("warning", (warning) => problems.push(warning.message));
const modelServer = createServer(echoModel).listen(0, "127.0.0.1");
await once(modelServer, "listening");
const setting = {
  redisUrl: `redis://127.0.0.1:${port}`,
  sqlitePath: join(directory, "memory.sqlite"),
  runsPath: join(directory, "runs.sqlite"),
  modelUrl: `http://127.0.0.1:${modelServer.address().port}`,
};

const counts = { acknowledged: 0, aborted: 0, refused: 0, restarts: 0, threads: 0 };
// A file, since a list would be memory that grows.
const ledger = join(directory, "acknowledged");
function report(ending, id) {
  counts[ending]++;
  if (id) appendFileSync(ledger, `${id}\n`);
}

async function restartRedis() {
  await setTimeout(durationMs / REDIS_LIFETIMES);
  await stopRedis();
  stopRedis = await startRedis();
  counts.restarts++;
}

async function visitThread() {
  const workerData = { ...setting, runs: 8 };
  const thread = new Worker(new URL("thread.mjs", import.meta.url), { workerData, execArgv: [] });
  thread.on("message", (ending) => report(...ending));
  await once(thread, "message");
  await setTimeout(randomInt(500));
  await thread.terminate();
  counts.threads++;
}

const show = (fields) =>
  console.log(
    Object.entries(fields)
      .map((it) => it.join(" "))
      .join(", "),
  );

const atStart = readGauges(new AbortController().signal);
let workload = await startWorkload({ ...setting, runs }, report);
const { sharedSignal } = workload;
const readings = [];
const upheavals = [restartRedis, visitThread].map(async (upheaval) => {
  while (readings.length < READINGS) await upheaval();
});
while (readings.length < READINGS) {
  await setTimeout(durationMs / READINGS);
  readings.push(readGauges(sharedSignal));
  show({ second: Math.round(process.uptime()), ...counts, ...readings.at(-1) });
}
await Promise.all([workload.stop(), ...upheavals]);
// A closed backend keeps its native half for as long as it can be called.
workload = undefined;

const acknowledged = readFileSync(ledger, "utf8").trimEnd().split("\n");
const lost = await findLost(setting, acknowledged);
if (lost.length > 0) problems.push(`${lost.length} acknowledged runs are lost, such as ${lost[0]}`);
await once(modelServer.close(), "close");
await stopRedis();
// Finalizers run in a turn of the event loop after a collection.
for (let turn = 0; turn < 5; turn++) await setTimeout(10).then(() => globalThis.gc());
const atEnd = readGauges(sharedSignal);
show({ second: Math.round(process.uptime()), ...counts, ...atEnd });

problems.push(...findGrowth(readings), ...findLeftovers(atStart, atEnd));
console.log(problems.join("\n") || "All stayed flat, and nothing acknowledged was lost.");
process.exitCode = problems.length > 0 ? 1 : 0;
