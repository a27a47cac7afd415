// When a Node's output is read, and for how long a run keeps it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, call, harness, node, op, ref } from "../support/agent.mjs";
import { same } from "../support/runtime.mjs";

/** What `input` gives for a Node that follows one whose output is `output`. */
async function after(output, input, graphs) {
  const source = node("source", [], null, { type: "T.SOURCE" });
  const reader = graphs
    ? call("reader", "inner", ["source"], input)
    : node("reader", ["source"], input);
  const definition = agent({ nodes: [source, reader], output: ref("nodes.reader") }, { graphs });
  return harness(definition, { nodes: { "T.SOURCE": () => output } }).run();
}

const field = (name, fallback) => ref(`nodes.source.${name}`, fallback);

test("a getter runs only if its reference is evaluated", async () => {
  const read = [];
  const getter = (name) => [name, { enumerable: true, get: () => read.push(name) && name }];
  const output = Object.defineProperties(
    { yes: true, none: [] },
    Object.fromEntries(["plain", "taken", "untaken", "short", "element", "spare"].map(getter)),
  );
  const input = [
    field("plain", field("spare")),
    op("if", field("yes"), field("taken"), field("untaken")),
    op("or", field("yes"), field("short")),
    { $map: { items: field("none"), value: field("element") } },
  ];
  assert.deepEqual(await after(output, input), ["plain", "taken", true, []]);
  assert.deepEqual(read, ["plain", "taken"]);
});

test("any number of references give their own values, also through a call", async () => {
  const output = Array.from({ length: 30 }, (_, n) => (n % 2 ? { n } : n));
  const input = [...output.map((_, n) => field(n)), field(0), field("1.n"), field("absent", "-")];
  const inner = { nodes: [node("a", [], ref("input"))], output: ref("nodes.a") };
  for (const graphs of [undefined, { inner }]) {
    assert.deepEqual(await after(output, input, graphs), [...output, 0, 1, "-"]);
  }
});

test("a getter runs for each reference, and a Proxy's trap gives the value", async () => {
  let count = 0;
  const output = {
    get next() {
      return ++count;
    },
    proxy: new Proxy({ n: 1 }, { get: (target, key) => target[key] * 10 }),
  };
  const input = [field("next"), field("proxy.n"), field("next")];
  assert.deepEqual(await after(output, input), [1, 10, 2]);
});

test("a throwing getter fails the run with its error, unless something before it does", async () => {
  const error = new Error("unreadable");
  const output = {
    get broken() {
      throw error;
    },
  };
  await assert.rejects(after(output, field("broken")), same(error));
  await assert.rejects(after(output, [field("absent"), field("broken")]), /missing reference/);
});

test("a Graph of a Loop sees none of the outputs of the one before", async () => {
  const nodes = [node("a", [], ref("input")), node("b", ["a"], ref("input"))];
  const conditions = [{ from: "a", to: "b", when: ref("result") }];
  const step = (input, assign, transition) => ({
    graph: "main",
    input,
    assign: { [assign]: ref("result") },
    transitions: [transition],
  });
  const loop = {
    entry: "first",
    maxIterations: 2,
    state: { first: null, second: null },
    steps: {
      first: step(true, "first", { next: "second" }),
      second: step(false, "second", { end: "done" }),
    },
  };
  assert.deepEqual(await harness(agent({ nodes, conditions }, { loop })).run(), {
    first: { a: true, b: true },
    second: { a: false, b: null },
  });
});
