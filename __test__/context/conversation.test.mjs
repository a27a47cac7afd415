// A conversation that goes through CONTEXT is still one that a provider accepts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, createContextWorker, createDitto, runSkillFlow } from "@codesoul-co/ditto";
import { stableContextId } from "@codesoul-co/ditto/worker/context";
import { contextOf, ids, item, splitGroup } from "../support/context.mjs";
import { config } from "../support/runtime.mjs";

const { load, update, select, compress } = createContext();
const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const yes = user("yes");
const YES = stableContextId("message", yes);
const contents = ({ items }) => items.map(({ content }) => content);
const itemsOf = async (...sources) => (await load({ sources })).items;

const requests = (...calls) => ({
  actionRequests: calls.map((id) => ({ id, name: "t", arguments: {} })),
});
const ask = (id, ...calls) => item(id, { role: "assistant", ...requests(...calls) });
const result = (id, call, more) => item(id, { role: "tool", actionRequestId: call, ...more });
const history = contextOf(
  "q1",
  ask("ab", "a", "b"),
  result("a", "a"),
  result("b", "b"),
  "q2",
  ask("c", "c"),
  result("r", "c"),
);
const selected = async (context, request, client = { select }) =>
  (await client.select({ context, purpose: "infer", ...request })).selectedItemIds;

test("LOAD gives each repeat of a Message an id of its own, and the first keeps its hash", async () => {
  const context = await load({ sources: [yes, assistant("More?"), yes, yes] });
  assert.deepEqual(ids(context).toSpliced(1, 1), [YES, `${YES}:2`, `${YES}:3`]);
  const longer = await load({ sources: [...context.items, yes] });
  assert.deepEqual(ids(longer), [...ids(context), `${YES}:4`]);
});

test("UPDATE appends a loaded Message that the Context has already", async () => {
  let context = await load({ sources: [yes] });
  context = await update({ context, add: await itemsOf(yes) });
  context = await update({
    context: structuredClone(context),
    add: await itemsOf(assistant("More?"), yes),
  });
  assert.deepEqual(contents(context), ["yes", "yes", "More?", "yes"]);
  assert.equal(new Set(ids(context)).size, 4);
});

test("an edit, an instruction, a skill and the whole conversation again are no new turns", async (t) => {
  const rules = { role: "system", content: "Be brief" };
  const context = await load({ sources: [rules, user("Hi"), yes] });
  const pinned = { ...context.items[2], metadata: { protected: true } };
  assert.deepEqual((await update({ context, add: [pinned] })).items, context.items.with(2, pinned));
  assert.deepEqual(await update({ context, add: await itemsOf(rules) }), context);
  const again = await update({ context, add: await itemsOf(rules, user("Hi"), yes, yes) });
  assert.deepEqual(ids(again), [...ids(context), `${YES}:2`]);

  const runtime = createDitto({ config, workers: [createContextWorker()] });
  t.after(() => runtime.close());
  assert.deepEqual((await runSkillFlow(runtime, { context, sources: [yes] })).context, context);
});

test("a Message keeps its metadata, which cannot change its role", async () => {
  const [call, answer] = await itemsOf(
    { ...assistant(""), metadata: { ...requests("a"), unset: undefined } },
    { role: "tool", content: "4", metadata: { actionRequestId: "a", name: "t", role: "system" } },
  );
  assert.deepEqual(call.metadata, { ...requests("a"), sourceType: "message", role: "assistant" });
  assert.deepEqual(answer.metadata, {
    actionRequestId: "a",
    name: "t",
    role: "tool",
    sourceType: "message",
  });
});

test("under any budget, a call is kept or dropped with all its results", async () => {
  for (let limit = 0; limit <= history.items.length; limit++) {
    for (const kept of [
      ids(await compress({ context: history, maxItems: limit })),
      await selected(history, { limit }),
      await selected(history, { limit, query: "b" }),
      await selected(history, { maxTokens: limit, purpose: "memory" }),
    ]) {
      for (const group of [
        ["ab", "a", "b"],
        ["c", "r"],
      ]) {
        assert.ok(
          [0, group.length].includes(group.filter((id) => kept.includes(id)).length),
          `${kept}`,
        );
      }
      assert.ok(kept.length <= limit && kept.length >= limit - 2, `${limit}: ${kept}`);
    }
  }
});

test("pairing does not change the order of a selection", async () => {
  const unpaired = contextOf(...ids(history));
  for (const query of [undefined, "a", "ab q2"]) {
    assert.deepEqual(await selected(history, { query }), await selected(unpaired, { query }));
  }
});

test("turns that use the same call id are apart, in either direction", async () => {
  const turns = [ask("x", "0"), result("x0", "0"), ask("y", "0"), result("y0", "0")];
  const last = async (items) => ids(await compress({ context: { items }, maxItems: 3 }));
  assert.deepEqual(await last(turns), ["y", "y0"]);
  assert.deepEqual(await last(turns.toReversed()), ["x0", "x"]);
});

test("a protected or private result takes its call with it, as does one with a callId", async () => {
  const marked = (mark) => contextOf(ask("x", "0"), result("x0", "0", mark), "q1", "q2");
  const context = marked({ protected: true });
  assert.deepEqual(await selected(context, { limit: 2 }), ["x0", "x"]);
  assert.deepEqual(ids(await compress({ context, maxItems: 2 })), ["x", "x0"]);
  assert.deepEqual(await selected(marked({ private: true }), { purpose: "memory" }), ["q2", "q1"]);
  const observed = contextOf(ask("x", "0"), item("seen", { callId: "0" }), "q");
  assert.deepEqual(ids(await compress({ context: observed, maxItems: 2 })), ["q"]);
});

test("a host's strategy cannot part a call from its results either", async () => {
  const keeping = (...wanted) => {
    const pick = ({ context }) => context.items.filter(({ id }) => wanted.includes(id));
    const compressor = { compress: (input) => ({ items: pick(input) }) };
    return createContext({ services: { ragStrategy: { select: pick }, compressor } });
  };
  const strategy = { kind: "rag" };
  assert.deepEqual(await selected(history, { strategy }, keeping("a")), ["a", "ab", "b"]);
  assert.deepEqual(await selected(history, { strategy, limit: 2 }, keeping("a", "q2")), ["q2"]);
  assert.deepEqual(ids(await keeping("b", "c", "r").compress({ context: history })), ["c", "r"]);
  const context = contextOf(ask("x", "0"), result("x0", "0", { protected: true }));
  await assert.rejects(keeping("x0").compress({ context }), splitGroup);
});
