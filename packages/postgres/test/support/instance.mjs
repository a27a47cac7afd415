// One instance of `chaos.mjs`. It keeps eight runs going, its own and any that it finds cut off.
//
//   fork("instance.mjs", [URL, FOLDER])

import { randomUUID } from "node:crypto";
import { appendFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openPostgresRunStore } from "@codesoul-co/ditto-postgres";
import pg from "pg";
import { ledgerAgent, resolutionsFor } from "../../../../__test__/runs/ledger.mjs";
import { GOAL } from "./chaos.mjs";

const [connectionString, folder] = process.argv.slice(2);
const { pid } = process;
const store = await openPostgresRunStore(new pg.Pool({ connectionString }), { leaseMs: 1000 });
const orders = new Set();
process.on("message", (order) => orders.add(order)).on("disconnect", () => process.exit());

const tell = (event, id) =>
  appendFileSync(join(folder, "events"), `${JSON.stringify({ event, id, pid })}\n`);

function isAlive(other) {
  try {
    return process.kill(other, 0);
  } catch {
    return false;
  }
}

/** A call that is not in the ledger may yet be made, for as long as a former owner is at it. */
async function resolutionsOf(id) {
  const run = await store.get(id);
  const marks = readdirSync(join(folder, "at work")).map((name) => name.split(" "));
  const mayYet = marks.some(([other, by]) => other === id && isAlive(Number(by)));
  const all = Object.entries(resolutionsFor(join(folder, id), run));
  return Object.fromEntries(all.filter(([, { retry }]) => !(retry && mayYet)));
}

const advancing = new Set();

async function advance(id, isNew) {
  const mark = join(folder, "at work", `${id} ${pid}`);
  const agent = ledgerAgent(join(folder, id), () => {
    if (orders.delete("stop")) {
      tell("stopped", id);
      process.kill(pid, "SIGSTOP");
    }
    return sleep(Math.random() * 4);
  });
  const onBegin = () => tell(isNew ? "accepted" : "took over", id);
  advancing.add(id);
  try {
    const resolutions = isNew ? {} : await resolutionsOf(id);
    writeFileSync(mark, "");
    if (isNew) await store.run(agent, GOAL, { id, onBegin });
    else await store.resume(agent, id, { resolutions, onBegin });
    tell("completed", id);
  } catch (error) {
    const isExpected =
      error.name === "UncertainGraphCheckpointError" || /RUN_BUSY|ALREADY_DECIDED/.test(error.code);
    if (/taken over/.test(error.message)) tell("fenced", id);
    else if (!isExpected) tell(`failed: ${error.stack}`, id);
  } finally {
    rmSync(mark, { force: true });
    advancing.delete(id);
  }
}

for (; ; await sleep(50)) {
  for (const { id } of await store.list({ status: "interrupted" })) {
    if (!advancing.has(id)) void advance(id, false);
  }
  while (advancing.size < 8 && !orders.has("finish")) void advance(randomUUID(), true);
  if (orders.has("finish") && !orders.has("told")) tell("finishing", orders.add("told").size);
}
