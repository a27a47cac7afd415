import assert from "node:assert/strict";
import { test } from "node:test";
import { createDitto, graph, TransportError } from "@codesoul-co/ditto";
import { config, deferred, echo, runtimeWith, same, thrower, worker } from "../support/runtime.mjs";

const address = (workerId, hostId = "far") => ({
  workerId,
  workerType: "TEST",
  hostId,
  processId: "p",
});
const reply = (envelope, value) => ({
  invocationId: envelope.id,
  payload: { kind: "inline", value },
});
const lost = (envelope, status = "not_sent", code = "CHANNEL_CLOSED") => {
  throw new TransportError(code, status, envelope, `lost ${envelope.target.workerId}`);
};

/** A Runtime whose remote Workers `ids` are all served by `invoke`. */
function caller(ids, invoke, options) {
  const events = [];
  const transport = { id: "t", invoke: async (...values) => invoke(...values) };
  const runtime = createDitto({
    config,
    transports: [transport],
    onExecutionEvent: (it) => events.push(it),
    ...options,
  });
  for (const id of ids)
    runtime.registerRemote({ address: address(id), capabilities: ["T.ECHO"], transportId: "t" });
  return { runtime, events, transport };
}

test("remote registrations are checked", () => {
  const { runtime } = caller(["a"], assert.fail, { processId: "p" });
  const remote = { address: address("b"), capabilities: ["T.ECHO"], transportId: "t" };
  const cases = [
    [{ address: address("a") }, "Duplicate or empty Worker ID: a"],
    [{ transportId: "x" }, "Transport is not installed: x"],
    [{ address: address("b", "local") }, "Use register for Workers in the current process"],
    [{ concurrency: 0 }, "Worker concurrency must be a positive integer"],
    [{ capabilities: [] }, "Invalid capabilities for Worker b"],
  ];
  for (const [change, message] of cases)
    assert.throws(() => runtime.registerRemote({ ...remote, ...change }), { message });
  assert.throws(() => createDitto({ config, transports: [{ id: "" }] }), {
    message: "Duplicate or empty Transport ID: ",
  });
  assert.throws(() => createDitto({ config, recoveryPolicy: { maxAttempts: 0 } }), {
    message: "recoveryPolicy.maxAttempts must be a positive integer",
  });
});

test("calls prefer this process, then this host, and follow the transport's availability", async () => {
  const { runtime, transport } = caller(["far"], (it) => reply(it, it.target.workerId));
  runtime.registerRemote({
    address: address("near", "local"),
    capabilities: ["T.ECHO"],
    transportId: "t",
    concurrency: 1,
  });
  runtime.register(worker(echo, { concurrency: 1 }));
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => runtime.invoke("T.ECHO", "here"))), [
    "here",
    "near",
    "far",
  ]);
  transport.available = false;
  assert.deepEqual(
    runtime.workers().map((it) => it.available),
    [false, false, true],
  );
  await assert.rejects(runtime.invoke("T.ECHO", 0, { workerId: "far" }), {
    name: "NoWorkerAvailableError",
  });
});

test("receive serves only the exact Worker, within its limit", async () => {
  const release = deferred();
  const server = createDitto({ config, hostId: "far", processId: "p" });
  const seen = async (input, { execution, invocation }) => ({
    input,
    execution,
    invocation,
    at: await release.promise,
  });
  server.register(worker({ "T.ECHO": seen }, { concurrency: 1 }), "a");
  let sent;
  const { runtime } = caller(["a"], (envelope) => {
    sent = envelope;
    return server.receive(envelope);
  });
  const run = runtime.run(
    graph("g").node("n", "T.ECHO", [], () => 1),
    0,
    { runId: "r" },
  );
  await new Promise(setImmediate);
  assert.deepEqual(Object.keys(sent), [
    "id",
    "node",
    "operationId",
    "target",
    "payload",
    "execution",
  ]);
  await assert.rejects(server.receive(sent), { message: "Worker capacity exceeded" });
  await assert.rejects(server.receive({ ...sent, target: address("a", "other") }), {
    message: "Invocation target unavailable or mismatched: a",
  });
  release.resolve(2);
  assert.deepEqual((await run).n, {
    input: 1,
    execution: { graphId: "g", runId: "r", nodeId: "n", executionId: "r" },
    invocation: { operationId: '["r","g","n"]', attemptId: sent.id },
    at: 2,
  });
});

test("failover tries each Worker once, and reports every step", async () => {
  const serve = (it) => (it.target.workerId === "b" ? reply(it, "done") : lost(it));
  const { runtime, events } = caller(["a", "b", "c"], serve, {
    recoveryPolicy: { maxAttempts: 3 },
  });
  assert.equal(await runtime.invoke("T.ECHO", 0), "done");
  const summary = events.map((it) =>
    [it.type, it.attempt, it.workerId, it.code, it.nextWorkerId].filter(Boolean).join(" "),
  );
  assert.deepEqual(summary, [
    "operation.dispatched",
    "attempt.started 1 a",
    "attempt.failed 1 a CHANNEL_CLOSED",
    "recovery.decided 1 a CHANNEL_CLOSED c",
    "attempt.started 2 c",
    "attempt.failed 2 c CHANNEL_CLOSED",
    "recovery.decided 2 c CHANNEL_CLOSED b",
    "attempt.started 3 b",
    "attempt.succeeded 3 b",
    "operation.committed 3 b",
  ]);
  assert.equal(new Set(events.map((it) => it.operationId)).size, 1);
  assert.deepEqual(
    runtime.workers().map((it) => it.active),
    [0, 0, 0],
  );
});

test("what may have had an effect, is pinned, or is not the transport's fault is not retried", async () => {
  const always = { maxAttempts: 9, shouldRetry: async () => true };
  const cases = [
    [(it) => lost(it, "outcome_unknown"), { maxAttempts: 9 }, {}, 1],
    [(it) => lost(it, "outcome_unknown"), always, {}, 2],
    [(it) => lost(it, "not_sent", "REMOTE_ERROR"), always, {}, 1],
    [(it) => lost({ ...it, id: "nested" }), always, {}, 1],
    [(it) => ({ ...reply(it, 1), invocationId: "other" }), always, {}, 1],
    [lost, always, { workerId: "a" }, 1],
    [lost, { maxAttempts: 1 }, {}, 1],
    [lost, undefined, {}, 1],
  ];
  for (const [serve, recoveryPolicy, options, attempts] of cases) {
    const { runtime, events } = caller(["a", "b"], serve, { recoveryPolicy });
    await assert.rejects(runtime.invoke("T.ECHO", 0, options), TransportError);
    assert.equal(events.filter((it) => it.type === "attempt.started").length, attempts);
  }
  const { runtime } = caller(["a", "b"], lost, {
    recoveryPolicy: { maxAttempts: 2, shouldRetry: thrower("veto") },
  });
  await assert.rejects(runtime.invoke("T.ECHO", 0), same("veto"));
});

test("a task is committed only once its output is valid, and an observer cannot harm the run", async () => {
  const events = [];
  const onExecutionEvent = async (event) => {
    events.push(event);
    throw new Error("ignored");
  };
  const usage = { totalTokens: 3 };
  const runtime = runtimeWith(
    { "INFER.REASONING.X": async () => ({ output: { usage } }) },
    { onExecutionEvent },
  );
  const plan = graph().node("n", "INFER.REASONING.X", [], () => 0, thrower("invalid"));
  await assert.rejects(runtime.run(plan, 0), same("invalid"));
  assert.deepEqual(
    events.map((it) => it.type),
    ["operation.dispatched", "attempt.started", "attempt.succeeded"],
  );
  assert.deepEqual(events[2].usage, usage);
  assert.ok(events[2].usage !== usage && events[0].execution !== events[1].execution);
  assert.ok(events.every((it) => Number.isInteger(it.timestamp)));
});

test("a Worker that becomes unavailable is reported", async () => {
  const { runtime, events, transport } = caller([], assert.fail);
  const listeners = new Set();
  transport.onUnavailable = (listener) =>
    listeners.add(listener) && (() => listeners.delete(listener));
  const handle = runtime.registerRemote({
    address: address("a"),
    capabilities: ["T.ECHO"],
    transportId: "t",
  });
  handle.setAvailable(false);
  handle.setAvailable(false);
  for (const listener of listeners) listener();
  await runtime.close();
  assert.deepEqual(
    events.map((it) => `${it.type} ${it.workerId}`),
    ["worker.unavailable a", "worker.unavailable a"],
  );
  assert.equal(listeners.size, 0);
});

test("the transport gets the call's own options", async () => {
  const options = { signal: new AbortController().signal, trace: 1 };
  const { runtime } = caller(["a"], (envelope, given) => reply(envelope, given));
  assert.equal(await runtime.invoke("T.ECHO", 0, options), options);
});

test("a call or a registration that fails half-way leaves nothing behind", async () => {
  const { runtime, transport } = caller([], assert.fail);
  runtime.register({ ...worker(echo), concurrency: Infinity });
  await assert.rejects(
    runtime.run(
      graph().node("n", "T.ECHO", [], () => 0),
      0,
      { runId: 1n },
    ),
    TypeError,
  );
  transport.onUnavailable = thrower("broken");
  assert.throws(
    () =>
      runtime.registerRemote({ address: address("a"), capabilities: ["T.ECHO"], transportId: "t" }),
    same("broken"),
  );
  assert.deepEqual(
    runtime.workers().map((it) => it.active),
    [0],
  );
  await runtime.close();
});
