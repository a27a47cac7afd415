// Workers that leave, and workers that must not take a run.

import assert from "node:assert/strict";
import { once as event } from "node:events";
import { test } from "node:test";
import { idempotencyKey } from "@codesoul-co/ditto";
import { node, once, ref, rounds } from "./support/agents.mjs";
import { options, problemOf, signal, useServer } from "./support/queue.mjs";

const openQueue = useServer();
const ECHO = async (input) => input;

/** Runs `definition` until its `APP.PAY` is called, aborts that worker, and starts another. */
async function interrupted(t, definition) {
  const { serve, start } = openQueue(t);
  const [reached, keys] = [signal(), []];
  async function hang(_, context) {
    keys.push(idempotencyKey(context));
    reached.resolve();
    await event(context.signal, "abort");
    throw context.signal.reason;
  }
  const first = await serve(definition, { ECHO, PAY: hang }, { shutdownGraceTime: 0 });
  const run = await start("order");
  await reached;
  await first.stop();
  await serve(definition, { ECHO, PAY: async (_, context) => keys.push(idempotencyKey(context)) });
  return { run, keys };
}

test("a worker that shuts down finishes its wave, and another goes on", options, async (t) => {
  const { serve, start } = openQueue(t);
  const definition = rounds(node("name"));
  const [reached, released] = [signal(), signal()];
  async function NAME() {
    reached.resolve();
    await released;
    return "first";
  }
  const first = await serve(definition, { NAME });
  const run = await start(2);
  await reached;
  const stopped = first.stop();
  released.resolve();
  await stopped;
  await serve(definition, { NAME: async () => "second" });
  assert.deepEqual((await run.result()).results, [{ name: "first" }, { name: "second" }]);
});

test("an interrupted call waits for a decision, which is checked", options, async (t) => {
  const pay = node("pay", { require: { path: "status", equals: "paid" } });
  const skipped = node("skipped", { type: "APP.ECHO" });
  const definition = once(pay, skipped);
  definition.graphs.main.conditions = [{ from: "@input", to: "skipped", when: false }];
  const { run, keys } = await interrupted(t, definition);
  const { phase, turn, nodes } = await run.wait();
  assert.equal(phase, "uncertain");
  assert.deepEqual(nodes, [{ id: "pay", node: "APP.PAY", idempotencyKey: keys[0] }]);

  const resolve = (resolutions) => run.answer(turn, { resolutions });
  await assert.rejects(resolve({ pya: { retry: true } }), /not uncertain: pya/);
  await assert.rejects(resolve({ pay: { output: { status: "?" } } }), /require/);
  await resolve({ pay: { output: { status: "paid" } } });
  assert.deepEqual((await run.result()).pay, { status: "paid" });
  assert.equal(keys.length, 1);
});

test("the calls of a wave can be resolved one by one", options, async (t) => {
  const each = node("pay", { forEach: { items: [1, 2] }, input: ref("item") });
  const { run, keys } = await interrupted(t, once(each));
  await run.answer((await run.wait()).turn, { resolutions: { "pay[0]": { output: "found" } } });
  const { turn, nodes } = await run.wait();
  assert.deepEqual(nodes, [{ id: "pay[1]", node: "APP.PAY", idempotencyKey: keys[1] }]);
  await run.answer(turn, { resolutions: { "pay[1]": { retry: true } } });
  assert.deepEqual(await run.result(), { pay: ["found", 3] });
  assert.equal(keys[2], keys[1]);
});

test("an interrupted idempotent call is repeated with the same key", options, async (t) => {
  const { run, keys } = await interrupted(t, once(node("pay", { idempotent: true })));
  assert.deepEqual(await run.result(), { pay: 2 });
  assert.equal(keys[1], keys[0]);
});

for (const [what, definition, version] of [
  ["definition", { ...rounds(node("name")), config: "edited" }, "1"],
  ["version", rounds(node("name")), "2"],
]) {
  test(`a worker with another ${what} leaves a run untouched`, options, async (t) => {
    const { serve, start } = openQueue(t);
    const original = [rounds(node("name")), { NAME: async () => "original" }];
    const [reached, released] = [signal(), signal()];
    const beforeNode = () => reached.resolve() ?? released;
    const first = await serve(...original, { beforeNode });
    const run = await start(1);
    await reached;
    // Its last act is to announce the call.
    const stopped = first.stop();
    released.resolve();
    await stopped;

    await serve(definition, { NAME: async () => "other" }, { version });
    assert.match(await problemOf(run), /began with another definition or version/);
    await serve(...original);
    assert.deepEqual(await run.wait(), { phase: "completed" });
    assert.deepEqual((await run.result()).results, [{ name: "original" }]);
  });
}

test("a worker whose Agent is closed leaves a run untouched", options, async (t) => {
  const { serve, start } = openQueue(t);
  const definition = once(node("echo"));
  const beforeNode = () => void first.agent.close();
  const first = await serve(definition, { ECHO }, { beforeNode });
  const run = await start("hello");
  assert.match(await problemOf(run), /no registered Worker exposes APP.ECHO|Runtime is closed/);
  await serve(definition, { ECHO });
  assert.deepEqual(await run.result(), { echo: "hello" });
});
