// Values that are too large for Temporal's payloads.

import assert from "node:assert/strict";
import { test } from "node:test";
import { InMemoryArtifactStore } from "@codesoul-co/ditto";
import { connectRedis, createRedisArtifactStore } from "@codesoul-co/ditto/backends";
import { skipWithoutRedis, startRedis } from "../../../__test__/support/redis.mjs";
import { node, once, rounds } from "./support/agents.mjs";
import { options, problemOf, useServer } from "./support/queue.mjs";

const openQueue = useServer();
const ECHO = async (input) => input;
const LARGE = "x".repeat(3 * 2 ** 20);
const withRedis = { ...options, skip: options.skip || skipWithoutRedis() };

test("large values go through Redis, and old checkpoints are deleted", withRedis, async (t) => {
  const redis = await startRedis();
  t.after(redis.stop);
  const client = await connectRedis(redis.url);
  t.after(client.close);
  const artifacts = createRedisArtifactStore(client);
  const { serve, start } = openQueue(t, { artifacts });
  const onBoundary = ({ iteration }) => ({ pause: iteration === 1 });
  await serve(rounds(node("echo")), { ECHO }, { artifacts, onBoundary });

  const run = await start(3);
  await run.answer((await run.wait()).turn, { update: { notes: LARGE } });
  const { round, notes } = await run.result();
  assert.ok(round === 3 && notes === LARGE);
  // The answer, the last checkpoint and the result.
  assert.equal(await redis.client.dbSize(), 3);
});

test("without a store, a large input or state is refused with the remedy", options, async (t) => {
  const { serve, start } = openQueue(t);
  await assert.rejects(start(LARGE), /The input has 3145730 bytes.*`artifacts` store/);
  await serve(rounds(node("grow")), { GROW: async () => LARGE });
  await assert.rejects((await start(2)).result(), {
    type: "PayloadTooLargeError",
    message: /The checkpoint has \d+ bytes.*`artifacts` store/,
  });
});

test("a store that cannot be read delays a call, and leaves it certain", options, async (t) => {
  const artifacts = new InMemoryArtifactStore();
  let isDown = false;
  const failing = {
    put: (value) => artifacts.put(value),
    delete: (reference) => artifacts.delete(reference),
    get: (reference) => (isDown ? Promise.reject(new Error("Down")) : artifacts.get(reference)),
  };
  function beforeNode() {
    isDown = true;
  }
  const { serve, start } = openQueue(t, { artifacts });
  await serve(once(node("echo")), { ECHO }, { artifacts: failing, beforeNode });
  const run = await start(LARGE);
  assert.equal(await problemOf(run), "Down");
  isDown = false;
  assert.deepEqual(await run.wait(), { phase: "completed" });
  assert.ok((await run.result()).echo === LARGE);
});

test("a wave whose outputs cannot be stored is uncertain", options, async (t) => {
  const artifacts = { put: () => Promise.reject(new Error("Down")) };
  let calls = 0;
  const { serve, start } = openQueue(t);
  await serve(once(node("grow")), { GROW: async () => ++calls && LARGE }, { artifacts });
  const { phase, nodes } = await (await start(null)).wait();
  assert.deepEqual([phase, nodes[0].id, calls], ["uncertain", "grow", 1]);
});
