// Runs that wait: at a pause, or for an approval.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createTemporalClient } from "@codesoul-co/ditto-temporal";
import { Client, ServiceError } from "@temporalio/client";
import { node, rounds } from "./support/agents.mjs";
import { options, useServer } from "./support/queue.mjs";

const openQueue = useServer();
const ECHO = async (input) => input;
const echoing = rounds(node("echo"));
const pausing = { onBoundary: () => ({ pause: true, update: { note: "hook", stop: false } }) };

test("a pause outlives its worker, and the answer steers the transition", options, async (t) => {
  const { client, serve, start } = openQueue(t);
  const first = await serve(echoing, { ECHO }, pausing);
  const run = await start(5);
  const { turn, ...status } = await run.wait();
  assert.deepEqual(status, {
    phase: "paused",
    iteration: 1,
    step: "step",
    state: { round: 1, stop: false, results: [{ echo: 0 }], note: "hook" },
    result: { echo: 0 },
  });
  const { raw } = await client.workflow.getHandle(run.id).describe();
  assert.deepEqual(raw.pendingActivities, []);
  await first.stop();

  await serve(echoing, { ECHO }, pausing);
  await run.answer(turn);
  await run.answer((await run.wait()).turn, { update: { stop: true } });
  const results = [{ echo: 0 }, { echo: 1 }];
  assert.deepEqual(await run.result(), { round: 2, stop: true, results, note: "hook" });
});

test("an answer counts once, and only for its own wait", options, async (t) => {
  const { serve, start } = openQueue(t);
  await serve(echoing, { ECHO }, pausing);
  const run = await start(5);
  const { turn } = await run.wait();
  const outcomes = await Promise.allSettled([run.answer(turn), run.answer(turn)]);
  assert.deepEqual(outcomes.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
  assert.equal((await run.wait()).iteration, 2);
  await assert.rejects(run.answer(turn), /does not wait for an answer at turn/);
  await run.cancel();
  await assert.rejects(run.result(), { name: "CancelledFailure" });
});

test("an answer is sent again after an outage, and counts once", options, async (t) => {
  const { client, taskQueue, serve, start } = openQueue(t);
  await serve(echoing, { ECHO }, pausing);
  const run = await start(5);
  const { turn } = await run.wait();
  const cause = Object.assign(new Error(), { code: 9, details: "Not ready", metadata: {} });
  let attempts = 0;
  async function startUpdate(input, next) {
    const outcome = await next(input);
    if (++attempts === 1) throw new ServiceError("Workflow Update failed", { cause });
    return outcome;
  }
  const interceptors = { workflow: [{ startUpdate }] };
  const losing = new Client({ connection: client.connection, interceptors });
  await createTemporalClient(losing, { taskQueue }).get(run.id).answer(turn);
  assert.ok(attempts >= 2);
  assert.equal((await run.wait()).iteration, 2);
  await run.cancel();
  await assert.rejects(run.result(), { name: "CancelledFailure" });
});

test("an answer that does not fit is refused, and the run waits as before", options, async (t) => {
  const { serve, start } = openQueue(t);
  await serve(echoing, { ECHO }, pausing);
  const run = await start(1);
  const before = await run.wait();
  for (const [answer, message] of [
    [{ approvals: {} }, /is paused, so the answer must be \{ update/],
    [{ update: "stop" }, /must be \{ update/],
    [null, /must be \{ update/],
    [{ update: { stop: "yes" } }, /transitions\/0\/when.*boolean/],
    [{ update: { at: new Date() } }, /class instances/],
  ]) {
    await assert.rejects(run.answer(before.turn, answer), message);
  }
  assert.deepEqual(await run.status(), before);
  await run.answer(before.turn);
  assert.equal((await run.result()).round, 1);
});

test("each call is screened once, and held until it is approved", options, async (t) => {
  const { serve, start } = openQueue(t);
  const [screened, paid] = [[], []];
  function beforeNode({ id, input }) {
    screened.push(`${id} ${input}`);
    return { suspend: id === "pay" };
  }
  const definition = rounds(node("echo"), node("pay", { dependsOn: ["echo"] }));
  await serve(definition, { ECHO, PAY: async (round) => paid.push(round) }, { beforeNode });
  const run = await start(3);

  for (const [round, pay] of [true, { output: "waived" }, true].entries()) {
    const { phase, turn, nodes } = await run.wait();
    assert.deepEqual([phase, nodes], ["suspended", [{ id: "pay", node: "APP.PAY", input: round }]]);
    await assert.rejects(run.answer(turn, { approvals: { pya: true } }), /these calls: pay/);
    await assert.rejects(run.answer(turn, { approvals: { pay: "yes" } }), /must be true, false/);
    await run.answer(turn, { approvals: { pay } });
  }
  const { results } = await run.result();
  assert.deepEqual(
    results.map(({ pay }) => pay),
    [1, "waived", 2],
  );
  assert.deepEqual(paid, [0, 2]);
  assert.deepEqual(screened, ["echo 0", "pay 0", "echo 1", "pay 1", "echo 2", "pay 2"]);
});

test("a call that is denied fails the run", options, async (t) => {
  const { serve, start } = openQueue(t);
  await serve(echoing, { ECHO }, { beforeNode: () => ({ suspend: true }) });
  const run = await start(1);
  await run.answer((await run.wait()).turn, { approvals: { echo: false } });
  await assert.rejects(run.result(), { message: "Node was refused: echo" });
});

test("a hook's update is applied, and its error fails the run", options, async (t) => {
  const { serve, start } = openQueue(t);
  function onBoundary({ state }) {
    if (state.note) throw new Error(`Saw the note ${state.note}`);
    return { update: { note: "first" } };
  }
  await serve(echoing, { ECHO }, { onBoundary });
  await assert.rejects((await start(3)).result(), { message: "Saw the note first" });
});
