import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { outlive } from "../support/stores.mjs";
import { effectsOf, ledgerAgent, placeOf, resolutionsFor } from "./ledger.mjs";
import { temporaryStore } from "./support.mjs";

const host = fileURLToPath(new URL("crashing-host.mjs", import.meta.url));

/** The run `r`, which counts to `goal` in processes that get killed. */
async function doomedRun(t, goal) {
  const { store, path } = temporaryStore(t);
  const agent = ledgerAgent(path);
  await store.create(agent, goal, { id: "r" });
  const confirmed = new Set();
  let checked = 0;

  async function checkEffects() {
    const fresh = effectsOf(path).slice(checked).map(placeOf);
    checked += fresh.length;
    const calls = await store.calls("r");
    for (const place of fresh) {
      assert.ok(!confirmed.has(place), `${place} was confirmed, and then repeated`);
      assert.ok(calls.map(placeOf).includes(place), `${place} has no entry`);
    }
    for (const call of calls) if (call.status === "finished") confirmed.add(placeOf(call));
  }

  return {
    /** Gives the run as the process left it, or nothing if the process came to the end. */
    async crash(...moment) {
      const { pid, signal, stderr } = spawnSync(process.execPath, [
        host,
        path,
        ...moment.map(String),
      ]);
      assert.equal(`${stderr}`, "");
      await outlive(pid, path);
      await checkEffects();
      if (signal !== "SIGKILL") return undefined;
      const run = await store.get("r");
      assert.match(run.status, /interrupted|completed/);
      if (run.uncertain.length > 0) {
        await assert.rejects(store.resume(agent, "r"), { name: "UncertainGraphCheckpointError" });
      }
      return run;
    },
    async finish() {
      const resolutions = resolutionsFor(path, await store.get("r"));
      const result = await store.resume(agent, "r", { resolutions });
      assert.deepEqual(result, { n: goal });
      await checkEffects();
      const places = effectsOf(path).map(placeOf);
      const unsafe = places.filter((place) => !place.endsWith("safe"));
      assert.deepEqual([new Set(places).size, unsafe.length], [(goal / 3) * 6, (goal / 3) * 5]);
      assert.deepEqual(await store.replay("r"), { matches: true, callCount: goal * 2, result });
    },
  };
}

test("a run killed at any hook, or on either side of any effect, repeats nothing", async (t) => {
  const uncertain = new Set();
  for (let tick = 0, isKilled = true; isKilled; tick++) {
    const run = await doomedRun(t, 3);
    const left = await run.crash(tick);
    await run.finish();
    for (const { id } of left?.uncertain ?? []) uncertain.add(id);
    isKilled = left !== undefined;
  }
  assert.deepEqual([...uncertain].sort(), ["a", "each[0]", "each[1]", "each[2]", "last"]);
});

// A timer falls wherever the process then is, which is mostly inside a transaction.
test("a run killed again and again, at moments that nobody chose, repeats nothing", async (t) => {
  const run = await doomedRun(t, 150);
  let kills = 0;
  for (let life = 0; life < 20; life++) if (await run.crash(life % 11, life % 7)) kills++;
  assert.ok(kills > 0);
  await run.finish();
});
