// What is recorded of a call that is aborted, refused or late.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createInteractionWorker } from "@codesoul-co/ditto";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { deferred, nextTurn } from "../support/runtime.mjs";
import { onlyOnSqlite } from "../support/stores.mjs";
import { journalOf, temporaryStore } from "./support.mjs";

const single = (input, extra) =>
  agent({ nodes: [node("pay", [], input, extra)], output: ref("nodes.pay") });

function withWorker(definition, options) {
  const host = harness(definition, { sandbox: { tools: ["pay"], mcp: ["bank"] } });
  host.runtime.register(createInteractionWorker(options));
  return host;
}

test("under a storm of cancellations, no call is uncertain and none is made twice", async (t) => {
  const { store } = temporaryStore(t);
  const forEach = { items: [0, 1, 2, 3, 4, 5], concurrency: 3 };
  const definition = agent({
    nodes: [node("each", [], ref("item"), { forEach }), node("last", ["each"])],
  });
  const passing = (_, next) => next();
  const storm = async (_, turns) => {
    const nodes = { "T.ECHO": (input) => sleep(1, input) };
    const host = harness(definition, { nodes, middleware: turns % 2 ? [passing] : [] });
    const [controller, id] = [new AbortController(), `r${turns}`];
    const run = store.run(host, null, { id, signal: controller.signal }).catch(() => {});
    while (host.ran.length < turns % 7) await nextTurn();
    for (let left = turns; left > 0; left -= 7) await nextTurn();
    controller.abort();
    await run;
    assert.deepEqual((await store.get(id)).uncertain, []);
    await store.resume(host, id);
    assert.equal(host.ran.length, 7);
  };
  await Promise.all(Array.from({ length: 42 }, storm));
});

test("an output that comes after an abort is recorded as middleware left it", async (t) => {
  const { store } = temporaryStore(t);
  const controller = new AbortController();
  const nodes = { "T.ECHO": () => controller.abort() ?? "secret" };
  const host = harness(single(0), {
    nodes,
    middleware: [async (_, next) => (await next()).length],
  });
  await assert.rejects(store.run(host, null, { id: "r", signal: controller.signal }), {
    name: "AbortError",
  });
  assert.deepEqual(
    [(await store.get("r")).status, await store.resume(host, "r")],
    ["interrupted", 6],
  );
});

test("an MCP reply that comes after an abort is recorded", async (t) => {
  const { store } = temporaryStore(t);
  const controller = new AbortController();
  const bank = { callTool: async () => controller.abort() ?? { content: "paid" } };
  const input = {
    operation: "invoke",
    server: "bank",
    call: { id: "c", name: "pay", arguments: {} },
  };
  const host = withWorker(single(input, { type: "INTERACTION.ACT.MCP" }), { mcp: { bank } });
  await assert.rejects(store.run(host, null, { id: "r", signal: controller.signal }));
  assert.deepEqual(await journalOf(store, "r"), ["pay finished"]);
});

test("only a call that got to its tool is uncertain", async (t) => {
  const { store } = temporaryStore(t);
  const inputSchema = { type: "object", properties: { amount: { type: "number" } } };
  const execute = () => Promise.reject(new Error("Unknown tool: pay"));
  const type = "INTERACTION.ACT.TOOL";
  const cases = [
    ["denied", { id: "c", name: "other", arguments: {} }, 0],
    ["wrong arguments", { id: "c", name: "pay", arguments: { amount: "five" } }, 0],
    ["no call", null, 0],
    ["thrown", { id: "c", name: "pay", arguments: {} }, 1],
  ];
  for (const [id, call, count] of cases) {
    const host = withWorker(single({ call }, { type }), {
      tools: [{ name: "pay", inputSchema, execute }],
    });
    await assert.rejects(store.run(host, null, { id }));
    assert.deepEqual([id, (await store.get(id)).uncertain.length], [id, count]);
  }
});

test("a tool's Date is stored as JSON has it", async (t) => {
  const { store } = temporaryStore(t);
  const execute = async () => ({ status: "success", structuredContent: { at: new Date(0) } });
  const input = { call: { id: "c", name: "pay", arguments: {} } };
  const definition = single(input, { type: "INTERACTION.ACT.TOOL" });
  const host = withWorker(definition, { tools: [{ name: "pay", inputSchema: {}, execute }] });
  const stateCheckpoint = { id: "r", version: "1", save() {} };
  for (const result of [await store.run(host, null), await host.run(null, { stateCheckpoint })])
    assert.deepEqual(result.structuredContent, { at: "1970-01-01T00:00:00.000Z" });
});

const slow = { timeoutMs: 10, retry: { maxAttempts: 3, delayMs: 0 } };

test("an attempt that timed out is waited for, and its output stands", async (t) => {
  const { store } = temporaryStore(t);
  const late = (_, { signal }) =>
    new Promise((done) =>
      signal.addEventListener("abort", () => sleep(20).then(() => done("paid"))),
    );
  const host = harness(single(0, slow), { nodes: { "T.ECHO": late } });
  assert.deepEqual(
    [await host.run(), await store.run(host, null), host.ran.length],
    ["paid", "paid", 2],
  );
});

test("an attempt that gives up at its timeout is retried, once it has", async () => {
  const log = [];
  const pay = async (_, { signal }) => {
    if (log.push("began") > 1) return "paid";
    await sleep(60_000, 0, { signal }).catch(() => sleep(20));
    throw log.push("gave up");
  };
  assert.equal(await harness(single(0, slow), { nodes: { "T.ECHO": pay } }).run(), "paid");
  assert.deepEqual(log, ["began", "gave up", "began"]);
});

const fakesTimers = onlyOnSqlite("a driver that fake timers leave alone");

test(
  "an attempt that outlasts the grace period is uncertain, and is not retried",
  fakesTimers,
  async (t) => {
    const { store } = temporaryStore(t);
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const begun = deferred();
    const host = harness(single(0, slow), {
      nodes: { "T.ECHO": () => new Promise(begun.resolve.bind(null, 0)) },
    });
    const run = store.run(host, null, { id: "r" });
    await begun.promise;
    t.mock.timers.tick(10);
    t.mock.timers.tick(5000);
    await assert.rejects(run, { name: "TimeoutError" });
    assert.deepEqual([(await store.get("r")).uncertain.length, host.ran.length], [1, 1]);
  },
);

test("an approved call is attempted once, unless it is idempotent", async (t) => {
  const { store } = temporaryStore(t);
  const nodes = { "T.ECHO": () => Promise.reject(new Error("No reply")) };
  for (const [idempotent, attempts] of [
    [false, 1],
    [true, 3],
  ]) {
    const [host, id] = [harness(single(0, { ...slow, idempotent }), { nodes }), `${idempotent}`];
    await assert.rejects(store.run(host, null, { id, beforeNode: () => ({ suspend: true }) }));
    await assert.rejects(store.resume(host, id, { approvals: { pay: true } }), /No reply/);
    assert.equal(host.ran.length, attempts);
  }
});
