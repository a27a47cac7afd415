import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { nextTurn, same, thrower } from "../support/runtime.mjs";

function streaming(definition, nodes) {
  const { compiled, runtime, ran } = harness(definition, { nodes });
  return {
    ran,
    runtime,
    stream: (input = null, options) => compiled.stream(runtime, input, options),
  };
}

async function read(stream, events = []) {
  for await (const event of stream) events.push(event);
  return events;
}

test("a stream tells of each Graph, Node and delta, and ends with the result", async () => {
  const main = {
    nodes: [node("a", [], ref("input")), node("off", ["a"])],
    conditions: [{ from: "a", to: "off", when: false }],
  };
  const nodes = {
    "T.ECHO": (input, { invoke }) => invoke("T.MODEL", input),
    "T.MODEL": async (delta, { onDelta }) =>
      (await onDelta({ type: "text_delta", delta })) ?? delta,
  };
  const { stream, ran } = streaming(agent(main), nodes);
  const events = stream("hi");
  await nextTurn();
  assert.deepEqual(ran, []);
  const a = { graphId: "main", nodeId: "a", node: "T.ECHO" };
  assert.deepEqual(await read(events), [
    { type: "graph.started", graphId: "main", iteration: 0 },
    { type: "node.started", ...a, attempt: 1, input: "hi" },
    { type: "text_delta", ...a, delta: "hi" },
    { type: "node.finished", ...a, output: "hi" },
    { type: "node.skipped", ...a, nodeId: "off" },
    { type: "graph.finished", graphId: "main", iteration: 0 },
    { type: "result", value: { a: "hi", off: null } },
  ]);
});

test("a failed run throws its own error, after telling which Node failed", async () => {
  const events = [];
  const { stream } = streaming(
    agent({ nodes: [node("a", [], 1, { retry: { maxAttempts: 2, delayMs: 0 } })] }),
    { "T.ECHO": thrower("mine") },
  );
  await assert.rejects(read(stream(), events), same("mine"));
  assert.deepEqual(
    events.map((it) => it.attempt ?? it.error ?? it.type),
    ["graph.started", 1, "mine", 2, "mine", "graph.failed"],
  );
  await assert.rejects(read(stream(null, { signal: AbortSignal.abort("early") })), same("early"));
  await assert.rejects(read(stream(null, { checkpoint: {} })), { name: "AgentValidationError" });
});

test("a slow reader holds back both Nodes and deltas, and loses none", async () => {
  let deltas = 0;
  const talk = async (_, { onDelta }) => {
    while (deltas < 1000) await onDelta({ type: "text_delta", delta: `${deltas++}` });
    return null;
  };
  const chain = Array.from({ length: 1000 }, (_, n) => node(`n${n}`, n ? [`n${n - 1}`] : []));
  const { stream, ran } = streaming(agent({ nodes: chain }), { "T.ECHO": talk });
  const events = stream();
  const take = async (count) => {
    for (let left = count; left > 0; left--) await events.next();
    await nextTurn();
  };
  await take(1);
  assert.ok(deltas > 0 && deltas < 200, `${deltas} deltas`);
  await take(1100);
  assert.ok(ran.length > 50 && ran.length < 200, `${ran.length} Nodes`);
  assert.equal((await read(events)).length, 3003 - 1101);
});

test("leaving the loop cancels the run, and waits for it to end", async () => {
  const log = [];
  const talk = async (_, { onDelta, signal }) => {
    while (!signal.aborted) await onDelta({ type: "text_delta", delta: "more" });
    await nextTurn();
    log.push(signal.reason.name);
  };
  const { stream, ran, runtime } = streaming(agent({ nodes: [node("a"), node("never", ["a"])] }), {
    "T.ECHO": talk,
  });
  for await (const event of stream()) if (event.type === "text_delta") break;
  assert.deepEqual([log, ran, runtime.workers()[0].active], [["AbortError"], ["a"], 0]);

  const controller = new AbortController();
  const unread = stream(null, controller);
  await unread.next();
  await nextTurn();
  controller.abort("stop");
  await runtime.close();
  await assert.rejects(read(unread), same("stop"));
});

test("closing a stream cancels the run even while a read is pending", async () => {
  const silent = (_, { signal }) =>
    new Promise((resolve) => signal.addEventListener("abort", resolve));
  const { stream } = streaming(agent({ nodes: [node("a")] }), { "T.ECHO": silent });
  const done = { done: true, value: undefined };
  const events = stream();
  await events.next();
  await events.next();
  const pending = events.next();
  await nextTurn();
  assert.deepEqual([await events.return(), await pending], [done, done]);

  const interrupted = stream();
  await interrupted.next();
  await assert.rejects(interrupted.throw("mine"), same("mine"));
});
