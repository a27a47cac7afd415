import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { ContextError, loadRuntimeConfig } from "@codesoul-co/ditto";

const MAX = Number.MAX_SAFE_INTEGER;
const TIMER = 2 ** 31 - 1;

/** `at("a.b", 1)` is `{ a: { b: 1 } }`. */
const at = (path, value) => path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value);
const load = (settings) => loadRuntimeConfig({}, settings);
const refuses = (settings, message) => assert.throws(() => load(settings), { message });

test("with nothing configured, all sixteen keys are there and no group is filled in", () => {
  assert.deepEqual(Object.entries(loadRuntimeConfig({})), [
    ["environment", "development"],
    ["workspace", process.cwd()],
    ["model", undefined],
    ["providers", Object.create(null)],
    ["timeoutMs", 30000],
    ["maxTurns", 8],
    ["graphConcurrency", Number.POSITIVE_INFINITY],
    ["loopMaxIterations", 32],
    ...["infer", "context", "sandboxExecution", "interaction", "memory", "retrieval", "react"].map(
      (group) => [group, {}],
    ),
    [
      "sandbox",
      { tools: [], mcp: [], skills: [], network: [], read: false, write: false, execute: false },
    ],
  ]);
});

test("every integer setting takes its whole range and nothing else", () => {
  const ranges = {
    "runtime.timeoutMs": TIMER,
    "runtime.maxTurns": MAX,
    "runtime.graphConcurrency": MAX,
    "runtime.loopMaxIterations": MAX,
    "runtime.react.maxActionCalls": MAX,
    "runtime.react.maxTotalTokens": MAX,
    "runtime.sandbox.timeoutMs": TIMER,
    "runtime.sandbox.maxOutputBytes": 16777216,
    "workers.infer.deliberate.selectCount": MAX,
    "workers.infer.constraints.maxSteps": MAX,
    "workers.infer.constraints.maxTotalTokens": MAX,
    "workers.infer.constraints.timeoutMs": TIMER,
    "workers.infer.strategies.cot.rounds": 64,
    "workers.infer.strategies.long-cot.rounds": 64,
    "workers.infer.strategies.tot.breadth": 16,
    "workers.infer.strategies.tot.depth": 16,
    "workers.infer.strategies.tot.beamWidth": 16,
    "workers.infer.strategies.got.breadth": 16,
    "workers.infer.strategies.got.depth": 16,
    "workers.infer.strategies.self-consistency.candidates": 16,
    "workers.context.cache.ttlMs": TIMER,
    "workers.context.localCache.ttlMs": TIMER,
    "workers.context.localCache.maxEntries": MAX,
    "workers.context.queue.maxPending": MAX,
    "workers.interaction.commands.maxEntries": 10000,
    "workers.interaction.commands.maxOutputBytes": 1048576,
    "workers.interaction.commands.maxErrorBytes": 65536,
    "workers.interaction.webSearch.timeoutMs": TIMER,
    "workers.interaction.webSearch.maxResponseBytes": 16777216,
    "workers.memory.queryLimit": 10000,
    "workers.memory.searchLimit": 10000,
    "workers.retrieval.searchLimit": 10000,
    "workers.retrieval.embedding.batchSize": 2048,
    "workers.retrieval.embedding.dimensions": MAX,
    "workers.retrieval.hybrid.candidateLimit": 10000,
    "workers.retrieval.hybrid.rrfK": MAX,
    "workers.retrieval.rerank.candidateLimit": 10000,
  };
  for (const [path, max] of Object.entries(ranges)) {
    const min = path.endsWith("maxActionCalls") ? 0 : 1;
    const keys = path.replace("runtime.sandbox", "runtime.sandboxExecution").split(".").slice(1);
    for (const good of [min, max]) {
      assert.equal(
        keys.reduce((group, key) => group[key], load(at(path, good))),
        good,
      );
    }
    for (const bad of [min - 1, max + 1, 1.5, "8", null, undefined, Number.POSITIVE_INFINITY]) {
      refuses(at(path, bad), `${path} must be an integer in ${min}..${max}`);
    }
  }
});

test("a malformed setting is named by its path", () => {
  for (const [settings, message] of [
    [null, "config must be an object"],
    [[], "config must be an object"],
    [{ runtime: null }, "runtime must be an object"],
    [at("workers.infer", []), "workers.infer must be an object"],
    [at("shared.providers.x.options", 1), "shared.providers.x.options must be an object"],
    [{ infer: {} }, "Unknown setting: config.infer"],
    [at("shared.providers.x.apiKey", "k"), "Unknown setting: shared.providers.x.apiKey"],
    [at("workers.infer.generation.n", 1), "Unknown setting: workers.infer.generation.n"],
    [at("workers.context.policy.size", 1), "Unknown setting: workers.context.policy.size"],
    [at("shared.providers.constructor", {}), "Unknown setting: shared.providers.constructor"],
    [
      at("shared.providers.x.options.__proto__", 1),
      /setting: shared.providers.x.options.__proto__/,
    ],
    [at("shared.providers.Big", {}), "Invalid provider name: Big"],
    [at("shared.providers.x.maxTokensField", "n"), "Invalid max tokens field: x"],
    [at("workers.context.cache.keyPrefix", ""), "Invalid workers.context.cache.keyPrefix"],
    [at("workers.infer.deliberate.mode", "vote"), "Invalid workers.infer.deliberate.mode"],
  ]) {
    refuses(settings, message);
  }
});

test("generation and policy values fail with their own Worker's error", () => {
  for (const group of ["workers.infer.generation", "workers.infer.deliberate.generation"]) {
    for (const [generation, message] of [
      [{ temperature: 2.1 }, "generation.temperature is out of range"],
      [{ topK: 0 }, "generation.topK is out of range"],
      [{ stop: "x" }, "generation.stop must be an array"],
      [{ stop: [""] }, "stop must be a string (nonempty)"],
    ]) {
      const expected = { name: "InferError", code: "INVALID_INPUT", message };
      assert.throws(() => load(at(group, generation)), expected);
    }
  }
  for (const [policy, message] of [
    [{ maxItems: 0 }, "policy.maxItems must be positive"],
    [{ maxItems: undefined }, "policy.maxItems must be an integer in 0..1000000"],
    [{ maxTokens: 1000001 }, "policy.maxTokens must be an integer in 0..1000000"],
    [{ duplicate: null }, "policy.duplicate is invalid"],
    [{ missingRemoval: "warn" }, "policy.missingRemoval is invalid"],
  ]) {
    const expected = new ContextError("INVALID_INPUT", message);
    assert.throws(() => load(at("workers.context.policy", policy)), expected);
  }
});

test("undefined counts as absent for sections and for the keys that are not plain integers", () => {
  for (const path of [
    "runtime",
    "workers.infer.strategies.cot",
    "workers.infer.generation.temperature",
    "workers.infer.deliberate.mode",
    "workers.context.cache.keyPrefix",
    "workers.context.policy.maxTokens",
    "shared.providers.x.options",
  ]) {
    assert.doesNotThrow(() => load(at(path, undefined)), path);
  }
});

test("the first problem is found in a fixed order", () => {
  refuses({ runtime: { timeoutMs: 0, other: 1 } }, /^Unknown setting/);
  refuses({ shared: 1, workers: 1, runtime: 1 }, /^runtime/);
  refuses({ runtime: { react: 1, maxTurns: 0, sandbox: 1 } }, /^runtime.sandbox/);
  refuses({ runtime: { react: 1, maxTurns: 0, timeoutMs: 0 } }, /^runtime.maxTurns/);
  refuses({ workers: { infer: 1, memory: 1, retrieval: 1 } }, /^workers.retrieval/);
  refuses(at("workers.infer.strategies", { tot: 1, cot: 1 }), /strategies.tot/);
  assert.throws(() => loadRuntimeConfig({ DITTO_ENV: "" }, { runtime: 1 }), /runtime must/);
});

test("the config is a frozen copy, and the caller's settings stay its own", () => {
  const options = { thinking: { budgets: [1] } };
  const settings = { ...at("shared.providers.x", { options }), ...at("workers.memory", {}) };
  const config = loadRuntimeConfig({ DITTO_SHARED_PROVIDERS: "x" }, settings);
  options.thinking.budgets.push(2);
  settings.workers.memory.queryLimit = 1;
  assert.deepEqual(config.providers.x.providerOptions, { thinking: { budgets: [1] } });
  assert.deepEqual(config.memory, {});
  const isFrozen = (value) =>
    Object.isFrozen(value) && (typeof value !== "object" || Object.values(value).every(isFrozen));
  assert.ok(isFrozen(config));
});

test("settings that cannot be cloned are refused, and those of another realm are not", () => {
  assert.throws(() => load(at("shared.providers.x.options.f", () => {})), {
    name: "DataCloneError",
  });
  assert.deepEqual(load(runInNewContext("({ workers: { memory: { queryLimit: 3 } } })")).memory, {
    queryLimit: 3,
  });
});
