// One owner a run: leases, takeover, and what becomes of an owner that was only slow.

import assert from "node:assert/strict";
import { test } from "node:test";
import { journalOf, refused } from "../../../__test__/runs/support.mjs";
import { agent, harness, node } from "../../../__test__/support/agent.mjs";
import { behind, gate, place, until } from "./support/database.mjs";

const options = { timeout: 120_000 };
const order = agent({ nodes: [node("pay", [], 1, { type: "T.PAY" }), node("mail", ["pay"], 2)] });
const paying = (pay) => harness(order, { nodes: { "T.PAY": pay } });
const takenOver = refused("RUN_BUSY", /taken over/);
const isRenewal = ({ text }) => text.includes("SKIP LOCKED");
const becomes = (t, store, status) =>
  until(t, async () => (await store.list())[0].status === status);

/** The run `r`, in the middle of `pay` on a store whose renewals never arrive. */
async function slowOwner(t) {
  const { pool, runs } = place(t);
  const network = behind(pool, (send, query) => (isRenewal(query) ? { rows: [] } : send()));
  const [slow, other] = [await runs({ leaseMs: 100 }, network), await runs()];
  const [begun, paid] = [gate(), gate()];
  const stuck = paying(() => begun.open() ?? paid);
  const ended = slow.run(stuck, null, { id: "r" });
  await begun;
  await becomes(t, other, "interrupted");
  return { slow, other, stuck, ended, paid };
}

test(
  "an owner renews its lease throughout a long call, and then gives it up",
  options,
  async (t) => {
    const { runs, sql } = place(t);
    const store = await runs({ leaseMs: 100 });
    const renewedAt = async () => (await sql("SELECT renewed_at::text FROM $s.run_heads"))[0];
    const long = paying(async () => {
      for (let round = 0; round < 3; round++) {
        const { renewed_at } = await renewedAt();
        await until(t, async () => (await renewedAt()).renewed_at !== renewed_at);
      }
      return "paid";
    });
    await store.run(long, null, { id: "r" });
    assert.deepEqual(await sql("SELECT lease FROM $s.run_heads"), [{ lease: null }]);
  },
);

test("a slow owner whose run nobody took goes on", options, async (t) => {
  const { slow, other, ended, paid } = await slowOwner(t);
  assert.equal((await slow.get("r")).status, "running");
  paid.open("receipt");
  await ended;
  assert.deepEqual(await journalOf(other, "r"), ["pay finished", "mail finished"]);
});

test("once another has seen its call as uncertain, that stays so", options, async (t) => {
  const { other, stuck, ended, paid } = await slowOwner(t);
  const run = await other.get("r");
  paid.open("late");
  await assert.rejects(ended, takenOver);
  assert.deepEqual([run.uncertain[0].id, stuck.ran, await other.get("r")], ["pay", ["pay"], run]);
});

test("after a takeover its call is uncertain, and it adds nothing", options, async (t) => {
  const { other, stuck, ended, paid } = await slowOwner(t);
  const heir = paying(assert.fail);
  await assert.rejects(other.resume(heir, "r"), { name: "UncertainGraphCheckpointError" });
  await other.resume(heir, "r", { resolutions: { pay: { output: "from the statement" } } });
  const [run, calls] = [await other.get("r"), await other.calls("r")];

  paid.open("late");
  await assert.rejects(ended, takenOver);
  assert.deepEqual([stuck.ran, heir.ran], [["pay"], ["mail"]]);
  assert.deepEqual([await other.get("r"), await other.calls("r")], [run, calls]);
});

test("its own store cannot resume the run until the old call has ended", options, async (t) => {
  const { slow, other, ended, paid } = await slowOwner(t);
  await assert.rejects(other.resume(paying(assert.fail), "r"), /uncertain/i);
  const resume = () => slow.resume(paying(Number), "r", { resolutions: { pay: { retry: true } } });
  await assert.rejects(resume(), refused("RUN_BUSY"));
  paid.open("late");
  await assert.rejects(ended, takenOver);
  await resume();
  assert.equal((await other.get("r")).status, "completed");
});

test("a slow owner does not bring back a run that was pruned", options, async (t) => {
  const { other, ended, paid } = await slowOwner(t);
  assert.deepEqual(await other.prune({ ids: ["r"] }), ["r"]);
  paid.open("late");
  await assert.rejects(ended, takenOver);
  assert.deepEqual(await other.list(), []);
});

test("an owner that hears late of its entry does not begin the call", options, async (t) => {
  const { pool, runs } = place(t);
  const [written, heard] = [gate(), gate()];
  const network = behind(pool, async (send, query) => {
    const answer = isRenewal(query) ? { rows: [] } : await send();
    if (query.values?.[0].includes?.('"kind":"started"')) await (written.open() ?? heard);
    return answer;
  });
  const [slow, other, late] = [await runs({ leaseMs: 100 }, network), await runs(), paying(Number)];
  const ended = slow.run(late, null, { id: "r" });
  await written;
  await becomes(t, other, "interrupted");
  await other.resume(paying(Number), "r", { resolutions: { pay: { retry: true } } });
  heard.open();
  await assert.rejects(ended, takenOver);
  assert.deepEqual(late.ran, []);
});

test("a lease that began before the server did counts from the server's start", async (t) => {
  const { runs, sql } = place(t);
  const store = await runs();
  await store.create(paying(Number), null, { id: "r" });
  await sql("UPDATE $s.run_heads SET lease = '1 day', renewed_at = now() - interval '2 days'");
  assert.equal((await store.get("r")).status, "running");
});
