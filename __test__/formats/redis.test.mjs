// What release 0.1.6 left in Redis. Add samples for a new format, and never rewrite these.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto";
import {
  connectRedis,
  createRedisArtifactStore,
  createRedisInferCache,
} from "@codesoul-co/ditto/backends";
import { skipWithoutRedis, startRedis } from "../support/redis.mjs";
import { sample } from "./support.mjs";

const options = { skip: skipWithoutRedis() };
const { commands, context, artifact } = sample("redis-0.1.6.json");

/** A native client of a server that holds the sample. */
async function restored(t) {
  const server = await startRedis();
  t.after(server.stop);
  for (const command of commands) await server.client.sendCommand(command);
  const client = await connectRedis(server.url);
  t.after(client.close);
  return client;
}

test("a Context is found by its scope, and updated from its version", options, async (t) => {
  const { scope, version, items } = context;
  const contexts = createContext({ redis: { client: await restored(t) } });
  assert.deepEqual(await contexts.load({ scope }), { items });
  const added = { id: "new", content: "More" };
  await contexts.update({ scope, add: [added], expectedVersion: version });
  assert.deepEqual(await contexts.load({ scope }), { items: [...items, added] });
});

for (const selector of [
  { type: "tag", tag: "geography" },
  { type: "namespace", namespace: "answers" },
]) {
  test(`a cached value is found by its key, and by its ${selector.type}`, options, async (t) => {
    const cache = createRedisInferCache(await restored(t));
    const key = { namespace: "answers", scope: "user", key: "capital" };
    const value = { text: "Paris 語", at: new Date(0) };
    assert.deepEqual(await cache.lookup({ key }), { hit: true, value });
    assert.deepEqual(await cache.invalidate({ selector }), { invalidated: 1 });
    assert.deepEqual(await cache.lookup({ key }), { hit: false });
  });
}

test("an artifact is found by its reference", options, async (t) => {
  const store = createRedisArtifactStore(await restored(t));
  assert.deepEqual(await store.get(artifact.reference), artifact.value);
});
