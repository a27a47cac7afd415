// A run that goes on under a corrected definition.

import assert from "node:assert/strict";
import { test } from "node:test";
import { AgentSuspendedError } from "@codesoul-co/ditto";
import { agent, harness, node, op, ref } from "../support/agent.mjs";
import { counting, refused, temporaryStore } from "./support.mjs";

const allowed = { allowChangedDefinition: true };
const order = ({ amount = 5, path = "nodes.pay.amount", extra } = {}) =>
  harness(
    agent({
      nodes: [node("pay", [], { amount }, extra), node("mail", ["pay"], ref(path))],
      output: ref("nodes.mail"),
    }),
  );

test("a mistake in a reference is corrected without repeating a call", async (t) => {
  const { store } = temporaryStore(t);
  await assert.rejects(
    store.run(order({ path: "nodes.pay.amuont" }), null, { id: "r" }),
    /missing reference/,
  );
  const [corrected, failed] = [order(), await store.get("r")];
  await assert.rejects(store.resume(corrected, "r"), refused("DEFINITION_CHANGED"));

  const error = await store.resume(order({ amount: 6 }), "r", allowed).catch((error) => error);
  assert.equal(error.code, "DEFINITION_CHANGED");
  assert.deepEqual(error.difference.changes, [{ path: "/amount", recorded: 5, replayed: 6 }]);
  assert.deepEqual(await store.get("r"), failed);

  assert.deepEqual([await store.resume(corrected, "r", allowed), corrected.ran], [5, ["mail"]]);
  assert.deepEqual((await store.get("r")).definition, corrected.compiled.definition);
  assert.equal((await store.replay("r")).matches, true);
});

test("an output that missed a mistaken require is not paid for again", async (t) => {
  const { store } = temporaryStore(t);
  const strict = order({ extra: { require: { path: "amount", equals: "5" } } });
  await assert.rejects(store.run(strict, null, { id: "r" }), /requirement failed/);
  const corrected = order({ extra: { require: { path: "amount", equals: 5 } } });
  assert.deepEqual([await store.resume(corrected, "r", allowed), corrected.ran], [5, ["mail"]]);
});

test("an approval does not cover another input", async (t) => {
  const { store } = temporaryStore(t);
  await assert.rejects(
    store.run(order(), null, { id: "r", beforeNode: () => ({ suspend: true }) }),
  );
  const dearer = order({ amount: 500 });
  await assert.rejects(
    store.resume(dearer, "r", { ...allowed, approvals: { pay: true } }),
    AgentSuspendedError,
  );
  assert.deepEqual((await store.get("r")).suspended, [
    { id: "pay@2", node: "T.ECHO", input: { amount: 500 } },
  ]);
  assert.deepEqual(dearer.ran, []);
});

test("a Loop goes on with the state that the corrected definition gives", async (t) => {
  const { store } = temporaryStore(t);
  const short = { ...counting, loop: { ...counting.loop, maxIterations: 2 } };
  await assert.rejects(store.run(harness(short), 3, { id: "r" }), /limit reached/);
  const longer = structuredClone(counting);
  longer.loop.steps.s.assign.totals = op("concat", [ref("result.sum")], ref("state.totals"));
  const corrected = harness(longer);
  assert.deepEqual(
    [await store.resume(corrected, "r", allowed), corrected.ran],
    [[3, 2, 1], ["sum"]],
  );
  assert.deepEqual((await store.fork("r", { iteration: 1 })).definition, short);
  assert.deepEqual((await store.fork("r", { iteration: 3 })).definition, longer);
});
