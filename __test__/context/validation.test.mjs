import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { createContext, DEFAULT_CONTEXT_POLICY } from "@codesoul-co/ditto/worker/context";
import { contextOf, failure, ids, invalid, item } from "../support/context.mjs";
import { same, thrower } from "../support/runtime.mjs";

const client = createContext();
const context = contextOf("a");
const load = (...sources) => client.load({ sources });
const loadContent = (content) => load({ id: "a", content });
const cyclic = { list: [] };
cyclic.list.push(cyclic);

const BUDGET = "must be an integer in 0..1000000";
const STRING = "must be a nonempty string";
const entry = { id: "i", sourceNode: "A.B", content: 1 };
const select = { context, purpose: "infer" };
const source = (value, problem) => [{ sources: [value] }, `sources[0]${problem}`];

const refusals = {
  load: [
    [null, "input must be an object"],
    [[], "input must be an object"],
    [{}, "sources must be an array"],
    [{ resolveReferences: 1 }, "resolveReferences must be a boolean"],
    [{ resolveReferences: true }, "resolveReferences requires sources"],
    [{ sources: [], expectedVersion: "v" }, "expectedVersion requires scope"],
    source(-1, " must be an object"),
    source({}, `.uri ${STRING}`),
    source({ uri: "u", digest: null }, `.digest ${STRING}`),
    source({ role: "robot", content: "" }, ".role is invalid"),
    source({ role: "user" }, ".content is required"),
    source({ role: "user", content: "", name: "" }, `.name ${STRING}`),
    source({ id: undefined, role: "user", content: "" }, `.id ${STRING}`),
    source({ id: "a", content: "", source: null }, ".source must be an object"),
    source(item("a", []), ".metadata must be an object"),
    source(item("a", { x: undefined }), ".metadata.x must be JSON-serializable"),
    source(item("a", {}, { x: [0, Number.NaN] }), ".content.x[1] contains a non-finite number"),
    source(item("a", {}, [() => {}]), ".content[0] must be JSON-serializable"),
    source(item("a", {}, [1n]), ".content[0] must be JSON-serializable"),
    source(item("a", {}, Symbol("s")), ".content must be JSON-serializable"),
    source(item("a", {}, cyclic), ".content.list[0] cannot contain cycles"),
  ],
  update: [
    [{ add: 1 }, "context must be an object"],
    [{ context: {} }, "context.items must be an array"],
    [{ context: contextOf("a", "a", null) }, "context contains duplicate item id: a"],
    [{ context: contextOf("a", { id: "b" }) }, "context.items[1].content is required"],
    [{ context, add: null, ingress: 1 }, "add must be an array"],
    [{ context, add: [item("b"), {}] }, `add[1].id ${STRING}`],
    [{ context, ingress: {}, removeIds: 1 }, "ingress must be an array"],
    ...["A", "A..B", "A. B"].map((sourceNode) => [
      { context, ingress: [{ ...entry, sourceNode }] },
      "ingress[0].sourceNode must be a qualified Node ID",
    ]),
    [{ context, ingress: [{ ...entry, reference: {} }] }, `ingress[0].reference.uri ${STRING}`],
    [{ context, removeIds: "a" }, "removeIds must be an array"],
    [{ context, removeIds: ["a", ""] }, `removeIds[1] ${STRING}`],
  ],
  select: [
    [{ context }, "purpose must be infer or memory"],
    [{ ...select, query: [undefined], limit: -1 }, "query[0] must be JSON-serializable"],
    [{ ...select, limit: 1.5, maxTokens: -1 }, `limit ${BUDGET}`],
    [{ ...select, maxTokens: 1_000_001 }, `maxTokens ${BUDGET}`],
    [{ ...select, strategy: null }, "strategy must be an object"],
    [{ ...select, strategy: {} }, "strategy.kind is invalid"],
    [{ ...select, strategy: { kind: "rag", corpus: {} } }, `strategy.corpus.uri ${STRING}`],
    [{ ...select, strategy: { kind: "rag", options: [] } }, "strategy.options must be an object"],
    [{ ...select, strategy: { kind: "provider" } }, `strategy.name ${STRING}`],
  ],
  compress: [
    [{ context, maxItems: null, maxTokens: "1" }, `maxTokens ${BUDGET}`],
    [{ context, maxItems: null }, `maxItems ${BUDGET}`],
  ],
};

for (const [method, cases] of Object.entries(refusals)) {
  test(`${method} names the first thing that is wrong with its input`, async () => {
    for (const [input, message] of cases) {
      await assert.rejects(client[method](input), invalid(message));
    }
  });
}

test("an unknown Node is refused before its input", () =>
  assert.rejects(client.execute("CONTEXT.X"), failure("UNKNOWN_NODE", "Unknown Context node")));

test("a bad policy throws at once", () => {
  const cases = [
    [{ maxItems: 0 }, "policy.maxItems must be positive"],
    [{ maxInlineBytes: 1_000_001 }, `policy.maxInlineBytes ${BUDGET}`],
    [{ maxTokens: null }, `policy.maxTokens ${BUDGET}`],
    [{ duplicate: "merge" }, "policy.duplicate is invalid"],
    [{ missingRemoval: true }, "policy.missingRemoval is invalid"],
  ];
  for (const [policy, message] of cases) {
    assert.throws(() => createContext({ policy }), invalid(message));
  }
  assert.deepEqual(DEFAULT_CONTEXT_POLICY, {
    maxInlineBytes: 65_536,
    maxItems: 256,
    duplicate: "replace",
    missingRemoval: "ignore",
  });
});

test("an error far into a long list has its own index", () => {
  const sources = Array.from({ length: 200 }, (_, index) => item(index === 130 ? "" : `${index}`));
  return assert.rejects(client.load({ sources }), invalid(`sources[130].id ${STRING}`));
});

test("what a getter throws is the rejection", async () => {
  const error = Symbol("not even an Error");
  const trap = (key, rest) =>
    Object.defineProperty({ ...rest }, key, { get: thrower(error), enumerable: true });
  await assert.rejects(client.load(trap("sources")), same(error));
  await assert.rejects(loadContent([trap("x")]), same(error));
  await assert.rejects(client.update({ context: trap("items") }), same(error));
  await assert.rejects(client.select(select, trap("signal")), same(error));
});

test("a getter that changes its answer cannot get an unchecked value into a Context", async () => {
  const answers = ["small", "x".repeat(100_000)];
  const shifty = Object.defineProperty({ id: "a" }, "content", {
    get: () => answers.shift(),
    enumerable: true,
  });
  assert.deepEqual(await load(shifty), { items: [{ id: "a", content: "small" }] });
});

test("a value that is too deep or too large is refused, and one just within is kept", async () => {
  const nest = (depth, wrap) => Array.from({ length: depth }).reduce(wrap, 0);
  const endless = () => ({
    get next() {
      return endless();
    },
  });
  const tooLarge = { name: "RangeError", message: /^Value is too large/ };
  await assert.rejects(loadContent(nest(100_000, (inner) => [inner])), tooLarge);
  await assert.rejects(loadContent(nest(60, (inner) => [inner, inner])), tooLarge);
  await assert.rejects(loadContent(endless()), tooLarge);
  await assert.rejects(loadContent("x".repeat(2 ** 27 + 1)), tooLarge);
  await assert.rejects(client.load({ sources: new Array(2 ** 32 - 1) }), tooLarge);
  await assert.rejects(client.update({ context, removeIds: new Array(2 ** 32 - 1) }), tooLarge);

  const deep = nest(990, (inner) => [inner]);
  const { items } = await load({ role: "user", content: deep }, { id: "a", content: deep });
  assert.deepEqual(
    items.map(({ content }) => JSON.stringify(content)),
    [JSON.stringify(deep), JSON.stringify(deep)],
  );
});

test("a repeated object is no cycle, and extra fields need not be JSON", async () => {
  const shared = { n: 1 };
  const { items } = await load({ id: "a", content: [shared, shared], cyclic, big: 1n });
  assert.deepEqual(items, [{ id: "a", content: [shared, shared], cyclic, big: 1n }]);
  await assert.rejects(load({ ...item("a"), run() {} }), { name: "DataCloneError" });
});

test("a Date stays one, and a class instance becomes a plain object", async () => {
  class Note {
    id = "note";
    content = { at: new Date(0) };
  }
  const note = new Note();
  const loaded = await load(note);
  assert.deepEqual(loaded.items, [{ id: "note", content: { at: new Date(0) } }]);
  assert.notEqual(loaded.items[0].content.at, note.content.at);
  const fits = async (maxTokens) => ids(await client.compress({ context: loaded, maxTokens }));
  assert.deepEqual([await fits(9), await fits(8)], [["note"], []]);
});

test("objects from another realm and a key named __proto__ are ordinary data", async () => {
  const text =
    '[{"id":"a","content":{"__proto__":{"x":1}}},{"role":"user","content":{"__proto__":2}}]';
  const { items } = await client.load({ sources: runInNewContext("JSON.parse(text)", { text }) });
  assert.deepEqual(
    items.map(({ content }) => content),
    JSON.parse(text).map(({ content }) => content),
  );
});

test("the limits work at their maximum", async () => {
  const roomy = createContext({ policy: { maxItems: 1_000_000, maxInlineBytes: 1_000_000 } });
  const sources = Array.from({ length: 20_000 }, (_, index) => item(`${index}`));
  sources.push(item("full", undefined, "x".repeat(999_998)));
  const loaded = await roomy.load({ sources });
  const budgets = { limit: 1_000_000, maxTokens: 1_000_000 };
  const { selectedItemIds } = await roomy.select({ ...select, context: loaded, ...budgets });
  assert.deepEqual(selectedItemIds, ids(loaded).reverse());
});
