// A failure that a Node returns must be dealt with, or the command exits with 1.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ANY_TOOL, chain, project, ref, toolNode } from "./support.mjs";

const host = `const tool = (name, execute, more) => ({ name, inputSchema: { type: "object" }, execute, ...more });
const done = { status: "success", content: "ok" };
export const tools = [
  tool("pay", async ({ ok }) => ok ? done : { status: "failed", error: { code: "DECLINED", message: "No funds" } }),
  tool("ask", async () => done, { requiresApproval: true }),
];`;
const HOST = ["--host", "host.mjs"];
const setUp = (t, definition) =>
  project(t, { "agent.json": definition, "host.mjs": host }, ANY_TOOL);

const op = (name, ...args) => ({ $op: name, args });
const pay = toolNode("pay", "pay");
const payEach = {
  ...toolNode("pay", "pay", { ok: ref("item") }),
  forEach: { items: [false, true, false] },
};
const note = (content, more) => ({
  id: "note",
  type: "CONTEXT.LOAD",
  input: { sources: [{ id: "n", content }] },
  ...more,
});
const agent = (graphs, loop) => ({ version: 1, id: "demo", graphs, ...(loop && { loop }) });
const call = (id, graph, input = null, dependsOn = []) => ({
  id,
  kind: "subgraph",
  graph,
  input,
  dependsOn,
});
const hasFailed = (path) => op("eq", ref(`${path}.status`), "failed");
const end = [{ end: "done" }];

/** One step pays and assigns `kept`, and the next gives `passed` to a Node. */
const throughState = (kept, passed) =>
  agent(
    { main: { nodes: [pay] }, tell: { nodes: [note(ref("input"))] } },
    {
      entry: "one",
      maxIterations: 2,
      state: { log: [] },
      steps: {
        one: { graph: "main", input: null, assign: { log: kept }, transitions: [{ next: "two" }] },
        two: { graph: "tell", input: passed, transitions: end },
      },
    },
  );

const handled = {
  "a require": chain([{ ...pay, require: { path: "error.code", equals: "DECLINED" } }]),
  "the output reads status": chain([pay], ref("nodes.pay.status")),
  "a template reads error": chain([pay], { $template: `Sorry: \${nodes.pay.error.message}` }),
  "a Node is given it": chain([pay, note([{ outcome: ref("nodes.pay") }])]),
  "a Node is given it as text": chain([pay, note(op("stringifyJson", ref("nodes.pay")))]),
  "OBSERVE is given it": chain([
    pay,
    { id: "see", type: "INTERACTION.OBSERVE", input: { result: ref("nodes.pay") } },
  ]),
  "a filter reads each status": chain([payEach], {
    $filter: { items: ref("nodes.pay"), when: hasFailed("item") },
  }),
  "a condition reads it": agent({
    main: {
      nodes: [pay, note("", { dependsOn: ["pay"] })],
      conditions: [{ from: "pay", to: "note", when: op("not", hasFailed("result")) }],
    },
  }),
  "until reads it": agent({
    main: {
      nodes: [pay],
      loops: [
        { entry: "pay", end: "pay", maxIterations: 2, until: op("not", hasFailed("result")) },
      ],
    },
  }),
  "another Graph reads it": agent({
    main: { nodes: [call("a", "paying"), call("b", "judging", { it: ref("nodes.a.pay") }, ["a"])] },
    paying: { nodes: [pay] },
    judging: { nodes: [note(ref("input.it.status"))] },
  }),
  "a Node gets it through the state": throughState(
    op("append", ref("state.log"), ref("result.pay")),
    op("first", ref("state.log")),
  ),
};

const unhandled = {
  "a constant output": [chain([pay], "Paid"), "pay"],
  "the default output": [agent({ main: { nodes: [pay] } }), "pay"],
  "a default in its place": [chain([pay, note({ $ref: "nodes.pay.content", default: "" })]), "pay"],
  "a status of another value": [
    chain([pay], { $ref: "nodes.pay.content.status", default: "" }),
    "pay",
  ],
  "only the number of elements": [
    chain([payEach, note(ref("nodes.pay.length"))]),
    "pay[0]",
    " (and 1 more)",
  ],
  "one of two calls of a Graph": [
    agent({
      main: {
        nodes: [call("a", "paying"), call("b", "paying")],
        output: ref("nodes.a.pay.status"),
      },
      paying: { nodes: [pay] },
    }),
    "b/pay",
  ],
  "a state that no Node gets": [
    throughState({ all: ref("result"), count: 1 }, ref("state.log.count")),
    "pay",
  ],
  "one of two steps of a Graph": [
    agent(
      { main: { nodes: [pay] } },
      {
        entry: "one",
        maxIterations: 2,
        state: {},
        steps: {
          one: {
            graph: "main",
            input: null,
            transitions: [{ when: hasFailed("result.pay"), next: "two" }, ...end],
          },
          two: { graph: "main", input: null, transitions: end },
        },
      },
    ),
    "pay",
  ],
};

for (const [name, definition] of Object.entries(handled)) {
  test(`dealt with: ${name}`, async (t) => {
    const { json } = setUp(t, definition);
    assert.deepEqual(await json(["check", "agent.json", ...HOST]), { problems: [], exit: 0 });
    const { exit, error } = await json(["run", "agent.json", ...HOST]);
    assert.deepEqual([exit, error], [0, undefined]);
  });
}

for (const [name, [definition, nodeId, more = ""]] of Object.entries(unhandled)) {
  test(`not dealt with: ${name}`, async (t) => {
    const { json } = setUp(t, definition);
    const { problems } = await json(["check", "agent.json", ...HOST]);
    assert.deepEqual(
      problems.map(({ severity, message }) => `${severity}: ${message}`),
      ["warning: nothing deals with a failure of pay"],
    );
    const { exit, status, error, unhandled } = await json(["run", "agent.json", ...HOST]);
    assert.deepEqual([exit, status, unhandled], [1, "completed", [error]]);
    assert.equal(
      error.message,
      `${nodeId} failed, and nothing dealt with it: DECLINED: No funds${more}`,
    );
    assert.equal(error.line, problems[0].line);
  });
}

test("a Node that was skipped has dealt with nothing", async (t) => {
  const conditions = [{ from: "pay", to: "note", when: ref("input") }];
  const nodes = [pay, note(ref("nodes.pay"), { dependsOn: ["pay"] })];
  const { ditto } = setUp(t, agent({ main: { nodes, conditions, output: "Paid" } }));
  const run = (input) => ditto(["run", "agent.json", ...HOST, "-q", "--input", input]);
  assert.deepEqual(await run("true"), { code: 0, stdout: "Paid\n", stderr: "" });
  const { code, stdout, stderr } = await run("false");
  assert.deepEqual([code, stdout], [1, "Paid\n"]);
  assert.match(stderr, /^agent.json:\d+:\d+: error: pay failed, and nothing dealt with it/);
});

test("a reference that a failure left missing is told with that failure", async (t) => {
  const { json } = setUp(t, chain([pay], ref("nodes.pay.content")));
  const { error } = await json(["run", "agent.json", ...HOST]);
  assert.equal(
    error.message,
    "missing reference nodes.pay.content: pay failed with DECLINED: No funds",
  );
});

test("a run without a failure is not warned of", async (t) => {
  const { ditto } = setUp(t, chain([toolNode("pay", "pay", { ok: true })], "Paid"));
  assert.deepEqual(await ditto(["run", "agent.json", ...HOST, "-q"]), {
    code: 0,
    stdout: "Paid\n",
    stderr: "",
  });
});

test("a failure before a resume or a fork counts, and so does a refusal", async (t) => {
  const { json } = setUp(t, chain([pay, toolNode("ask", "ask")], "Paid"));
  const failed = async (...words) => {
    const { exit, unhandled } = await json(words);
    return [exit, ...unhandled.map(({ message }) => message.split(" ")[0])];
  };
  assert.deepEqual(await failed("run", "agent.json", ...HOST, "--id", "r"), [3]);
  assert.deepEqual(await failed("resume", "r", "--deny", "ask"), [1, "pay", "ask"]);
  assert.deepEqual(await failed("resume", "r"), [1, "pay", "ask"]);
  await json(["fork", "r", "--id", "copy"]);
  assert.deepEqual(await failed("resume", "copy"), [1, "pay", "ask"]);
});

test("check knows which Nodes can fail, and where their status is", async (t) => {
  const node = (id, type, input = {}) => ({ id, type, input });
  const invoke = (id) => node(id, "INTERACTION.ACT.MCP", { operation: "invoke" });
  const nodes = [
    node("find", "MEMORY.QUERY"),
    node("list", "INTERACTION.ACT.MCP", { operation: "discover" }),
    invoke("bare"),
    { ...invoke("guarded"), require: { path: "result.status", equals: "success" } },
    invoke("passed"),
    note(ref("nodes.passed.result"), { dependsOn: ["passed"] }),
  ];
  const { problems } = await setUp(t, agent({ main: { nodes } })).json(["check", "agent.json"]);
  assert.deepEqual(
    problems.map(({ path, hint }) => [path, /"path": "(.*?)"/.exec(hint)[1]]),
    [
      ["/graphs/main/nodes/0", "status"],
      ["/graphs/main/nodes/2", "result.status"],
    ],
  );
});

test("a state that is assigned its own parts is not followed for ever", async (t) => {
  const tree = op("if", true, ref("state.log.left"), ref("state.log.right"));
  const { problems } = await setUp(t, throughState(tree, ref("state.log"))).json([
    "check",
    "agent.json",
  ]);
  assert.deepEqual(
    problems.map(({ code }) => code),
    ["UNHANDLED_FAILURE"],
  );
});
