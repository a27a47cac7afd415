import assert from "node:assert/strict";
import { test } from "node:test";
import { AgentPausedError, AgentSuspendedError } from "@codesoul-co/ditto";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { counting, journalOf, refused, temporaryStore } from "./support.mjs";

const payment = (extra) =>
  agent({
    nodes: [
      node("quote", [], 5),
      node("pay", ["quote"], { amount: ref("nodes.quote") }, { type: "T.PAY", ...extra }),
      node("log", ["quote"]),
      node("mail", ["pay"], ref("nodes.pay")),
    ],
    output: ref("nodes.mail"),
  });
const bank = (pay, extra) => harness(payment(extra), { nodes: { "T.PAY": pay } });
const down = () => Promise.reject(new Error("No reply"));
const pending = [{ id: "pay", node: "T.PAY", input: { amount: 5 } }];
const holdPayment = { id: "r", beforeNode: ({ node }) => ({ suspend: node === "T.PAY" }) };

test("a failed call waits for a decision, and asking changes nothing", async (t) => {
  const { store } = temporaryStore(t);
  await assert.rejects(store.run(bank(down), null, { id: "r" }), /No reply/);
  const failed = await store.get("r");
  assert.deepEqual(failed.uncertain, pending);

  const working = bank(() => "paid");
  await assert.rejects(store.resume(working, "r"), {
    name: "UncertainGraphCheckpointError",
    message: "Graph checkpoint has uncertain operations: pay",
  });
  const resolutions = { log: { retry: true } };
  const notUncertain = refused("INVALID_INPUT", "The call log is not uncertain");
  await assert.rejects(store.resume(working, "r", { resolutions }), notUncertain);
  assert.deepEqual(await store.get("r"), failed);

  assert.equal(await store.resume(working, "r", { resolutions: { pay: { retry: true } } }), "paid");
  assert.deepEqual(working.ran, ["pay", "mail"]);
  assert.equal((await store.get("r")).error, undefined);
});

test("a resolution's output is kept only if it meets the Node's require", async (t) => {
  const { store } = temporaryStore(t);
  const strict = bank(down, { require: { path: "paid", equals: true } });
  await assert.rejects(store.run(strict, null, { id: "r" }), /No reply/);
  const resolve = (output) => store.resume(strict, "r", { resolutions: { pay: { output } } });
  await assert.rejects(resolve({ payed: true }), { name: "AgentValidationError" });
  assert.deepEqual(await resolve({ paid: true }), { paid: true });
  assert.deepEqual(await journalOf(store, "r"), [
    "quote finished",
    "pay failed",
    "log finished",
    "pay answered",
    "mail finished",
  ]);
  assert.deepEqual((await store.replay("r")).result, { paid: true });
});

test("an idempotent Node runs again unasked", async (t) => {
  const { store } = temporaryStore(t);
  await assert.rejects(store.run(bank(down, { idempotent: true }), null, { id: "r" }));
  assert.deepEqual((await store.get("r")).uncertain, []);
  const working = bank(() => "paid", { idempotent: true });
  assert.equal(await store.resume(working, "r"), "paid");
  assert.deepEqual(working.ran, ["pay", "mail"]);
});

test("a suspended call stays so until it is approved or answered", async (t) => {
  const { store } = temporaryStore(t);
  const working = bank(() => "paid");
  await assert.rejects(store.run(working, null, holdPayment), AgentSuspendedError);
  await assert.rejects(store.resume(working, "r"), AgentSuspendedError);
  const approve = (id, pay) => store.resume(working, id, { approvals: { pay } });
  await assert.rejects(approve("r", false), { code: "NODE_REFUSED" });
  await assert.rejects(approve("r", "yes"), /approval/i);
  const withoutBank = harness(payment());
  await assert.rejects(store.resume(withoutBank, "r"), /no registered Worker exposes T.PAY/);
  const { status, suspended } = await store.get("r");
  assert.deepEqual([status, suspended], ["suspended", pending]);
  assert.equal(await approve("r", true), "paid");

  await assert.rejects(store.run(working, null, { ...holdPayment, id: "denied" }));
  assert.equal(await approve("denied", { output: "no" }), "no");
  const { input, output } = (await store.calls("denied")).find((it) => it.status === "answered");
  assert.deepEqual([input, output], [{ amount: 5 }, "no"]);
  assert.equal((await store.replay("denied")).matches, true);
});

test("a paused run goes on, and a completed one only gives its result", async (t) => {
  const { store } = temporaryStore(t);
  const counter = harness(counting);
  const onBoundary = () => ({ pause: true, update: { step: 2 } });
  await assert.rejects(store.run(counter, 5, { id: "r", onBoundary }), AgentPausedError);
  assert.equal((await store.get("r")).status, "paused");
  assert.deepEqual(await store.resume(counter, "r"), [1, 3, 5]);
  const completed = await store.get("r");
  assert.deepEqual(await store.resume(counter, "r"), [1, 3, 5]);
  assert.deepEqual([counter.ran.length, await store.get("r")], [3, completed]);
});

test("an aborted run is interrupted, with the call that was cut off uncertain", async (t) => {
  const { store } = temporaryStore(t);
  const controller = new AbortController();
  const options = { id: "r", signal: controller.signal, concurrency: 1 };
  const aborting = bank(() => controller.abort());
  await assert.rejects(store.run(aborting, null, options), { name: "AbortError" });
  const { status, uncertain } = await store.get("r");
  assert.deepEqual([status, uncertain], ["interrupted", pending]);
});

test("another definition, or a second caller, cannot advance a run", async (t) => {
  const { store } = temporaryStore(t);
  const meddling = bank(async () => {
    assert.equal((await store.get("r")).status, "running");
    return (await store.resume(meddling, "r").catch((error) => error)).code;
  });
  await store.create(meddling, null, { id: "r" });
  await assert.rejects(store.resume(harness(counting), "r"), refused("DEFINITION_CHANGED"));
  assert.equal(await store.resume(meddling, "r"), "RUN_BUSY");
});

test("options that cannot be read leave the run free", async (t) => {
  const { store } = temporaryStore(t);
  const counter = harness(counting);
  await store.create(counter, 2, { id: "r" });
  const unreadable = {
    get concurrency() {
      throw new Error("Not configured");
    },
  };
  await assert.rejects(store.resume(counter, "r", unreadable), /Not configured/);
  assert.deepEqual(await store.resume(counter, "r", null), [1, 2]);
});
