// TokenBudget, and providers that are charged to one.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BudgetExceededError, budgetedProvider, TokenBudget } from "@codesoul-co/ditto/runtime";
import { failure, question, reasoningWith, reply, scripted } from "../support/models.mjs";
import { same, thrower } from "../support/runtime.mjs";

const scope = { runId: "r" };
const call = { signal: new AbortController().signal };
const options = { reserveTokens: () => 6, scope };
const charges = ({ records }) => records.map(({ status, charged }) => `${status} ${charged}`);

test("bad limits and reservations are refused, and leave no trace", () => {
  for (const limit of [0, 1.5, "1", 2 ** 53])
    assert.throws(() => new TokenBudget(limit), /positive safe integer/);
  const budget = new TokenBudget(10);
  assert.throws(() => budget.reserve(0, scope), { message: "Invalid reservation" });
  assert.throws(() => budget.reserve(1, { runId: " " }), { message: "Invalid reservation" });
  assert.throws(() => budget.reserve(11, scope), BudgetExceededError);
  assert.throws(() => budget.reserve(11, scope), {
    name: "Error",
    message: "Insufficient unreserved token budget",
  });
  budget.reserve(10, scope)();
  assert.deepEqual(budget.records, [
    { id: 0, scope, reserved: 10, charged: 10, status: "unknown" },
  ]);
});

for (const [usage, expected] of [
  [{ totalTokens: 0, inputTokens: 1, outputTokens: 1 }, "known 0"],
  [{ totalTokens: null, inputTokens: 1, outputTokens: 5 }, "known 6"],
  [{ totalTokens: -1, inputTokens: 1, outputTokens: 1 }, "unknown 6"],
  [{ inputTokens: 1 }, "unknown 6"],
]) {
  test(`${JSON.stringify(usage)} is charged as ${expected}`, () => {
    const budget = new TokenBudget(10);
    const settle = budget.reserve(6, scope);
    assert.deepEqual([budget.spent, budget.remaining], [0, 4]);
    settle(usage);
    assert.throws(settle, { message: "Reservation already settled" });
    assert.deepEqual([charges(budget), budget.spent + budget.remaining], [[expected], 10]);
    assert.deepEqual(budget.records[0].usage, usage);
  });
}

test("an overrun is recorded and closes the budget, while open reservations still settle", () => {
  const budget = new TokenBudget(100);
  const own = { ...scope };
  const [first, second] = [budget.reserve(5, own), budget.reserve(5, own)];
  own.runId = "changed";
  assert.throws(() => second({ totalTokens: 6 }), BudgetExceededError);
  first({ totalTokens: 1 });
  budget.records[0].scope.runId = "changed";
  assert.deepEqual(
    [charges(budget), budget.spent, budget.remaining],
    [["exceeded 6", "known 1"], 7, 0],
  );
  assert.deepEqual(
    budget.records.map((record) => [record.id, record.scope]),
    [
      [1, scope],
      [0, scope],
    ],
  );
});

test("concurrent calls cannot overdraw, since each reserves before it returns", async () => {
  const answer = reply("A", { usage: { totalTokens: 2 } });
  const [provider, budget] = [scripted(answer), new TokenBudget(10)];
  const labelled = { ...options, scope: (input) => ({ ...scope, label: input.model.model }) };
  const metered = budgetedProvider(
    { invoke: provider.invoke.bind(provider), stream() {} },
    budget,
    labelled,
  );
  assert.deepEqual(Object.keys(metered), ["invoke"]);
  const [first, second] = [metered.invoke(question, call), metered.invoke(question, call)];
  assert.deepEqual([budget.remaining, provider.requests], [4, [question]]);
  await assert.rejects(second, BudgetExceededError);
  assert.equal(await first, answer);
  assert.deepEqual([budget.remaining, budget.records[0].scope.label], [8, "m"]);
});

test("a call that fails or reports nothing is charged in full, and one never started is free", async () => {
  const [budget, error] = [new TokenBudget(100), new Error("down")];
  const invoke = (provider, more, signal = call.signal) =>
    budgetedProvider(provider, budget, { ...options, ...more }).invoke(question, { signal });
  await assert.rejects(invoke(scripted("A"), {}, AbortSignal.abort(error)), same(error));
  await assert.rejects(invoke({ invoke: thrower(error) }), same(error));
  await assert.rejects(invoke(scripted("A"), { requireUsage: true }), /usage is unknown/);
  assert.equal(await invoke(scripted(undefined)), undefined);
  assert.deepEqual(charges(budget), ["unknown 6", "unknown 6", "unknown 6"]);
});

test("usage that cannot be copied fails the call, which is charged in full", async () => {
  const budget = new TokenBudget(10);
  const provider = scripted(reply("A", { usage: { totalTokens: 2, describe() {} } }));
  await assert.rejects(budgetedProvider(provider, budget, options).invoke(question, call), {
    name: "DataCloneError",
  });
  assert.deepEqual([charges(budget), budget.spent], [["unknown 6"], 6]);
});

test("INFER reports an overrun as an ordinary failure", async () => {
  const provider = scripted(reply("A", { usage: { totalTokens: 7 } }));
  const result = await reasoningWith(
    budgetedProvider(provider, new TokenBudget(10), options),
  ).sample(question);
  assert.equal(
    failure(result),
    "EXECUTION_FAILED: Provider exceeded its token reservation; budget closed",
  );
});
