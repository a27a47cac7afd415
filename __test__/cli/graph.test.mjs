// `ditto graph`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agent, call, node, op, ref } from "../support/agent.mjs";
import { projectRoot } from "../support/process.mjs";
import { project } from "./support.mjs";

/** Gives the lines after `flowchart TB`, less those that only set a direction. */
async function chart(t, definition) {
  const { ditto } = project(t, { "agent.json": definition });
  const { code, stdout, stderr } = await ditto(["graph", "agent.json"]);
  assert.deepEqual([code, stderr], [0, ""]);
  const [first, ...lines] = stdout.trimEnd().split("\n");
  assert.equal(first, "flowchart TB");
  return lines.map((line) => line.slice(2)).filter((line) => line.trim() !== "direction TB");
}

/** The label of a connection that has the condition `when`. */
async function labelOf(t, when) {
  const conditions = [{ from: "a", to: "b", when }];
  const lines = await chart(t, agent({ nodes: [node("a"), node("b", ["a"])], conditions }));
  return lines.at(-1).match(/^n1 -->\|"if (.*)"\| n2$/)[1];
}

const decoded = (label) =>
  label.replace(/#(quot|\d+);/g, (_, code) => (code === "quot" ? '"' : String.fromCodePoint(code)));

test("each call holds the nodes of its Graph", async (t) => {
  const traits = { join: "any", forEach: { items: [] }, retry: { maxAttempts: 3 } };
  const main = {
    nodes: [node("last", ["two"], 1, traits), call("one", "part"), call("two", "part", ["one"])],
  };
  assert.deepEqual(await chart(t, agent(main, { graphs: { part: { nodes: [node("x")] } } })), [
    'subgraph n1["one · Graph part"]',
    '  n2("x<br>T.ECHO")',
    "end",
    'subgraph n3["two · Graph part"]',
    '  n4("x<br>T.ECHO")',
    "end",
    'n5("last<br>T.ECHO<br>after any, for each, up to 3 attempts")',
    "n1 --> n3",
    "n3 --> n5",
  ]);
});

test("conditions label their connections, also from the input and to the output", async (t) => {
  const main = {
    nodes: [node("a", [], ref("input"))],
    output: [ref("nodes.a"), ref("input")],
    conditions: [
      { from: "@input", to: "a", when: ref("input.go") },
      { from: "a", to: "@output", when: ref("result.ok") },
      { from: "@input", to: "@output", when: false },
    ],
  };
  assert.deepEqual(await chart(t, agent(main)), [
    'n1("a<br>T.ECHO")',
    'n2(["#64;input"])',
    'n3(["#64;output"])',
    'n2 -->|"if input.go"| n1',
    'n1 -->|"if result.ok"| n3',
    'n2 -->|"if false"| n3',
  ]);
});

test("a local loop holds its range, and an arrow into its middle names the node", async (t) => {
  const main = {
    nodes: [node("a"), node("b", ["a", "side"]), node("c", ["b"]), node("side"), node("d", ["b"])],
    loops: [
      { entry: "b", end: "b", maxIterations: 2 },
      { entry: "a", end: "c", maxIterations: 5, until: ref("result") },
    ],
  };
  assert.deepEqual(await chart(t, agent(main)), [
    'subgraph n1["repeat up to 5× · until result"]',
    '  n2("a<br>T.ECHO")',
    '  subgraph n3["repeat 2×"]',
    '    n4("b<br>T.ECHO")',
    "  end",
    '  n5("c<br>T.ECHO")',
    "  n2 --> n3",
    "  n3 --> n5",
    "end",
    'n6("side<br>T.ECHO")',
    'n7("d<br>T.ECHO")',
    'n6 -->|"to b"| n1',
    'n1 -->|"from b"| n7',
  ]);
});

test("the Loop stands beside its Graphs, and beside one that nothing uses", async (t) => {
  const transitions = [
    { when: ref("result.good"), end: "done" },
    { when: ref("result.close"), next: "check" },
    { next: "write" },
  ];
  const steps = {
    check: { graph: "main", input: null, transitions },
    write: { graph: "main", input: null, transitions: [{ next: "check" }] },
  };
  const loop = { entry: "write", maxIterations: 4, state: {}, while: ref("state.on"), steps };
  const graphs = { spare: { nodes: [node("y")] } };
  assert.deepEqual(await chart(t, agent({ nodes: [node("x")] }, { graphs, loop })), [
    'subgraph n1["Loop · at most 4× · while state.on"]',
    '  n2(["start"])',
    '  n3[["check<br>runs main"]]',
    '  n4[["write<br>runs main"]]',
    '  n5(["end done"])',
    "  n2 --> n4",
    '  n3 -->|"(1) result.good"| n5',
    '  n3 -->|"(2) result.close"| n3',
    '  n3 -->|"else"| n4',
    "  n4 --> n3",
    "end",
    'subgraph n6["Graph main"]',
    '  n7("x<br>T.ECHO")',
    "end",
    'subgraph n8["Graph spare"]',
    '  n9("y<br>T.ECHO")',
    "end",
  ]);
});

test("a condition reads as a formula", async (t) => {
  const large = { $filter: { items: ref("result"), when: op("gt", ref("item"), op("add", 1, 2)) } };
  const when = op(
    "and",
    op("not", ref("input.off", false)),
    op("contains", large, { n: [{ $literal: { $ref: null } }] }),
  );
  assert.equal(
    decoded(await labelOf(t, when)),
    '(not (input.off ?? false)) and contains(filter(result, item > (1 + 2)), {n: [{"$ref":null}]})',
  );
});

test("a long condition is cut between characters", async (t) => {
  const label = decoded(await labelOf(t, op("eq", "😀".repeat(5000), 1)));
  assert.equal(label, `"${"😀".repeat(159)}…`);
});

test("text in a label means nothing to Mermaid", async (t) => {
  const text = '"| x <b> `*a*` _b_ $$c$$ %%{init}%% fa:fa-car #35; &lt; direction TB \n \u001b';
  const label = await labelOf(t, op("eq", text, 1));
  assert.equal(decoded(label), `${JSON.stringify(text)} = 1`);
  assert.doesNotMatch(label.replace(/#\w+;/g, "0"), /["|<>`*$%:#;&{}\\]| _|direction /);
});

test("an id may be one of Mermaid's keywords", async (t) => {
  assert.deepEqual(await chart(t, agent({ nodes: [node("end"), node("_x_", ["end"])] })), [
    'n1("end<br>T.ECHO")',
    'n2("#95;x_<br>T.ECHO")',
    "n1 --> n2",
  ]);
});

test("the chart of docs/reports.md is that of its example", async (t) => {
  const page = readFileSync(join(projectRoot, "docs/reports.md"), "utf8");
  const [, file, shown] = page.match(/`ditto graph (\S+)`:\s+```mermaid\n(.*?)```/s);
  const { stdout } = await project(t).ditto(["graph", join(projectRoot, file)]);
  assert.equal(stdout, shown);
});

test("--json holds the same chart, and a faulty definition gives none", async (t) => {
  const { ditto } = project(t, {
    "good.json": agent({ nodes: [node("a")] }),
    "bad.json": agent({ nodes: [node("a", ["b"])] }),
  });
  assert.deepEqual(JSON.parse((await ditto(["graph", "good.json", "--json"])).stdout), {
    mermaid: 'flowchart TB\n  n1("a<br>T.ECHO")',
  });
  const { code, stdout, stderr } = await ditto(["graph", "bad.json"]);
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /unknown dependency b/);
});
