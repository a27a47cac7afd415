// 200 runs on three worker processes, while the workers and the server are killed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createTemporalClient } from "@codesoul-co/ditto-temporal/client";
import { temporaryDirectory } from "../../../__test__/support/process.mjs";
import { startFleet, writeBundle } from "./support/fleet.mjs";
import { signal } from "./support/queue.mjs";
import { skipWithoutTemporal, startTemporal } from "./support/server.mjs";

const RUNS = 200;
const ROUNDS = 2;
/** Where a worker kills itself, so that each kind of loss is sure to occur. */
const CRASHES = ["after run-3 pay 0", "before run-60 pay 0", "after run-120 quote 0"];
/** What the test kills from outside, by the number of effects so far, of at least 800. */
const STRIKES = { 60: 0, 140: "server", 220: 1, 300: 2, 380: "server" };

const expectedResult = (id) => ({
  round: ROUNDS,
  stop: false,
  results: Array.from({ length: ROUNDS }, (_, round) => ({
    quote: 10 + round,
    pay: `${id} paid ${10 + round}`,
  })),
});

function readLedger(directory) {
  const lines = readFileSync(join(directory, "ledger"), "utf8").trim().split("\n");
  const entries = lines.map((line) => JSON.parse(line));
  const payments = entries.filter(({ name }) => name.includes(" pay "));
  const distinct = (list, field) => new Set(list.map((entry) => entry[field])).size;
  assert.equal(distinct(payments, "name"), payments.length, "A payment was made twice");
  assert.equal(distinct(entries, "key"), distinct(entries, "name"), "An effect changed its key");
  return { entries, payments };
}

/** Checks the runs that have ended, and gives the others with what they wait for. */
async function uncertainAmong(runs) {
  const waiting = [];
  for (const run of runs) {
    const { phase, turn, nodes } = await run.wait();
    if (phase === "uncertain") {
      assert.deepEqual(
        nodes.map(({ node }) => node),
        ["APP.PAY"],
      );
      waiting.push({ run, turn, key: nodes[0].idempotencyKey });
    } else {
      assert.deepEqual(await run.result(), expectedResult(run.id));
    }
  }
  return waiting;
}

const options = { skip: skipWithoutTemporal(), timeout: 1_800_000 };

test("no run is lost, and no payment is made twice", options, async (t) => {
  let fleet, server;
  t.after(async () => {
    await fleet?.stop();
    await server?.stop();
  });
  const directory = temporaryDirectory(t);
  // Syncing guards against the loss of the machine, which is not at stake here, and is slow.
  const pragmas = ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF"];
  server = await startTemporal(["--db-filename", join(directory, "temporal.db"), ...pragmas]);
  const taskQueue = "shop";
  const worker = {
    taskQueue,
    workflowBundle: await writeBundle(directory),
    maxConcurrentActivityTaskExecutions: 10,
    stickyQueueScheduleToStartTimeout: "1 s",
  };
  const settings = { address: server.address, worker, directory, crashes: CRASHES };
  const shop = new URL("support/shop.mjs", import.meta.url);

  const client = createTemporalClient(server.client, { taskQueue, heartbeatTimeoutMs: 10_000 });
  const runs = [];
  for (let index = 0; index < RUNS; index++) runs.push(await client.start(`run-${index}`, ROUNDS));

  const storm = signal();
  let [effects, strikesLeft, restarts] = [0, Object.keys(STRIKES).length, Promise.resolve()];
  fleet = startFleet(shop, 3, settings, () => {
    const target = STRIKES[++effects];
    if (target === undefined) return;
    if (target === "server") restarts = restarts.then(server.restart);
    else fleet.members[target].kill("SIGKILL");
    if (--strikesLeft === 0) storm.resolve(restarts);
  });
  await storm;

  let waiting = await uncertainAmong(runs);
  const { entries, payments } = readLedger(directory);
  const ids = waiting.map(({ run }) => run.id);
  assert.ok(ids.includes("run-3") && ids.includes("run-60"), `Only ${ids} are uncertain`);
  assert.ok(entries.filter(({ name }) => name === "run-120 quote 0").length > 1);
  t.diagnostic(`${fleet.killed} workers killed; ${ids.length} runs uncertain`);
  t.diagnostic(`${payments.length} payments, and ${entries.length - payments.length} quotes`);

  // An operator settles them from the ledger, once no call of the old workers can still be running.
  while (waiting.length > 0) {
    await fleet.stop();
    const paid = new Map(
      readLedger(directory).payments.map(({ key, output }) => [key, { output }]),
    );
    fleet = startFleet(shop, 1, { ...settings, crashes: [] });
    const settle = ({ run, turn, key }) =>
      run.answer(turn, { resolutions: { pay: paid.get(key) ?? { retry: true } } });
    await Promise.all(waiting.map(settle));
    waiting = await uncertainAmong(waiting.map(({ run }) => run));
  }
  assert.equal(readLedger(directory).payments.length, RUNS * ROUNDS);
});
