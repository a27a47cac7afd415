// connectRedis and the Redis INFER cache, on a real server.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectRedis, createRedisInferCache } from "@codesoul-co/ditto/backends";
import {
  contextScopeKey,
  createContext,
  createRedisContextStore,
} from "@codesoul-co/ditto/worker/context";
import { createInfer } from "@codesoul-co/ditto/worker/infer";
import { makeCertificates, skipWithoutOpenssl } from "../support/certificates.mjs";
import { freePort, skipWithoutRedis, spawnRedis, startRedis } from "../support/redis.mjs";

const options = { skip: skipWithoutRedis(), timeout: 60_000 };
const scope = { sessionId: "s" };
const KEY = `ditto:context:${contextScopeKey(scope)}`;
const coded = (code, message = /./) => ({ name: "RedisError", code, message });
const increment = (client) =>
  client.eval("return redis.call('INCR', KEYS[1])", { keys: ["n"], arguments: [] });

async function open(t, url, settings) {
  const client = await connectRedis(url, settings);
  t.after(client.close);
  return client;
}

async function setUp(t) {
  const { url, port, client: other, stop } = await startRedis();
  t.after(stop);
  return { native: await open(t, url), other, port };
}

/** Forwards to `port`. While `onReply` is set, it gets the client's socket in place of a reply. */
async function relay(t, port) {
  const state = {};
  const server = createServer((near) => {
    const far = near.pipe(connect(port, "127.0.0.1"));
    far.on("data", (data) => (state.onReply ? state.onReply(near) : near.write(data)));
    for (const socket of [near, far]) {
      socket.on("error", () => {}).on("close", () => [near.destroy(), far.destroy()]);
    }
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return Object.assign(state, { url: `redis://127.0.0.1:${server.address().port}` });
}

test("a Context written by either client is continued by the other", options, async (t) => {
  const { native, other } = await setUp(t);
  const [ours, theirs] = [native, other].map((client) => createContext({ redis: { client } }));
  const items = ["é 語 😀 \u{10FFFF}", "lone \ud800", "x".repeat(5000)].map((content, at) => ({
    id: `${at}`,
    content,
  }));
  await ours.load({ scope, sources: [items[0]] });
  await theirs.update({ scope, add: [items[1]] });
  await ours.update({ scope, add: [items[2]] });
  assert.deepEqual(await theirs.load({ scope }), { items });
  assert.equal(await native.get(KEY), await other.get(KEY));
  assert.ok((await other.pTTL(KEY)) > 3_500_000);
  await assert.rejects(ours.update({ scope, add: [], expectedVersion: "old" }), {
    code: "STATE_CONFLICT",
  });
});

test("a Context is parsed only when its text has changed", options, async (t) => {
  const { native, other } = await setUp(t);
  const store = createRedisContextStore(native);
  const written = await store.compareAndSet(scope, undefined, {
    items: [{ id: "a", content: "one" }],
  });
  assert.equal(await store.get(scope), written);

  await other.set(KEY, JSON.stringify(written).replace("one", "two"));
  const edited = await store.get(scope);
  assert.equal(edited.context.items[0].content, "two");
  assert.equal(await store.get(scope), edited);

  const unfaithful = { items: [{ id: "a", content: "one", metadata: { zero: -0 } }] };
  await store.compareAndSet(scope, edited.version, unfaithful);
  assert.deepEqual((await store.get(scope)).context, JSON.parse(JSON.stringify(unfaithful)));
  for (const extra of [-0, Number.NaN, undefined, [undefined], { at: new Date(0) }]) {
    const context = { items: [{ id: "a", content: "one", extra }] };
    await store.compareAndSet(scope, (await store.get(scope)).version, context);
    assert.deepEqual((await store.get(scope)).context, JSON.parse(JSON.stringify(context)));
  }
  await other.del(KEY);
  assert.equal(await store.get(scope), undefined);
});

test(
  "replies have the shapes of the redis package, and reach their own callers",
  options,
  async (t) => {
    const { native, other } = await setUp(t);
    const script = "return {1, ARGV[1], false, {KEYS[1]}, redis.call('SET', KEYS[1], '')}";
    const operands = { keys: ["k"], arguments: ["\r\nFLUSHALL\r\n"] };
    assert.deepEqual(await native.eval(script, operands), [
      1,
      "\r\nFLUSHALL\r\n",
      null,
      ["k"],
      "OK",
    ]);
    assert.deepEqual([await native.get("k"), await native.get("absent")], ["", null]);
    await other.lPush("list", "x");
    await assert.rejects(native.get("list"), coded("REDIS_REJECTED", /WRONGTYPE/));

    const storage = new AsyncLocalStorage();
    const echo = async (id) => [
      await native.eval("return ARGV[1]", { keys: [], arguments: [id] }),
      storage.getStore(),
    ];
    const ids = Array.from({ length: 500 }, (_, at) => `${at}`);
    assert.deepEqual(
      await Promise.all(ids.map((id) => storage.run(id, echo, id))),
      ids.map((id) => [id, id]),
    );
  },
);

test(
  "close lets earlier commands finish, refuses later ones and is safe twice",
  options,
  async (t) => {
    const { native } = await setUp(t);
    const counts = Promise.all([increment(native), increment(native)]);
    const closed = native.close();
    await assert.rejects(native.get("n"), coded("REDIS_CLOSED"));
    assert.deepEqual((await counts).toSorted(), [1, 2]);
    await Promise.all([closed, native.close()]);
  },
);

test("commands that are started together each run once, even past close", options, async (t) => {
  const { native } = await setUp(t);
  const counts = Array.from({ length: 200 }, () => increment(native));
  await native.close();
  assert.deepEqual(
    (await Promise.all(counts)).sort((a, b) => a - b),
    counts.map((_, index) => index + 1),
  );
});

test("bad options are refused without quoting the URL", async () => {
  const url = `redis://:hunter2@127.0.0.1:${await freePort()}`;
  for (const [message, ...values] of [
    [/^url must be a string$/],
    [/^url must be a redis:\/\/ or rediss:\/\/ URL$/, url.replace("redis", "http")],
    [/^commandTimeoutMs must be/, url, { commandTimeoutMs: 0 }],
    [/^tls needs a rediss/, url, { tls: {} }],
    [/^tls.key must be a string/, url.replace("redis", "rediss"), { tls: { cert: "" } }],
    [/tls.ca is not a PEM certificate/, url.replace("redis", "rediss"), { tls: { ca: "x" } }],
    [/^Redis is unavailable: (?!.*hunter2)/, url],
  ]) {
    await assert.rejects(connectRedis(...values), { message });
  }
});

test("the URL carries the user, password and database", options, async (t) => {
  const port = await freePort();
  const user = ["--user", "app", "on", ">p@ss", "~*", "+@all"];
  t.after(await spawnRedis(["--port", `${port}`, "--requirepass", "hunter2", ...user]));
  const url = (login, database = 0) => `redis://${login}127.0.0.1:${port}/${database}`;
  await assert.rejects(connectRedis(url("")), coded("REDIS_REJECTED", /NOAUTH/));
  await assert.rejects(connectRedis(url(":hunter3@")), coded("REDIS_REJECTED", /^(?!.*hunter)/));
  await increment(await open(t, url(":hunter2@", 2)));
  assert.equal(await (await open(t, url("app:p%40ss@", 2))).get("n"), "1");
  assert.equal(await (await open(t, url("app:p%40ss@"))).get("n"), null);
});

test("a user without a password is not taken for the default one", options, async (t) => {
  const port = await freePort();
  t.after(await spawnRedis(["--port", `${port}`, "--user", "app", "on", "nopass", "~a", "+@all"]));
  const client = await open(t, `redis://app@127.0.0.1:${port}`);
  assert.equal(await client.get("a"), null);
  await assert.rejects(client.get("b"), coded("REDIS_REJECTED", /NOPERM/));
});

test("TLS checks the server, and can identify the client", {
  skip: options.skip || skipWithoutOpenssl(),
}, async (t) => {
  const [{ paths, texts }, port] = [makeCertificates(t), await freePort()];
  const files = [
    "--tls-cert-file",
    paths.cert,
    "--tls-key-file",
    paths.key,
    "--tls-ca-cert-file",
    paths.ca,
  ];
  t.after(await spawnRedis(["--port", "0", "--tls-port", `${port}`, ...files]));
  const url = `rediss://127.0.0.1:${port}`;
  await assert.rejects(connectRedis(url), coded("REDIS_UNAVAILABLE", /certificate/));
  await assert.rejects(connectRedis(url, { tls: { ca: texts.ca } }), { name: "RedisError" });
  assert.equal(await increment(await open(t, url, { tls: texts })), 1);
});

test("an outage fails calls, and service resumes when Redis returns", options, async (t) => {
  const port = await freePort();
  const start = async () => {
    const stop = await spawnRedis(["--port", `${port}`]);
    t.after(stop);
    return stop;
  };
  const stop = await start();
  const context = createContext({ redis: { client: await open(t, `redis://127.0.0.1:${port}`) } });
  await context.load({ scope, sources: [{ id: "a", content: "one" }] });
  await stop();
  for (const _ of [1, 2]) await assert.rejects(context.load({ scope }), coded("REDIS_UNAVAILABLE"));
  await start();
  await assert.rejects(context.load({ scope }), { code: "CONTEXT_NOT_FOUND" });
  assert.deepEqual(await context.load({ scope, sources: [] }), { items: [] });
});

test("a connection that ended while idle costs no command", options, async (t) => {
  const { native, other } = await setUp(t);
  await other.sendCommand(["CLIENT", "KILL", "TYPE", "normal", "SKIPME", "yes"]);
  await sleep(1000);
  assert.equal(await increment(native), 1);
});

for (const [how, onReply] of Object.entries({ cut: (socket) => socket.destroy(), silent() {} })) {
  test(
    `a write is not repeated when the connection is ${how} before the reply`,
    options,
    async (t) => {
      const { other, port } = await setUp(t);
      const between = await relay(t, port);
      const client = await open(t, between.url, { commandTimeoutMs: 1000 });
      between.onReply = onReply;
      await assert.rejects(increment(client), coded("REDIS_OUTCOME_UNKNOWN"));
      between.onReply = undefined;
      assert.deepEqual([await client.get("n"), await other.get("n")], ["1", "1"]);
    },
  );
}

test("a server that never answers fails the connection in time", options, async (t) => {
  const between = Object.assign(await relay(t, (await setUp(t)).port), { onReply() {} });
  const settings = { connectTimeoutMs: 50, commandTimeoutMs: 50 };
  await assert.rejects(
    connectRedis(between.url, settings),
    coded("REDIS_UNAVAILABLE", /within 50ms/),
  );
});

const key = (name, namespace) => ({ scope: "sample", key: name, ...(namespace && { namespace }) });

test(
  "the cache gives back structured values, through the Nodes and to other clients",
  options,
  async (t) => {
    const { native, other } = await setUp(t);
    const [ours, theirs] = [native, other].map(
      (it) => createInfer({ cache: createRedisInferCache(it) }).cache,
    );
    for (const value of [
      undefined,
      null,
      "\ud800",
      { at: new Date(1), map: new Map([[1n, [Number.NaN]]]) },
    ]) {
      assert.deepEqual((await ours.write({ key: key("a"), value })).output, {
        written: true,
        key: key("a"),
      });
      assert.deepEqual((await theirs.lookup({ key: key("a") })).output, { hit: true, value });
    }
    assert.equal((await ours.write({ key: key("a"), value() {} })).status, "failed");
    assert.equal((await ours.lookup({ key: key("a") })).output.hit, true);
    assert.deepEqual((await ours.lookup({ key: key("a", "n") })).output, { hit: false });
    const apart = createRedisInferCache(native, { keyPrefix: "other:" });
    assert.deepEqual(await apart.lookup({ key: key("a") }), { hit: false });
  },
);

test(
  "the cache invalidates by key, tag and namespace, and leaves no key behind",
  options,
  async (t) => {
    const { native, other } = await setUp(t);
    const cache = createRedisInferCache(native);
    const write = (key, tags, ttlMs) => cache.write({ key, value: 1, tags, ttlMs });
    const removed = async (selector) => (await cache.invalidate({ selector })).invalidated;
    await write(key("a"), ["old"]);
    await write(key("a"), ["t", "t"], Number.MAX_SAFE_INTEGER);
    await write(key("b", "n"), ["t"], 60_000);
    await write(key("c", "n"));
    await write(key("d"));
    await write(key("e"));
    await write(key("f"), ["t"]);
    await write(key("f"), ["t"], 0);
    await write(key("expired", "alone"), ["t", "only"], 1);
    await sleep(20);
    assert.equal(await removed({ type: "tag", tag: "old" }), 0);
    assert.equal(await removed({ type: "tag", tag: "t" }), 2);
    assert.equal(await removed({ type: "namespace", namespace: "n" }), 1);
    assert.equal(await removed({ type: "key", key: key("d") }), 1);
    assert.equal(await removed({ type: "namespace", namespace: "" }), 1);
    assert.deepEqual(await other.keys("*"), []);
  },
);

test("an entry whose index was evicted does not outlive an invalidation", options, async (t) => {
  const { native } = await setUp(t);
  const cache = createRedisInferCache(native);
  const key = { namespace: "n", scope: "s", key: "k" };
  await cache.write({ key, value: 1, tags: ["old"] });
  assert.equal((await cache.lookup({ key })).hit, true);
  const evict = "return redis.call('DEL', redis.call('KEYS', 'ditto:infer:tag:*')[1])";
  await native.eval(evict, { keys: [], arguments: [] });
  await cache.invalidate({ selector: { type: "tag", tag: "old" } });
  assert.deepEqual(await cache.lookup({ key }), { hit: false });
});
