import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createInferWorker,
  loadRuntimeConfig,
  runReactFlow,
} from "@codesoul-co/ditto";
import { jsonReply, never, question, reasoningWith, reply, scripted } from "../support/models.mjs";

const prices = { m: { input: 2, output: 10, cachedInput: 0.5, cacheWriteInput: 4 } };
const usage = { inputTokens: 1000, outputTokens: 100 };
const priced = (...answers) => reasoningWith(scripted(...answers), { defaults: { prices } });
const cot = { ...question, strategy: { name: "cot" } };

test("each kind of token is charged at its own price", async () => {
  for (const [counts, cost] of [
    [usage, 0.003],
    [{ ...usage, reasoningTokens: 60 }, 0.003],
    [{ ...usage, cachedInputTokens: 600, cacheWriteInputTokens: 100 }, 0.0023],
    [{ ...usage, totalTokens: 1300 }, 0.005],
  ]) {
    assert.equal((await priced(reply("", { usage: counts })).sample(question)).output.cost, cost);
  }
});

test("a cost is absent without a price, without both counts, or if other models took part", async () => {
  for (const [rest, model] of [
    [{ usage }, "other"],
    [{ usage }, "constructor"],
    [{}, "m"],
    [{ usage: { totalTokens: 5 } }, "m"],
    [{ usage, usedOtherModels: true }, "m"],
  ]) {
    const { output } = await priced(reply("", rest)).sample({ ...question, model: { model } });
    assert.ok(!("cost" in output));
  }
});

test("a provider's own price comes first", async () => {
  const defaults = { prices: { ...prices, "only/m": { input: 0, output: 0 } } };
  const { sample } = reasoningWith(scripted(reply("", { usage })), { defaults });
  const model = { model: "m", provider: "only" };
  assert.equal((await sample({ ...question, model })).output.cost, 0);
});

test("every reasoning Node has a cost, also when it fails", async () => {
  const answer = { assessment: { summary: "" }, issues: [], selectedCandidateIds: ["a"] };
  const { trajectory, reflect, deliberate, sample } = priced(jsonReply(answer, { usage }));
  const candidates = [{ id: "a", result: question.messages[0] }];
  const results = [
    await trajectory(cot),
    await reflect({ ...question, mode: "critique", target: { artifact: 1 } }),
    await deliberate({ ...question, candidates }),
    await sample({ ...question, outputFormat: { schema: { type: "string" } } }),
  ];
  assert.deepEqual(
    results.map(({ output, error }) => (output ?? error).cost),
    [0.006, 0.003, 0.003, 0.003],
  );
});

test("one call of unknown cost makes the sum unknown", async () => {
  const first = reply("", { usage });
  assert.equal((await priced(first, reply("")).trajectory(cot)).output.cost, undefined);
  const { error } = await priced(first, never).trajectory(cot, { timeoutMs: 200 });
  assert.deepEqual([error.code, error.cost], ["TIMEOUT", undefined]);
});

test("a ReAct flow is priced by the settings", async () => {
  const runtime = createDitto({
    config: loadRuntimeConfig({}, { workers: { infer: { prices } } }),
    workers: [createInferWorker({ providers: { only: scripted(reply("", { usage })) } })],
  });
  assert.equal((await runReactFlow(runtime, question)).cost, 0.003);
});

test("a price needs both rates, and none may be negative", () => {
  for (const [m, problem] of [
    [{ input: 1 }, /prices\.m\.output must be the price of a million tokens/],
    [{ input: 1, output: 1, cachedInput: -1 }, /prices\.m\.cachedInput must be/],
    [{ input: 1, output: 1, cached: 1 }, /Unknown setting: workers\.infer\.prices\.m\.cached/],
  ]) {
    assert.throws(() => loadRuntimeConfig({}, { workers: { infer: { prices: { m } } } }), problem);
  }
});
