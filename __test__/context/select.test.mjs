import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, createRagStrategy } from "@codesoul-co/ditto/worker/context";
import * as fc from "fast-check";
import {
  assertDeeplyFrozen,
  changedProtected,
  contextOf,
  failure,
  invalidOutput,
  item,
  oversized,
  splitGroup,
  unsatisfiable,
} from "../support/context.mjs";
import { same, thrower } from "../support/runtime.mjs";

async function selected(items, request, options) {
  const input = { context: contextOf(...items), purpose: "infer", ...request };
  return (await createContext(options).select(input)).selectedItemIds.join(" ");
}

const text = (id, content) => item(id, undefined, content);
const call = (id, rest) => item(id, { callId: "call", ...rest });
const system = item("sys", { role: "system" });
const memory = { purpose: "memory" };

const rankings = {
  "the newest comes first": [["a", "b", "c"], {}, "c b a"],
  "priority outweighs relevance": [
    [item("a", { priority: 1 }), item("b", { relevance: 9 }), item("c", { priority: "9" })],
    {},
    "a b c",
  ],
  "equal scores keep their order": [
    [item("a", { priority: 1e308 }), item("b", { priority: 1e308 })],
    {},
    "a b",
  ],
  "a score that is not a number comes last": [
    ["a", item("b", { priority: 1e308, relevance: -1e308 }), "c"],
    {},
    "c a b",
  ],
  "whole terms of the query count, in any case": [
    [text("a", "Red FOX!"), text("b", [{ type: "text", text: "fox" }]), text("c", "foxes type")],
    { query: "fox red fox" },
    "a b c",
  ],
  "the keys of an object are terms": [[text("a", { fox: 1 }), "b"], { query: { fox: 2 } }, "a b"],
  "protected items lead in input order": [
    [system, "a", item("b", { pending: true, priority: 9 }), item("c", { safety: 1 })],
    {},
    "sys b c a",
  ],
  "a group stands where its best member does": [[call("a"), "b", call("c")], {}, "c a b"],
  "one member protects its group": [
    [call("a"), call("b", { currentGoal: true }), "c"],
    {},
    "a b c",
  ],
  "a group that does not fit is skipped": [["a", call("b"), call("c")], { limit: 1 }, "a"],
  "a callId is not an item id": [["call", call("b")], { limit: 1 }, "b"],
  "tokens may be spent exactly": [["ab", "too-long-to-fit", "abc"], { maxTokens: 3 }, "abc ab"],
  "zero is a budget": [["a"], { limit: 0 }, ""],
  "memory has its own scores and protects nothing": [
    [
      item("a", { memoryCandidate: true }),
      item("b", { reusable: true }),
      item("c", { stable: true }),
      system,
    ],
    { ...memory, limit: 3 },
    "a b c",
  ],
  "memory leaves out private items and their groups": [
    [call("a"), call("b", { private: true }), item("c", { memoryEligible: false }), "d"],
    memory,
    "d",
  ],
};

for (const [behaviour, [items, request, expected]] of Object.entries(rankings)) {
  test(behaviour, async () => assert.equal(await selected(items, request), expected));
}

test("a limit takes the same items whether or not tokens are counted too", async () => {
  const metadata = fc.record(
    { priority: fc.nat(2), callId: fc.constantFrom("x", "y", "z"), reusable: fc.boolean() },
    { requiredKeys: [] },
  );
  const request = fc.record({ limit: fc.nat(12), purpose: fc.constantFrom("infer", "memory") });
  const agree = async (all, request) => {
    const items = all.map((it, index) => item(`${index}`, { ...it }));
    const counted = await selected(items, { ...request, maxTokens: 1e6 });
    assert.equal(await selected(items, request), counted);
  };
  const all = fc.array(metadata, { maxLength: 40, size: "max" });
  await fc.assert(fc.asyncProperty(all, request, agree), { seed: 1 });
});

test("a selection is frozen, with its keys in a stable order", async () => {
  const selection = await createContext().select({ context: contextOf("a"), ...memory });
  const expected = { ...memory, context: contextOf("a"), selectedItemIds: ["a"] };
  assert.equal(JSON.stringify(selection), JSON.stringify(expected));
  assertDeeplyFrozen(selection);
});

test("the policy caps the budgets, and protected items must fit them", async () => {
  const items = ["a", "b", "c"];
  assert.equal(await selected(items, { limit: 3 }, { policy: { maxItems: 2 } }), "c b");
  assert.equal(await selected(items, { maxTokens: 9 }, { policy: { maxTokens: 1 } }), "c");
  await assert.rejects(selected([system], { limit: 0 }), unsatisfiable);
  await assert.rejects(selected([system], { maxTokens: 1 }), unsatisfiable);
});

test("an oversized item fails the built-in ranking only when it is chosen", async () => {
  const options = { policy: { maxInlineBytes: 4 } };
  assert.equal(await selected(["toolong", "b"], { limit: 1 }, options), "b");
  await assert.rejects(selected(["toolong", "b"], {}, options), oversized("toolong"));
});

test("the estimator sees every candidate, and only under a token budget", async () => {
  const tokenEstimator = {
    seen: [],
    estimate(content) {
      this.seen.push(content);
      return { c: Promise.resolve(5), b: null }[content];
    },
  };
  const options = { services: { tokenEstimator } };
  assert.equal(await selected(["a", "b", "c"], { limit: 1 }, options), "c");
  assert.equal(await selected(["a", "b", "c"], { limit: 1, maxTokens: 4 }, options), "b");
  assert.deepEqual(tokenEstimator.seen, ["c", "b", "a"]);
});

test("an estimate must be a whole number of tokens", async () => {
  for (const answer of [-1, 0.5, "1", 2 ** 53]) {
    const services = { tokenEstimator: { estimate: () => answer } };
    await assert.rejects(
      selected(["a"], { maxTokens: 1 }, { services }),
      invalidOutput("Token estimator returned an invalid value"),
    );
  }
});

const strategy = { kind: "provider", name: "mine" };
const through = (select, items, request, policy) =>
  selected(items, { strategy, ...request }, { policy, services: { selector: { select } } });

test("a strategy uses its own service, and the default uses none", async () => {
  for (const { kind } of [strategy, { kind: "rag" }]) {
    await assert.rejects(
      selected([], { strategy: { ...strategy, kind } }),
      failure("STRATEGY_UNAVAILABLE", `${kind} Context selection is not configured`),
    );
  }
  assert.equal(await through(assert.fail, ["a"], { strategy: { kind: "default" } }), "a");
});

test("a selector gets the request as asked, a frozen Context and the caller's options", async () => {
  const selector = {
    select(...values) {
      this.received = values;
      return [];
    },
  };
  const input = { context: contextOf("a"), purpose: "infer", limit: 999, strategy, unknown: 1 };
  const options = { signal: new AbortController().signal, runtime: {} };
  await createContext({ services: { selector } }).select(input, options);
  const [request, { policy, services, signal, runtime }] = selector.received;
  assert.deepEqual(request, input);
  assertDeeplyFrozen(request.context);
  assert.equal(policy.maxItems, 256);
  assert.ok(
    services.selector === selector && signal === options.signal && runtime === options.runtime,
  );
});

test("a selector may omit, invent and regroup, but protected items come first", async () => {
  const items = ["a", call("b", { protected: true }), item("p", { private: true })];
  const ranking = [
    item("p"),
    item("new"),
    item("own", { safety: true }),
    call("late"),
    item("new"),
  ];
  assert.equal(await through(() => ranking, items), "b late own p new");
  assert.equal(await through(() => ranking, items, memory), "p new own late");
  await assert.rejects(
    through(() => ranking, items, { limit: 2 }),
    unsatisfiable,
  );
  const reordered = { metadata: system.metadata, content: "sys", id: "sys" };
  assert.equal(await through(() => [reordered], [system]), "sys");
});

test("a selector's answer is checked, and its error is passed on", async () => {
  const error = new Error("mine");
  const cases = [
    [thrower(error), same(error)],
    [() => ({}), invalidOutput("Selector must return an array")],
    [() => [{ id: "x" }], invalidOutput("Selector returned an invalid Context item")],
    [() => [call("a")], splitGroup],
    [() => [{ ...system, content: "other" }], changedProtected],
    [() => [text("big", "x".repeat(99))], oversized("big")],
  ];
  for (const [select, expected] of cases) {
    const items = [system, call("a"), call("b")];
    await assert.rejects(through(select, items, { limit: 1 }, { maxInlineBytes: 50 }), expected);
  }
});

test("a RAG strategy chains its steps and keeps their order", async () => {
  const received = {};
  const step = (name, answer) => ({
    answer,
    async [name](input) {
      received[name] = input;
      return this.answer;
    },
  });
  const candidates = ["x", "y", "x"].map((id, score) => ({ item: item(id), score }));
  const ragStrategy = createRagStrategy({
    embed: step("embed", [0.5]),
    retrieve: step("retrieve", candidates.slice(1)),
    rank: step("rank", candidates),
  });
  const request = { query: "q", limit: 5, strategy: { kind: "rag", corpus: { uri: "c" } } };
  assert.equal(await selected(["a", system], request, { services: { ragStrategy } }), "sys x y");
  const base = { ...contextOf("a", system), query: "q", corpus: { uri: "c" } };
  assert.deepEqual(received, {
    embed: base,
    retrieve: { ...base, embedding: [0.5] },
    rank: { ...base, candidates: candidates.slice(1) },
  });
});

test("a RAG strategy stops between steps once aborted", () => {
  const controller = new AbortController();
  const { select } = createRagStrategy({
    embed: { embed: () => controller.abort("stop") },
    retrieve: { retrieve: assert.fail },
  });
  return assert.rejects(select({ context: contextOf() }, controller), same("stop"));
});
