import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { isOnSqlite, openRuns } from "../support/stores.mjs";
import { counting, journalOf, refused, temporaryStore } from "./support.mjs";

const echo = agent({ nodes: [node("a", [], ref("input"))] });

test("a run is kept with its definition, input, metadata and result", async (t) => {
  const { store, path } = temporaryStore(t);
  const before = Date.now();
  const metadata = { file: "agent.json" };
  assert.deepEqual(await store.run(harness(counting), 3, { id: "one", metadata }), [1, 2, 3]);
  await store.close();
  if (isOnSqlite) assert.deepEqual(readdirSync(dirname(path)), ["runs.sqlite"]);

  const reopened = openRuns(path);
  const { createdAt, updatedAt, ...run } = await reopened.get("one");
  await reopened.close();
  assert.ok(before <= createdAt && createdAt <= updatedAt && updatedAt <= Date.now());
  assert.deepEqual(run, {
    id: "one",
    agentId: "test",
    status: "completed",
    iteration: 3,
    callCount: 3,
    usage: {},
    metadata,
    definition: counting,
    input: 3,
    result: [1, 2, 3],
    suspended: [],
    uncertain: [],
  });
});

test("the journal has each attempt with its input, outcome and times", async (t) => {
  const { store } = temporaryStore(t);
  let attempts = 0;
  const flaky = (input) => {
    input.changed = true;
    if (++attempts === 1) throw Object.assign(new RangeError("Too soon"), { code: "EARLY" });
    return "done";
  };
  const definition = agent({
    nodes: [node("try", [], { n: 1 }, { type: "T.FLAKY", retry: { maxAttempts: 2, delayMs: 0 } })],
  });
  await store.run(harness(definition, { nodes: { "T.FLAKY": flaky } }), null, { id: "r" });

  const calls = await store.calls("r");
  const times = calls.flatMap(({ startedAt, endedAt }) => [startedAt, endedAt]);
  assert.ok(times.every((time, at) => time >= (times[at - 1] ?? 1)));
  const place = { iteration: 0, graphId: "main", nodeId: "try", node: "T.FLAKY", input: { n: 1 } };
  const error = { name: "RangeError", message: "Too soon", code: "EARLY" };
  assert.deepEqual(
    calls.map(({ startedAt, endedAt, ...call }) => call),
    [
      { ...place, attempt: 1, status: "failed", error },
      { ...place, attempt: 2, status: "finished", output: "done" },
    ],
  );
});

test("elements and skipped Nodes have entries of their own", async (t) => {
  const { store } = temporaryStore(t);
  const definition = agent({
    nodes: [
      node("each", [], ref("item"), { forEach: { items: ref("input") } }),
      node("never", ["each"]),
    ],
    conditions: [{ from: "each", to: "never", when: false }],
  });
  await store.run(harness(definition), ["x", "y"], { id: "r" });
  const expected = ["each[0] finished", "each[1] finished", "never skipped"];
  assert.deepEqual(await journalOf(store, "r"), expected);
  assert.equal((await store.get("r")).callCount, 2);
});

test("the usage of INFER Nodes is kept by call and summed by run", async (t) => {
  const { store } = temporaryStore(t);
  const type = "INFER.SAMPLE";
  const usage = { inputTokens: 7, outputTokens: 2 };
  const definition = agent({
    nodes: [
      node("good", [], { output: { usage } }, { type }),
      node("bad", [], { error: { usage: { inputTokens: 1 } } }, { type }),
      node("other", [], { output: { usage } }),
    ],
  });
  await store.run(harness(definition, { nodes: { [type]: (it) => it } }), null, { id: "r" });
  assert.deepEqual(
    (await store.calls("r")).map((call) => call.usage),
    [{ ...usage, totalTokens: 9 }, { inputTokens: 1, totalTokens: 1 }, undefined],
  );
  const [summary] = await store.list();
  assert.deepEqual(summary.usage, { inputTokens: 8, outputTokens: 2, totalTokens: 10 });
});

test("values come back as they were, however odd or long", async (t) => {
  const { store } = temporaryStore(t);
  const odd = `\u0000\u0001"\\ [{ \ud83d 😀 \u{10FFFF} \u{10F800}`;
  let deep = odd.repeat(300);
  for (let depth = 0; depth < 990; depth++) deep = [deep];
  const input = { z: odd, [odd.repeat(40)]: [1e21, 0.1, null], a: deep };
  await store.run(harness(echo), input, { id: `'; DROP TABLE runs; 😀` });
  const [{ id }] = await store.list();
  const [run, [call]] = [await store.get(id), await store.calls(id)];
  for (const value of [run.input, run.result.a, call.input, call.output]) {
    assert.equal(JSON.stringify(value), JSON.stringify(input));
  }
});

test("a failed run rejects with the handler's own error, whatever that is", async (t) => {
  const { store } = temporaryStore(t);
  const cases = [
    [new TypeError("No"), { name: "TypeError", message: "No" }],
    ["text", { name: "Error", message: "text" }],
    [undefined, { name: "Error", message: "undefined" }],
  ];
  for (const [thrown, recorded] of cases) {
    const failing = harness(echo, { nodes: { "T.ECHO": () => Promise.reject(thrown) } });
    await assert.rejects(store.run(failing, 1), (error) => error === thrown);
    const [{ status, error }] = await store.list({ limit: 1 });
    assert.deepEqual([status, error], ["failed", recorded]);
  }
});

test("an output that is not JSON fails the run, and is not taken for confirmed", async (t) => {
  const { store } = temporaryStore(t);
  const dating = harness(echo, { nodes: { "T.ECHO": () => new Date() } });
  await assert.rejects(store.run(dating, 1, { id: "r" }), /class instances/);
  assert.deepEqual((await store.get("r")).uncertain, [{ id: "a", node: "T.ECHO", input: 1 }]);
});

test("a stream tells of the run, and leaving it interrupts the run", async (t) => {
  const { store } = temporaryStore(t);
  const talk = async (input, { onDelta }) => {
    await onDelta({ type: "text_delta", delta: "hi" });
    return input;
  };
  const talking = harness(echo, { nodes: { "T.ECHO": talk } });
  const { id, status } = await store.create(talking, 1);
  assert.equal(status, "pending");
  const types = [];
  for await (const { type } of store.stream(talking, id)) types.push(type);
  const expected = "graph.started node.started text_delta node.finished graph.finished result";
  assert.equal(types.join(" "), expected);

  const wait = (_, { signal }) => new Promise((done) => signal.addEventListener("abort", done));
  const waiting = harness(echo, { nodes: { "T.ECHO": wait } });
  await store.create(waiting, 1, { id: "left" });
  for await (const { type } of store.stream(waiting, "left")) if (type === "node.started") break;
  assert.equal((await store.get("left")).status, "interrupted");
});

test("many runs share one store, and closing waits for them", async (t) => {
  const { store, path } = temporaryStore(t);
  const counter = harness(counting);
  const runs = Array.from({ length: 20 }, (_, n) => store.run(counter, 1 + (n % 3)));
  await store.close();
  await assert.rejects(store.list(), /closed/);
  const reopened = openRuns(path);
  assert.equal((await reopened.list({ status: "completed" })).length, 20);
  await reopened.close();
  assert.deepEqual((await Promise.all(runs))[2], [1, 2, 3]);
});

test("prune deletes the runs that meet every condition, but none that is running", async (t) => {
  const { store } = temporaryStore(t);
  const echoing = harness(echo);
  for (const id of ["a", "b", "c", "d"]) await store.run(echoing, 1, { id });
  await store.create(echoing, 1, { id: "pending" });

  assert.deepEqual(await store.prune({ before: 1 }), []);
  assert.deepEqual(await store.prune({ ids: ["a", "pending"], status: "completed" }), ["a"]);
  assert.deepEqual(await store.prune({ status: "completed", keep: 2 }), ["b"]);
  const pruning = harness(echo, { nodes: { "T.ECHO": () => store.prune({ keep: 0 }) } });
  assert.deepEqual(await store.run(pruning, 1), { a: ["d", "c"] });
  await assert.rejects(store.get("a"), refused("RUN_NOT_FOUND", "There is no run a"));
});

test("bad arguments are refused by name, and store nothing", async (t) => {
  const { store } = temporaryStore(t);
  const echoing = harness(echo);
  await store.create(echoing, 1, { id: "taken" });
  const cases = [
    [() => store.run(echoing, undefined), /input must be JSON/],
    [() => store.run(echoing, new Map()), /input must be JSON/],
    [() => store.run(echoing, 1, { metadata: () => {} }), /metadata must be JSON/],
    [() => store.run(echoing, 1, { id: " " }), /id must be text/],
    [() => store.get(7), /id must be text/],
    [() => store.create(echoing, 1, { id: "a\ud800" }), /lone surrogate/],
    [() => store.get("a\ud801"), /lone surrogate/],
    [() => store.prune({ ids: ["a\ud800"] }), /lone surrogate/],
    [() => store.list({ prefix: "\ud83d" }), /lone surrogate/],
    [() => store.list({ status: "done" }), /status must be one of pending, /],
    [() => store.list({ limit: -1 }), /limit must be a whole number/],
    [() => store.prune({}), /prune needs one of/],
    [() => store.prune({ status: "pending", befor: 0 }), /befor: did you mean "before"/],
    [() => store.prune({ status: "pending", user: "ada" }), /Unknown option user/],
    [() => store.list({ usr: "ada" }), /usr: did you mean "user"/],
    [() => store.list("ada"), /options must be an object/],
    [() => store.fork("taken", { state: {} }), /Unknown option state/],
    [() => store.prune({ ids: "taken" }), /ids must be an array/],
    [() => store.prune({ before: new Date() }), /before must be a time/],
    [() => store.resume(echoing, "taken", { resolutions: 1 }), /must be an object/],
  ];
  for (const [act, message] of cases) await assert.rejects(act, refused("INVALID_INPUT", message));
  await assert.rejects(store.run(echoing, 1, { id: "taken" }), refused("RUN_EXISTS"));
  await assert.rejects(store.run(echo, 1), /Expected an Agent/);
  assert.throws(() => openRunStore(":memory:"), refused("INVALID_INPUT"));
  assert.deepEqual(
    (await store.list()).map(({ id, status }) => [id, status]),
    [["taken", "pending"]],
  );
});

test("the runs of a large commit go on a few at a time", async (t) => {
  const { store } = temporaryStore(t);
  const host = harness(echo);
  const ids = Array.from({ length: 300 }, (_, n) => `run-${n}`);
  let [inThisTurn, most] = [0, 0];
  const count = () => {
    if (inThisTurn === 0) process.nextTick(() => (inThisTurn = 0));
    most = Math.max(most, ++inThisTurn);
  };
  await Promise.all(ids.map((id) => store.run(host, id, { id }).then(count)));
  assert.ok(most <= 32, `${most} runs went on in one turn`);
});
