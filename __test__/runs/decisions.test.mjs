// A decision answers one call, for the run's whole life.

import assert from "node:assert/strict";
import { test } from "node:test";
import { AgentSuspendedError, UncertainGraphCheckpointError } from "@codesoul-co/ditto";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { counting, refused, temporaryStore } from "./support.mjs";

const holdAll = () => ({ suspend: true });
const idsOf = (calls) => calls.map(({ id }) => id);

test("an approval that comes twice does not reach the next call of its leaf", async (t) => {
  const { store } = temporaryStore(t);
  const counter = harness(counting);
  const answer = (approvals) => store.resume(counter, "r", { beforeNode: holdAll, approvals });
  await assert.rejects(
    store.run(counter, 3, { id: "r", beforeNode: holdAll }),
    AgentSuspendedError,
  );
  const next = await answer({ sum: true }).catch((error) => error);
  assert.deepEqual(next.nodes, [{ id: "sum@2", node: "T.ECHO", input: 2 }]);

  const before = await store.get("r");
  assert.deepEqual([before.suspended, before.decided], [next.nodes, ["sum"]]);
  for (const late of [true, false, { output: 9 }])
    await assert.rejects(answer({ sum: late }), refused("ALREADY_DECIDED"));
  await assert.rejects(answer({ "sum@3": true }), AgentSuspendedError);
  assert.deepEqual([await store.get("r"), counter.ran.length], [before, 1]);

  assert.deepEqual(await answer({ "sum@2": { output: 7 } }), [1, 7]);
  await assert.rejects(answer({ "sum@2": true }), refused("ALREADY_DECIDED"));
});

test("waiting calls are answered one at a time, while the others go on", async (t) => {
  const { store } = temporaryStore(t);
  const each = { forEach: { items: [0, 1, 2, 3], concurrency: 1 } };
  const nodes = [
    node("pay", [], ref("item"), each),
    node("free"),
    node("after", ["free"]),
    node("end", ["pay"]),
  ];
  const bank = harness(agent({ nodes, output: ref("nodes.pay") }));
  const asked = [];
  const beforeNode = ({ id }) => ({ suspend: asked.push(id) && /[02]/.test(id) });
  const answer = (approvals) => store.resume(bank, "r", { beforeNode, approvals });
  await assert.rejects(store.run(bank, null, { id: "r", beforeNode }), AgentSuspendedError);
  assert.deepEqual(bank.ran.toSorted(), ["after", "free", "pay[1]", "pay[3]"]);

  await assert.rejects(answer({ "pay[2]": true, "pay[0]": false }), { code: "NODE_REFUSED" });
  assert.deepEqual(idsOf((await store.get("r")).suspended), ["pay[0]", "pay[2]"]);
  await assert.rejects(answer({ "pay[2]": true }), { message: "Agent suspended before: pay[0]" });
  // A host may send all of its answers so far, but may not change one.
  await assert.rejects(
    answer({ "pay[2]": { output: 5 }, "pay[0]": true }),
    refused("ALREADY_DECIDED"),
  );
  assert.deepEqual(await answer({ "pay[2]": true, "pay[0]": { output: "no" } }), ["no", 1, 2, 3]);
  assert.deepEqual([bank.ran.slice(4), new Set(asked).size], [["pay[2]", "end"], asked.length]);
});

test("a retry answers one attempt, and an approval outlasts it", async (t) => {
  const { store } = temporaryStore(t);
  let failures = 2;
  const pay = () => (failures-- > 0 ? Promise.reject(new Error("No reply")) : "paid");
  const bank = harness(agent({ nodes: [node("pay")], output: ref("nodes.pay") }), {
    nodes: { "T.ECHO": pay },
  });
  const resume = (options) => store.resume(bank, "r", { beforeNode: holdAll, ...options });
  const retry = (id) => resume({ resolutions: { [id]: { retry: true } } });
  await assert.rejects(store.run(bank, null, { id: "r", beforeNode: holdAll }));
  await assert.rejects(resume({ approvals: { pay: true } }), /No reply/);
  assert.deepEqual(idsOf((await store.get("r")).uncertain), ["pay@2"]);
  await assert.rejects(retry("pay@2"), /No reply/);
  await assert.rejects(retry("pay@2"), refused("ALREADY_DECIDED"));
  await assert.rejects(resume(), UncertainGraphCheckpointError);
  assert.deepEqual([await retry("pay@3"), bank.ran.length], ["paid", 3]);
});

test("a Graph that waits is reported as suspended", async (t) => {
  const { store } = temporaryStore(t);
  const [counter, types] = [harness(counting), []];
  await store.create(counter, 1, { id: "r" });
  await assert.rejects(async () => {
    for await (const { type } of store.stream(counter, "r", { beforeNode: holdAll }))
      types.push(type);
  }, AgentSuspendedError);
  assert.deepEqual(types, ["graph.started", "node.suspended", "graph.suspended"]);
});

test("a waiting call counts as recorded in a replay, and its run is pruned only if named", async (t) => {
  const { store } = temporaryStore(t);
  await assert.rejects(store.run(harness(counting), 1, { id: "r", beforeNode: holdAll }));
  const { difference } = await store.replay("r", { definition: agent({ nodes: [node("other")] }) });
  assert.deepEqual([(await store.replay("r")).matches, difference.kind], [true, "added"]);
  assert.deepEqual(await store.prune({ keep: 0, before: Date.now() + 1000 }), []);
  assert.deepEqual(await store.prune({ status: "suspended" }), ["r"]);
});

test("a stored run refuses an onApproval, which it would never call", async (t) => {
  const { store } = temporaryStore(t);
  const counter = harness(counting);
  const options = { id: "r", onApproval: () => true };
  const refusal = { name: "TypeError", message: /takes no onApproval: it waits/ };
  await assert.rejects(store.run(counter, 3, options), refusal);
  await assert.rejects(store.get("r"), refused("RUN_NOT_FOUND"));
  assert.deepEqual(counter.ran, []);

  await assert.rejects(store.run(counter, 3, { id: "r", beforeNode: holdAll }));
  await assert.rejects(store.resume(counter, "r", options), refusal);
  assert.equal((await store.get("r")).status, "suspended");
});
