import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { on, once } from "node:events";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { onlyOnSqlite, outlive } from "../support/stores.mjs";
import { effectsOf, ledgerAgent, resolutionsFor } from "./ledger.mjs";
import { refused, temporaryStore } from "./support.mjs";

const byLock = onlyOnSqlite("locks on a file");

/** `ask` sends the process a message, and gives its answer. */
async function rival(t, path) {
  const child = fork(new URL("rival-host.mjs", import.meta.url), [path]);
  t.after(() => child.kill("SIGKILL"));
  const messages = on(child, "message", { close: ["exit"] });
  const next = async () => (await messages.next()).value[0];
  await next();
  function ask(message) {
    child.send(message);
    return next();
  }
  return { child, ask };
}

async function pendingRuns(t, ...ids) {
  const { store, path } = temporaryStore(t);
  const agent = ledgerAgent(path);
  for (const id of ids) await store.create(agent, 6, { id });
  return { store, path, agent };
}

test("of four processes that resume one run together, just one gets it", async (t) => {
  const { path } = await pendingRuns(t, "r");
  const rivals = await Promise.all([1, 2, 3, 4].map(() => rival(t, path)));
  const answers = await Promise.all(rivals.map(({ ask }) => ask("r")));
  assert.deepEqual(answers.toSorted(), ["RUN_BUSY", "RUN_BUSY", "RUN_BUSY", "holding"]);
  assert.deepEqual(await rivals[answers.indexOf("holding")].ask("go on"), { n: 6 });
  assert.equal(effectsOf(path).length, 12);
});

test("processes advance different runs of one file side by side", async (t) => {
  const ids = ["a", "b", "c"];
  const { store, path } = await pendingRuns(t, ...ids);
  const rivals = await Promise.all(ids.map(() => rival(t, path)));
  await Promise.all(rivals.map(({ ask }, at) => ask(ids[at])));
  assert.equal((await store.list({ status: "running" })).length, 3);
  const results = await Promise.all(rivals.map(({ ask }) => ask("go on")));
  assert.deepEqual(results, Array(3).fill({ n: 6 }));
  for (const id of ids) assert.equal((await store.replay(id)).callCount, 12);
});

test("a process keeps its run while it is stopped, and loses it the moment it dies", async (t) => {
  const { store, path, agent } = await pendingRuns(t, "r");
  const { child, ask } = await rival(t, path);
  await ask("r");
  if (process.platform !== "win32") child.kill("SIGSTOP");
  assert.equal((await store.get("r")).status, "running");

  child.kill("SIGKILL");
  await once(child, "exit");
  await outlive(child.pid, path);
  const run = await store.get("r");
  assert.equal(run.status, "interrupted");
  const resolutions = resolutionsFor(path, run);
  assert.deepEqual(await store.resume(agent, "r", { resolutions }), { n: 6 });
});

test("a live run is held by no file that a cleaner could remove", byLock, async (t) => {
  const { store, path, agent } = await pendingRuns(t, "r");
  const { ask } = await rival(t, path);
  await ask("r");
  const files = readdirSync(dirname(path)).filter((name) => !name.endsWith(".ledger"));
  assert.deepEqual(files.sort(), ["runs.sqlite", "runs.sqlite-shm", "runs.sqlite-wal"]);
  await assert.rejects(store.resume(agent, "r"), refused("RUN_BUSY", "Run r is already running"));
  assert.deepEqual(await store.prune({ ids: ["r"] }), []);
  assert.deepEqual(await ask("go on"), { n: 6 });
});

test("a worker thread that is terminated gives up its run", byLock, async (t) => {
  const { store, path } = await pendingRuns(t, "r");
  const source = `
    import { parentPort } from "node:worker_threads";
    import { openRunStore } from "${import.meta.resolve("@codesoul-co/ditto/backends")}";
    import { ledgerAgent } from "${import.meta.resolve("./ledger.mjs")}";
    const path = ${JSON.stringify(path)};
    const hold = () => new Promise((done) => parentPort.once("message", done).postMessage("held"));
    await openRunStore(path).resume(ledgerAgent(path, hold), "r");`;
  const thread = new Worker(new URL(`data:text/javascript,${encodeURIComponent(source)}`));
  await once(thread, "message");
  await thread.terminate();
  // The database's own thread lets go a moment later.
  while ((await store.get("r")).status === "running") t.signal.throwIfAborted();
  assert.equal((await store.get("r")).status, "interrupted");
});
