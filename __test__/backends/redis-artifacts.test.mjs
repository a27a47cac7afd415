// The Redis ArtifactStore, on a real server and with both clients.

import assert from "node:assert/strict";
import { test } from "node:test";
import { connectRedis, createRedisArtifactStore } from "@codesoul-co/ditto/backends";
import { skipWithoutRedis, startRedis } from "../support/redis.mjs";

const options = { skip: skipWithoutRedis(), timeout: 60_000 };

async function setUp(t) {
  const { url, client: other, stop } = await startRedis();
  t.after(stop);
  const native = await connectRedis(url);
  t.after(native.close);
  return { native, other };
}

test("what one client puts, the other gets and deletes", options, async (t) => {
  const { native, other } = await setUp(t);
  const stores = [native, other].map((client) => createRedisArtifactStore(client));
  const value = { text: "é\ud800".repeat(100_000), list: [null, 0.1] };
  for (const [writer, reader] of [stores, stores.toReversed()]) {
    const reference = await writer.put(value);
    assert.deepEqual(await reader.get(reference), value);
    assert.equal(await reader.delete(reference), true);
    assert.equal(await writer.delete(reference), false);
    await assert.rejects(writer.get(reference), /Artifact not found: ditto:\/\/artifact\//);
  }
});

test("keys have the prefix, and expire only when asked to", options, async (t) => {
  const { native, other } = await setUp(t);
  await createRedisArtifactStore(native).put(1);
  await createRedisArtifactStore(native, { keyPrefix: "brief:", ttlMs: 3_600_000 }).put(2);
  const lifeOf = async (pattern) => other.pTTL(...(await other.keys(pattern)));
  assert.equal(await lifeOf("ditto:artifact:*"), -1);
  assert.ok((await lifeOf("brief:*")) > 0);
});

test("a bad lifetime, value or URI is refused", options, async (t) => {
  const { native } = await setUp(t);
  assert.throws(() => createRedisArtifactStore(native, { ttlMs: 0.5 }), /ttlMs must be/);
  const store = createRedisArtifactStore(native);
  await assert.rejects(store.put(undefined), /An artifact must be JSON/);
  await assert.rejects(store.get({ uri: "other:key" }), /Not the URI of an artifact: other:key/);
});
