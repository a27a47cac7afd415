import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto/worker/context";
import {
  assertDeeplyFrozen,
  contextOf,
  failure,
  ids,
  invalid,
  invalidOutput,
  item,
  oversized,
} from "../support/context.mjs";
import { nextTurn, same } from "../support/runtime.mjs";

const { load, update } = createContext();
const under = (policy) => createContext({ policy });
const HI = "message:9017285104d1b249960a30732b8e92f6e2fb3acf8d8e4b2a16c116ad0c1ed211";
const URN_A = "reference:45af6ecb5410cb529c824bd08a724d26a18703aa07eea6392e473501b375e1d7";

test("LOAD makes items with stable ids and keys in a stable order", async () => {
  const hi = { role: "user", content: "hi" };
  const own = { extra: true, content: null, role: "system", id: "own" };
  const context = await load({ sources: [hi, { uri: "urn:a" }, own, hi] });
  const expected = [
    { id: HI, content: "hi", metadata: { sourceType: "message", role: "user" } },
    {
      id: URN_A,
      content: [{ type: "reference", reference: { uri: "urn:a" } }],
      source: { uri: "urn:a" },
      metadata: { sourceType: "reference" },
    },
    own,
    { id: `${HI}:2`, content: "hi", metadata: { sourceType: "message", role: "user" } },
  ];
  assert.equal(JSON.stringify(context), JSON.stringify({ items: expected }));
});

test("a Message's id covers fields that its item does not keep", async () => {
  const sources = [{ name: undefined }, { name: "ann", extra: 1 }, { name: "ann" }];
  const { items } = await load({
    sources: sources.map((s) => ({ role: "user", content: "hi", ...s })),
  });
  const id = "message:151b4c841e1bd2e9c9d729789b3a71f6ac23b1c6bbb98e01d06b619695afb651";
  assert.deepEqual(items[0], {
    id,
    content: "hi",
    metadata: { sourceType: "message", role: "user" },
  });
  assert.deepEqual({ ...items[1], id }, { ...items[2], id });
  assert.equal(items[2].metadata.name, "ann");
});

test("outputs are frozen copies of ordinary data, and inputs are left alone", async () => {
  const sources = [item("a", { tags: ["x"] }, { list: [1] }), { role: "user", content: [{}] }];
  const context = await load({ sources });
  sources[0].content.list.push(2);
  sources[1].content[0].changed = true;
  assertDeeplyFrozen(context);
  assert.deepEqual(structuredClone(context), context);
  assert.deepEqual([context.items[0].content, context.items[1].content], [{ list: [1] }, [{}]]);
  assert.deepEqual(await update({ context: { ...context, extra: 1 } }), context);
});

test("a Context that the host froze only on the outside is still copied", async () => {
  const content = { n: 1 };
  const context = Object.freeze({ items: Object.freeze([Object.freeze({ id: "a", content })]) });
  const before = await update({ context });
  content.n = 2;
  const after = await update({ context });
  assert.deepEqual([before.items[0].content, after.items[0].content], [{ n: 1 }, { n: 2 }]);
});

test("the policy decides between items with one id", async () => {
  const [old, fresh] = [item("a", { old: true }), item("a", undefined, "new")];
  const edits = [
    (client) => client.load({ sources: [old, item("b"), fresh] }),
    (client) => client.update({ context: contextOf(old, "b"), add: [fresh] }),
  ];
  for (const edit of edits) {
    assert.deepEqual(await edit(under({})), contextOf(fresh, "b"));
    assert.deepEqual(await edit(under({ duplicate: "keep-first" })), contextOf(old, "b"));
    const duplicate = failure("DUPLICATE_ITEM", "Duplicate Context item: a");
    await assert.rejects(edit(under({ duplicate: "reject" })), duplicate);
  }
});

test("the inline limit counts bytes of JSON, and spares items that refer to a source", async () => {
  const small = under({ maxInlineBytes: 8, duplicate: "reject" });
  const long = "x".repeat(20);
  const fitting = [
    item("a", { long }, "中文"),
    { id: "b", content: long, source: { uri: "u" } },
    { id: "c", content: [long, { type: "reference" }] },
  ];
  assert.deepEqual(await small.load({ sources: fitting }), { items: fitting });
  for (const content of ["中文a", '""""', "\ud83da", [[{ type: "reference" }]]]) {
    await assert.rejects(
      small.load({ sources: [item("a"), { id: "a", content }] }),
      oversized("a"),
    );
  }
});

test("an oversized item fails UPDATE unless it is being removed", async () => {
  const context = await load({ sources: [item("toolong"), item("b")] });
  const small = under({ maxInlineBytes: 4 });
  await assert.rejects(small.update({ context, removeIds: ["b"] }), oversized("toolong"));
  assert.deepEqual(ids(await small.update({ context, removeIds: ["toolong"] })), ["b"]);
});

test("the item limit applies after all edits", async () => {
  const two = under({ maxItems: 2 });
  const context = contextOf("a", "b", "c");
  const tooMany = failure("ITEM_LIMIT_EXCEEDED", "Context contains 3 items; limit is 2");
  await assert.rejects(two.load({ sources: context.items }), tooMany);
  await assert.rejects(two.update({ context }), tooMany);
  assert.deepEqual(ids(await two.update({ context, removeIds: ["b"] })), ["a", "c"]);
});

test("UPDATE removes, then adds, then takes in ingress", async () => {
  const metadata = { sourceNode: "FORGED.NODE", k: 1 };
  const { items } = await update({
    context: contextOf(item("a", { protected: true }), "b", "c"),
    removeIds: ["a", "absent"],
    add: [item("a"), item("d")],
    ingress: [
      { reference: { uri: "u" }, metadata, id: "d", sourceNode: "X.Y", content: 1, extra: 1 },
      { id: "b", sourceNode: "X.Y.Z", content: 2 },
    ],
  });
  const expected = [
    { id: "b", content: 2, metadata: { sourceNode: "X.Y.Z" } },
    item("c"),
    item("a"),
    { id: "d", content: 1, metadata: { sourceNode: "X.Y", k: 1 }, source: { uri: "u" } },
  ];
  assert.equal(JSON.stringify(items), JSON.stringify(expected));
  assertDeeplyFrozen(items);
});

test("a strict policy refuses to remove what is absent, or to remove twice", async () => {
  const strict = under({ missingRemoval: "reject" });
  for (const removeIds of [
    ["a", "x"],
    ["a", "a"],
  ]) {
    await assert.rejects(
      strict.update({ context: contextOf("a"), removeIds }),
      failure("MISSING_ITEM", `Cannot remove missing Context item: ${removeIds[1]}`),
    );
  }
});

const resolving = (resolve, sources, call) =>
  createContext({
    policy: { maxInlineBytes: 20 },
    services: { referenceResolver: { resolve } },
  }).load({ sources, resolveReferences: true }, call);

test("bare References are resolved one at a time, repeats included", async () => {
  const sources = [{ uri: "urn:a" }, { ...item("own"), source: { uri: "no" } }, { uri: "urn:a" }];
  const log = [];
  const { items } = await resolving(async (reference) => {
    log.push(sources.indexOf(reference));
    await nextTurn();
    return log.push("done");
  }, sources);
  assert.deepEqual(log, [0, "done", 2, "done"]);
  assert.deepEqual(items, [
    { id: URN_A, content: 4, source: { uri: "urn:a" }, metadata: { sourceType: "reference" } },
    sources[1],
  ]);
});

test("resolving needs a resolver, valid sources and valid answers", async () => {
  const sources = [{ uri: "u" }];
  await assert.rejects(
    load({ sources: [], resolveReferences: true }),
    failure("RESOLVER_UNAVAILABLE", "Reference resolver is not configured"),
  );
  await assert.rejects(
    resolving(assert.fail, [...sources, 1]),
    invalid("sources[1] must be an object"),
  );
  await assert.rejects(
    resolving(() => undefined, sources),
    invalidOutput("Resolver returned invalid content"),
  );
  await assert.rejects(
    resolving(() => "x".repeat(19), sources),
    failure("INLINE_LIMIT_EXCEEDED", "Resolved content exceeds inline byte limit"),
  );
});

test("an abort is noticed after the running resolver, and stops the next", async () => {
  const controller = new AbortController();
  const resolved = [];
  const resolve = async ({ uri }) => {
    controller.abort("stop");
    await nextTurn();
    return resolved.push(uri);
  };
  await assert.rejects(resolving(resolve, [{ uri: "a" }, { uri: "b" }], controller), same("stop"));
  assert.deepEqual(resolved, ["a"]);
});

test("an abort before or right after a call rejects it with the reason", async () => {
  await assert.rejects(load(null, { signal: AbortSignal.abort("early") }), same("early"));
  const controller = new AbortController();
  const loading = load({ sources: [] }, controller);
  controller.abort("late");
  await assert.rejects(loading, same("late"));
});

test("the other fields of an ingress entry are dropped unread", async () => {
  const extras = { raw: Buffer.from("a"), url: new URL("urn:a"), done: Promise.resolve() };
  const ingress = [{ id: "a", sourceNode: "A.B", content: "a", ...extras }];
  const context = await update({ context: contextOf(), ingress });
  assert.deepEqual(context, contextOf(item("a", { sourceNode: "A.B" })));
});
