// Built-in Workers pass values on uncopied and recognise their own. A host must not be able to tell.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as ditto from "@codesoul-co/ditto";
import { createRetrievalWorker, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
import * as fc from "fast-check";
import { agent, node, op, ref, repeating } from "../support/agent.mjs";
import { model, reply } from "../support/models.mjs";
import { config, wrap } from "../support/runtime.mjs";
import { builtBy } from "./random-agents.mjs";

/** The five Workers, on ports whose answers spell out what they were asked. */
function builtIns() {
  const spell = (input) => JSON.stringify(input).slice(-300);
  const search = ({ target, query }) => ({
    target,
    candidates: [{ id: "c", content: spell(query) }],
  });
  const notes = { defaultStrategy: "keyword", providers: { keyword: { search } } };
  const execute = (values) => ({ status: "success", content: spell(values) });
  return [
    ditto.createContextWorker(),
    ditto.createMemoryWorker({
      store: { search: ({ query }) => [{ memory: { id: "m", content: spell(query) } }] },
    }),
    createRetrievalWorker({ providers: new RetrievalTargetRegistry({ notes }) }),
    ditto.createInferWorker({ providers: { only: { invoke: (it) => reply(spell(it.messages)) } } }),
    ditto.createInteractionWorker({ tools: [{ name: "probe", inputSchema: {}, execute }] }),
  ];
}

const WORDS = ["red", "Fox", "é", "上下", "\ud83d", "long ".repeat(40)];

/** A chain of calls, each fed by any Context and any text before it, run twice by a Loop. */
const conversations = builtBy((pick) => {
  const oneOf = (list) => list[pick(list.length)];
  const contexts = ["input"];
  const texts = [];
  const context = () => ref(oneOf(contexts));
  const text = () =>
    texts.length > 0 && pick(2) ? ref(oneOf(texts)) : `${oneOf(WORDS)} ${oneOf(WORDS)}`;
  const item = () => ({
    id: `i${pick(8)}`,
    content: text(),
    metadata: oneOf([{}, { priority: 1 }, { callId: "x" }, { pending: true }]),
  });
  const items = () => (pick(4) ? [item(), item()] : ref(`${oneOf(contexts)}.items`));
  /** Each gives the Node, its input, the list that its output joins, and the path to that. */
  const kinds = [
    () => ["CONTEXT.LOAD", { sources: items() }, contexts, ""],
    () => [
      "CONTEXT.UPDATE",
      { context: context(), add: items(), removeIds: [`i${pick(8)}`] },
      contexts,
      "",
    ],
    () => [
      "CONTEXT.SELECT",
      { context: context(), purpose: "infer", query: text(), limit: 2 + pick(6) },
      contexts,
      ".context",
    ],
    () => ["CONTEXT.COMPRESS", { context: context(), maxItems: 2 + pick(6) }, contexts, ""],
    () => [
      "INFER.REASONING.SAMPLE",
      { model, messages: [{ role: "user", content: text() }] },
      texts,
      ".output.message.content",
    ],
    () => ["MEMORY.SEARCH", { query: text() }, texts, ".output.0.memory.content"],
    () => [
      "RETRIEVAL.SEARCH",
      { query: { content: text() }, target: { name: "notes" } },
      texts,
      ".output.candidates.0.content",
    ],
    () => [
      "INTERACTION.ACT.TOOL",
      { call: { id: "c", name: "probe", arguments: context() } },
      texts,
      ".content",
    ],
  ];
  const nodes = [];
  for (let count = 2 + pick(8); count > 0; count--) {
    const [type, input, list, path] = oneOf(kinds)();
    const id = `n${nodes.length}`;
    nodes.push(
      node(
        id,
        nodes.map((it) => it.id),
        input,
        { type },
      ),
    );
    list.push(`nodes.${id}${path}`);
  }
  const loop = repeating({
    state: { context: { items: [{ id: "first", content: "red" }] }, rounds: [] },
    input: ref("state.context"),
    assign: {
      context: ref("result.context"),
      rounds: op("append", ref("state.rounds"), ref("result")),
    },
    until: op("eq", op("length", ref("state.rounds")), 2),
  });
  const output = {
    context: ref(contexts.at(-1)),
    all: [...contexts, ...texts].map((it) => ref(it)),
  };
  return agent({ nodes, output }, { loop });
});

/** Empties a value at every level, which fails for one that is frozen. */
function ruin(value) {
  if (Object(value) !== value) return;
  for (const key of Object.keys(value)) {
    ruin(value[key]);
    value[key] = null;
  }
}

const passing = (inner, ...values) => inner.execute(...values);

/** Nothing that the Worker sees or says is shared, and the wrapper's input is its own to change. */
async function copying(inner, type, input, context) {
  const copy = structuredClone(input);
  ruin(input);
  return structuredClone(await inner.execute(type, copy, context));
}

test("any conversation goes the same, whichever built-in Workers a host has wrapped", async () => {
  let finished = 0;
  const check = async (definition, wrappers) => {
    const outcome = (workers) =>
      ditto
        .compileAgent(definition)
        .run(ditto.createDitto({ config, sandbox: { tools: ["probe"] }, workers }), null)
        .catch(String);
    const expected = await outcome(builtIns());
    if (expected.rounds) finished++;
    const mixed = builtIns().map((it, index) => (wrappers[index] ? wrap(it, wrappers[index]) : it));
    assert.deepEqual(await outcome(mixed), expected);
    assert.deepEqual(await outcome(builtIns().map((it) => wrap(it, copying))), expected);
  };
  const wrappers = fc.array(fc.constantFrom(undefined, passing, copying), { minLength: 5 });
  await fc.assert(fc.asyncProperty(conversations, wrappers, check), { seed: 1, numRuns: 100 });
  assert.ok(finished > 70, "most conversations succeed");
});
