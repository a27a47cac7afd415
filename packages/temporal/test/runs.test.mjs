// Starting, awaiting and cancelling runs.

import assert from "node:assert/strict";
import { once as event, getEventListeners } from "node:events";
import { test } from "node:test";
import { compileAgent } from "@codesoul-co/ditto";
import { createAgentActivities, createTemporalClient } from "@codesoul-co/ditto-temporal";
import { Client, ServiceError } from "@temporalio/client";
import { node, once, ref, rounds } from "./support/agents.mjs";
import { options, signal, useServer } from "./support/queue.mjs";

const openQueue = useServer([
  "--dynamic-config-value",
  "limit.historyCount.suggestContinueAsNew=80",
]);
const ECHO = async (input) => input;

async function activitiesOf(client, { id }) {
  const { events } = await client.workflow.getHandle(id).fetchHistory();
  return events.filter((it) => it.activityTaskScheduledEventAttributes).length;
}

test("a run gives what it gives in one process, with the same calls", options, async (t) => {
  const { serve, start } = openQueue(t);
  const definition = rounds(
    node("first", { type: "APP.NOTE" }),
    node("each", {
      type: "APP.NOTE",
      forEach: { items: ["a", "b", "c"], concurrency: 2 },
      input: [ref("input"), ref("item")],
    }),
    node("never", { type: "APP.NOTE", dependsOn: ["first"] }),
    node("last", { type: "APP.NOTE", dependsOn: ["each"], input: ref("nodes.each") }),
  );
  definition.graphs.main.conditions = [{ from: "first", to: "never", when: false }];
  const calls = [];
  async function NOTE(input, { execution }) {
    calls.push(JSON.stringify([execution, input]));
    return input;
  }
  const { agent } = await serve(definition, { NOTE });
  const run = await start(2);
  const result = await run.result();
  const madeOnTemporal = calls.splice(0).sort();

  assert.deepEqual(result, await agent.run(2, { executionId: run.id }));
  assert.deepEqual(madeOnTemporal, calls.sort());
  assert.equal(calls.length, 10);
  assert.deepEqual(await run.status(), { phase: "completed" });
});

test("a wave costs one activity, and a skipped one none", options, async (t) => {
  const { client, serve, start } = openQueue(t);
  const chain = ["a", "b", "c"].map((id, index, ids) =>
    node(id, { type: "APP.ECHO", dependsOn: ids.slice(0, index) }),
  );
  const definition = rounds(...chain);
  definition.graphs.main.conditions = [{ from: "b", to: "c", when: false }];
  await serve(definition, { ECHO });
  const run = await start(2);
  await run.result();
  assert.equal(await activitiesOf(client, run), 1 + 2 * 2);
});

test("a Loop that calls nothing still ends its activities", options, async (t) => {
  const { client, serve, start } = openQueue(t);
  const definition = rounds(node("echo"));
  definition.graphs.main.conditions = [{ from: "@input", to: "echo", when: false }];
  await serve(definition, { ECHO });
  const run = await start(5);
  assert.equal((await run.result()).round, 5);
  assert.equal(await activitiesOf(client, run), 3);
});

test("starting twice is starting once, before and after the end", options, async (t) => {
  const { runs, serve } = openQueue(t);
  let calls = 0;
  const twins = await Promise.all([runs.start("twice", { a: 1 }), runs.start("twice", { a: 1 })]);
  await serve(once(node("count")), { COUNT: async () => ++calls });
  for (const run of twins) assert.deepEqual(await run.result(), { count: 1 });
  assert.deepEqual(await (await runs.start("twice", { a: 1 })).result(), { count: 1 });
  assert.deepEqual(await runs.get("twice").result(), { count: 1 });
  await assert.rejects(runs.start("twice", { a: 2 }), /twice exists with another input/);
  await assert.rejects(openQueue(t).runs.start("twice", { a: 1 }), /or task queue/);
});

test("a long Loop continues as new", options, async (t) => {
  const { client, runs, serve } = openQueue(t);
  const seen = [];
  await serve(rounds(node("note")), { NOTE: async (round) => seen.push(round) });
  const run = await runs.start("long", 30);
  assert.equal((await run.result()).round, 30);
  assert.deepEqual(seen, [...Array(30).keys()]);
  const { events } = await client.workflow.getHandle("long").fetchHistory();
  assert.ok(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId);
  assert.equal((await (await runs.start("long", 30)).result()).round, 30);
});

test("a Node that throws fails the run, and is not called again", options, async (t) => {
  const { serve, start } = openQueue(t);
  let calls = 0;
  async function PAY() {
    calls++;
    throw Object.assign(new RangeError("No funds"), { code: "DECLINED" });
  }
  await serve(once(node("pay", { idempotent: true })), { PAY });
  const run = await start(null);
  await assert.rejects(run.result(), {
    name: "ApplicationFailure",
    type: "RangeError",
    message: "No funds",
    details: [{ code: "DECLINED", graphId: "main", nodeId: "pay", node: "APP.PAY" }],
  });
  assert.deepEqual([await run.wait(), calls], [{ phase: "failed" }, 1]);
});

test("an input that the definition cannot read fails the run", options, async (t) => {
  const { serve, start } = openQueue(t);
  const definition = rounds(node("echo"));
  definition.loop.state.round = ref("input.round");
  await serve(definition, { ECHO });
  await assert.rejects((await start({})).result(), /missing reference input.round/);
});

test("cancelling aborts the running Node, and nothing follows it", options, async (t) => {
  const { serve, start } = openQueue(t);
  const [started, calls] = [signal(), []];
  await serve(once(node("slow"), node("next", { dependsOn: ["slow"] })), {
    async SLOW(_, context) {
      started.resolve();
      await event(context.signal, "abort");
      return calls.push("aborted");
    },
    NEXT: async () => calls.push("next"),
  });
  const run = await start(null);
  await started;
  assert.deepEqual(await run.status(), { phase: "running", iteration: 0, step: "main" });
  await run.cancel();
  await assert.rejects(run.result(), { name: "CancelledFailure" });
  assert.deepEqual([await run.status(), calls], [{ phase: "cancelled" }, ["aborted"]]);
});

test(
  "a run whose last Node ends in spite of a cancellation keeps its result",
  options,
  async (t) => {
    const { serve, start } = openQueue(t);
    const [started, cancelled] = [signal(), signal()];
    await serve(once(node("pay")), {
      async PAY() {
        started.resolve();
        await cancelled;
        return "paid";
      },
    });
    const run = await start(null);
    await started;
    await run.cancel();
    cancelled.resolve();
    assert.deepEqual(await run.result(), { pay: "paid" });
  },
);

test("waiting outlasts a time without workers, unless it is aborted", options, async (t) => {
  const { client, taskQueue, serve, start } = openQueue(t);
  const { id } = await start("hello");
  const { connection } = client;
  const [asked, unanswered] = [signal(), signal()];
  const through = (query) => {
    const watched = new Client({ connection, interceptors: { workflow: [{ query }] } });
    return createTemporalClient(watched, { taskQueue }).get(id);
  };

  const stop = new AbortController();
  const aborted = through(() => asked.resolve() ?? new Promise(() => {})).wait(stop);
  await asked;
  stop.abort();
  await assert.rejects(aborted, { name: "AbortError" });
  assert.deepEqual(getEventListeners(stop.signal, "abort"), []);

  // The server takes far longer to give up on a query.
  const impatient = (input, next) =>
    connection.withDeadline(Date.now() + 500, () => next(input)).finally(unanswered.resolve);
  const waiting = through(impatient)
    .wait()
    .catch((error) => error);
  await unanswered;
  await serve(once(node("echo")), { ECHO });
  assert.deepEqual(await waiting, { phase: "completed" });
});

test("waiting goes on after the server has reset a query's stream", options, async (t) => {
  const { client, taskQueue, serve, start } = openQueue(t);
  const { id } = await start("hello");
  const { connection } = client;
  const wasReset = signal();
  const cause = Object.assign(new Error(), { code: 1, details: "Call cancelled", metadata: {} });
  async function query() {
    wasReset.resolve();
    throw new ServiceError("Failed to query Workflow", { cause });
  }
  const watched = new Client({ connection, interceptors: { workflow: [{ query }] } });
  const run = createTemporalClient(watched, { taskQueue }).get(id);
  const waiting = run.wait().catch((error) => error);
  await wasReset;
  await serve(once(node("echo")), { ECHO });
  assert.deepEqual(await waiting, { phase: "completed" });
});

test("bad arguments are refused with their cause", options, async (t) => {
  const { client, runs } = openQueue(t);
  await assert.rejects(runs.start(" ", null), /A run needs an id/);
  await assert.rejects(runs.start("dated", new Date()), /class instances/);
  await assert.rejects(runs.get("dated").wait(), { name: "WorkflowNotFoundError" });
  assert.throws(() => createTemporalClient(client, { heartbeatTimeoutMs: 5 }), /at least 1000/);
  const agent = { compiled: compileAgent(once(node("echo"))) };
  assert.throws(() => createAgentActivities(agent, {}), /needs a `version`/);
});
