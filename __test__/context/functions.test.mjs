import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import * as api from "@codesoul-co/ditto/worker/context";
import * as fc from "fast-check";
import {
  assertDeeplyFrozen,
  contextOf,
  failure,
  ids,
  invalid,
  item,
  oversized,
} from "../support/context.mjs";

const execution = api.createContextExecution({ maxInlineBytes: 8 });

test("sizes and ids are what JavaScript's own JSON gives, lone surrogates included", () => {
  const unit = fc.oneof(fc.nat(0x7f), fc.nat(0xffff), fc.integer({ min: 0xdbf0, max: 0xdc0f }));
  const string = fc.array(unit).map((units) => String.fromCharCode(...units));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: "small" },
      string,
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.array(tie("value")),
      fc.dictionary(fc.oneof(string, fc.nat(20).map(String)), tie("value")),
    ),
  }));
  const canonical = (it) => {
    if (Array.isArray(it)) return `[${it.map(canonical)}]`;
    if (typeof it !== "object") return JSON.stringify(it);
    return `{${Object.keys(it)
      .sort()
      .map((key) => `${JSON.stringify(key)}:${canonical(it[key])}`)}}`;
  };
  const agrees = (it) => {
    assert.equal(api.inlineBytes(it), Buffer.byteLength(JSON.stringify(it)));
    const digest = createHash("sha256").update(canonical(it)).digest("hex");
    assert.equal(api.stableContextId("p", it), `p:${digest}`);
  };
  fc.assert(fc.property(value, agrees), { seed: 1, numRuns: 500 });
  agrees('"\n'.repeat(500));
  assert.equal(api.stableContextId("p", new Date()), api.stableContextId("p", {}));
});

test("text, tokens and metadata are read as the Worker reads them", async () => {
  assert.equal(
    api.textContent([{ type: "text", text: "\ud83d" }, "b", { z: 1, a: null }]),
    '\ud83d "b" {"a":null,"z":1}',
  );
  const tokens = ["ab", "abc", "中文"].map((text) => api.estimateTokens(text, execution));
  assert.deepEqual(await Promise.all(tokens), [1, 2, 2]);
  const estimating = api.createContextExecution({}, { tokenEstimator: { estimate: () => 7 } });
  assert.equal(await api.estimateTokens("", estimating), 7);

  const marked = item("a", { n: 2, text: "2", yes: true, role: "system" });
  assert.deepEqual(
    ["n", "text"].map((key) => api.numericMetadata(marked, key)),
    [2, 0],
  );
  assert.deepEqual(
    ["yes", "n"].map((key) => api.booleanMetadata(marked, key)),
    [true, false],
  );
  assert.deepEqual([marked, item("b")].map(api.isProtectedContextItem), [true, false]);
});

test("snapshots and checked items are frozen copies", () => {
  const original = item("a", { list: [] });
  const copies = [
    api.snapshotItem(original),
    api.snapshotContext([original]).items[0],
    api.checkedItem(original, execution),
    api.normalizeSource(original, execution),
  ];
  assert.deepEqual(copies, Array(4).fill(original));
  copies.forEach(assertDeeplyFrozen);
  assert.equal(Object.isFrozen(original.metadata), false);
  assert.match(api.normalizeSource({ role: "user", content: "hi" }, execution).id, /^message:9017/);
  assert.throws(
    () => api.checkedItem(item("much-too-long"), execution),
    oversized("much-too-long"),
  );
});

test("a snapshot is not taken for a valid Context", async () => {
  const context = api.snapshotContext([item("a"), item("a")]);
  const unchecked = await api.deterministicCompress({ context }, execution);
  await assert.rejects(
    api.updateNode({ context: unchecked }, execution),
    invalid("context contains duplicate item id: a"),
  );
});

test("putItem follows the rule for duplicates", () => {
  const put = (duplicate) => {
    const items = new Map();
    for (const content of [1, 2])
      api.putItem(items, { id: "a", content }, { ...execution.policy, duplicate });
    return items.get("a").content;
  };
  assert.deepEqual([put("replace"), put("keep-first")], [2, 1]);
  assert.throws(() => put("reject"), failure("DUPLICATE_ITEM", "Duplicate Context item: a"));
});

test("the built-in strategies and the leaf handlers can be called alone", async () => {
  const context = contextOf("fox", "b", "c");
  const request = { context, purpose: "infer", query: "fox", limit: 1 };
  const ranking = await api.defaultSelect(request);
  assert.deepEqual(
    ranking.map((each) => context.items.indexOf(each)),
    [0, 2, 1],
  );
  assert.deepEqual((await api.selectNode(request, execution)).selectedItemIds, ["fox"]);
  for (const compress of [api.deterministicCompress, api.compressNode]) {
    const compressed = await compress({ context, maxItems: 2 }, execution);
    assert.deepEqual(ids(compressed), ["b", "c"]);
    assertDeeplyFrozen(compressed);
  }
});

test("each validator accepts its shape, and names a value that lacks it", () => {
  const cases = {
    object: [{}, [], "value must be an object"],
    nonempty: [" ", "", "value must be a nonempty string"],
    nonnegativeInteger: [0, -1, "value must be an integer in 0..1000000"],
    jsonObject: [{ a: 1 }, { a: 1n }, "value.a must be JSON-serializable"],
    messageContent: [null, undefined, "content is required"],
    reference: [{ uri: "u" }, {}, "reference.uri must be a nonempty string"],
    message: [{ role: "tool", content: 1 }, {}, "message.role is invalid"],
    contextItem: [item("a"), { id: "a" }, "item.content is required"],
    context: [contextOf("a"), {}, "context.items must be an array"],
    contextSource: [{ uri: "u" }, 1, "source must be an object"],
    ingress: [{ ...item("a"), sourceNode: "A.B" }, {}, "ingress.id must be a nonempty string"],
    validatePolicy: [
      execution.policy,
      { ...execution.policy, maxTokens: 0 },
      "policy.maxTokens must be positive",
    ],
  };
  const validators = { ...api };
  for (const [name, [good, bad, message]] of Object.entries(cases)) {
    assert.equal(validators[name](good), name === "object" ? good : undefined);
    assert.throws(() => validators[name](bad), invalid(message));
  }
  assert.throws(() => api.nonnegativeInteger(3, "n", 2), invalid("n must be an integer in 0..2"));
  assert.throws(() => api.check(0, "no", "MINE"), failure("MINE", "no"));
});
