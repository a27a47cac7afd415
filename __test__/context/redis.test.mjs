import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  contextScopeKey,
  createContext,
  createRedisContextStore,
} from "@codesoul-co/ditto/worker/context";
import { assertDeeplyFrozen, contextOf, failure, ids, invalid, item } from "../support/context.mjs";
import { skipWithoutRedis, startRedis } from "../support/redis.mjs";

const conflict = failure("STATE_CONFLICT", "Context changed or expired; reload before retrying");
const keyOf = (scope) => `ditto:context:${contextScopeKey(scope)}`;

describe("on a Redis server", { skip: skipWithoutRedis() }, () => {
  let redis;
  before(async () => {
    redis = await startRedis();
  });
  after(() => redis.stop());

  test("a scope is one key of compact JSON, which expires", async () => {
    const { client } = redis;
    const scope = { sessionId: "format" };
    const context = createContext({ redis: { client, keyPrefix: "app:", ttlMs: 2 ** 31 - 1 } });
    await context.load({ scope, sources: [{ content: 1e21, id: "a" }] });
    const key = `app:${contextScopeKey(scope)}`;
    assert.deepEqual(await client.keys("app:*"), [key]);
    assert.equal(
      (await client.get(key)).replace(/[0-9a-f-]{36}/, "UUID"),
      '{"version":"UUID","context":{"items":[{"content":1e+21,"id":"a"}]}}',
    );
    assert.ok((await client.pTTL(key)) > 2 ** 30);
    await client.pExpire(key, 0);
    await assert.rejects(context.load({ scope }), { code: "CONTEXT_NOT_FOUND" });
  });

  test("of two clients that write one version, one wins", async () => {
    const scope = { sessionId: "race" };
    const stores = [redis.client, await redis.connect()].map((it) => createRedisContextStore(it));
    await assert.rejects(stores[0].compareAndSet(scope, "absent", contextOf()), conflict);
    const { version } = await stores[0].compareAndSet(scope, undefined, contextOf());
    await assert.rejects(stores[1].compareAndSet(scope, undefined, contextOf()), conflict);
    const outcomes = await Promise.allSettled(
      stores.map((store, index) => store.compareAndSet(scope, version, contextOf(`${index}`))),
    );
    const stored = await stores[1].get(scope);
    assertDeeplyFrozen(stored);
    assert.deepEqual(outcomes.find(({ value }) => value).value, stored);
    conflict(outcomes.find(({ reason }) => reason).reason);
  });

  test("a Context with half an emoji can be updated", async () => {
    const scope = { sessionId: "half \ud83d" };
    const context = createContext({ redis });
    const halves = [item("\udc00", undefined, "cut \ud83d"), item("b", { "\ud83d": 1 })];
    await context.load({ scope, sources: [halves[0]] });
    await context.update({ scope, add: [halves[1]] });
    assert.deepEqual(await context.load({ scope }), { items: halves });
  });

  test("state that another program wrote can be updated, whatever its layout", async () => {
    const scope = { sessionId: "foreign" };
    const context = { items: [item("a", undefined, "\ud83d")], version: "decoy" };
    for (const state of [
      { context, extra: 1, version: "last" },
      { version: 'quo"ted', context },
      { version: "long".repeat(50), context },
    ]) {
      await redis.client.set(keyOf(scope), JSON.stringify(state));
      const store = createRedisContextStore(redis.client);
      await assert.rejects(store.compareAndSet(scope, "decoy", contextOf()), conflict);
      const input = { scope, expectedVersion: state.version, add: [item("b")] };
      assert.deepEqual(ids(await createContext({ redis }).update(input)), ["a", "b"]);
    }
  });

  test("corrupt state is reported and never overwritten", async () => {
    const scope = { sessionId: "corrupt" };
    const store = createRedisContextStore(redis.client);
    for (const text of ["", "{", "null", '{"version":"","context":{"items":[]}}']) {
      await redis.client.set(keyOf(scope), text);
      await assert.rejects(
        store.get(scope),
        failure("INVALID_STATE", "Redis returned invalid Context state"),
      );
      await assert.rejects(store.compareAndSet(scope, "v", contextOf()), conflict);
    }
  });

  test("the client's own error is passed on", async () => {
    const client = await redis.connect();
    client.destroy();
    const loading = createContext({ redis: { client } }).load({ scope: { sessionId: "closed" } });
    await assert.rejects(loading, { message: "The client is closed" });
  });
});

test("a write is one eval with a fixed layout, whose reply must be 0 or 1", async () => {
  const scope = { sessionId: "layout" };
  const client = {
    eval(_script, operands) {
      this.operands = operands;
      return "1";
    },
  };
  await assert.rejects(
    createRedisContextStore(client).compareAndSet(scope, undefined, contextOf()),
    failure("INVALID_STATE", "Redis returned an invalid CAS result"),
  );
  const value = client.operands.arguments[1];
  assert.deepEqual(client.operands, { keys: [keyOf(scope)], arguments: ["", value, "3600000"] });
  assert.deepEqual(JSON.parse(value).context, contextOf());
});

test("Redis options are checked before the policy", () => {
  const cases = [
    [{ redis: { ttlMs: 0 }, services: { stateStore: {} } }, "Configure either redis or stateStore"],
    [{ redis: { keyPrefix: "" } }, "keyPrefix must be a nonempty string"],
    [{ redis: { ttlMs: 2 ** 31 } }, "ttlMs must be a positive 32-bit integer"],
  ];
  for (const [options, message] of cases) {
    assert.throws(() => createContext({ policy: { maxItems: 0 }, ...options }), invalid(message));
  }
});
