// 1,000 conversations at once, each of 20 turns with a tool call. Every turn is a stored run, and
// the threads are in SQLite.

import assert from "node:assert/strict";
import { createMemoryWorker } from "@codesoul-co/ditto";
import { openRunStore, openSqliteMemory } from "@codesoul-co/ditto/backends";
import { ANSWER, dittoAssistant, stubbedFetch } from "./assistant.mjs";
import { newFile } from "./files.mjs";
import { report } from "./measure.mjs";

const CONVERSATIONS = 1000;
const TURNS = 20;

export async function run() {
  const [memory, store, stub] = [
    openSqliteMemory(newFile()),
    openRunStore(newFile()),
    stubbedFetch(1),
  ];
  let wholeHistories = 0;
  const fetch = (url, request) => {
    if (request.body.split(ANSWER).length === TURNS) wholeHistories++;
    return stub(url, request);
  };
  const agent = await dittoAssistant(fetch, {
    memory: createMemoryWorker({ store: memory.store }),
  });
  const converse = async (_, n) => {
    for (let turn = 1; turn <= TURNS; turn++) {
      const input = { message: `Where is order ${n}-${turn}?`, thread: "orders" };
      assert.equal(await store.run(agent, input, { user: `user-${n}` }), ANSWER);
    }
  };
  const start = performance.now();
  await Promise.all(Array.from({ length: CONVERSATIONS }, converse));
  const turnsASecond = (CONVERSATIONS * TURNS * 1000) / (performance.now() - start);
  assert.equal(wholeHistories, 2 * CONVERSATIONS);
  await Promise.all([store.close(), memory.close()]);
  report("peak memory of 1,000 conversations", {
    ours: process.resourceUsage().maxRSS / 1024,
    reference: 300,
    name: "limit",
    unit: "MB",
    atMost: 1,
  });
  console.log(`   turns a second: ${Math.round(turnsASecond)}`);
}
