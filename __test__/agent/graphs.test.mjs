import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAgent, ExecutionGraph } from "@codesoul-co/ditto";
import { agent, call, harness, invalidAt, node, op, ref } from "../support/agent.mjs";
import { worker } from "../support/runtime.mjs";

const dependenciesOf = (definition) =>
  compileAgent(definition)
    .graphs.main.tasks.map((task) => `${task.id}(${task.dependencies})`)
    .join(" ");
const counter = (id, dependsOn) => node(id, dependsOn, 0, { type: "T.COUNT" });
const gate = (from, to, when) => ({ from, to, when });
const range = (entry, end, maxIterations, until) => ({
  entry,
  end,
  maxIterations,
  ...(until && { until }),
});
const atLeast = (count) => op("gte", ref("result"), count);

/** Runs a definition as compiled, and again as a plan over its public tasks; they must agree. */
async function outcome(definition, input = null) {
  const [direct, planned] = [harness(definition), harness(definition)];
  const result = await direct.run(input);
  assert.deepEqual(await planned.runtime.loop(planned.compiled.plan, input), result);
  assert.deepEqual(planned.ran, direct.ran);
  return [result, direct.ran.join(" ")];
}

test("nodes take the canonical order, and the default output holds the Workers' own values", async () => {
  const nodes = [
    node("tail", ["mid"]),
    node("mid", ["r2"]),
    node("side", ["r1"]),
    node("r1"),
    node("r2"),
  ];
  const own = {};
  const result = await harness(agent({ nodes }), { nodes: { "T.ECHO": () => own } }).run();
  assert.deepEqual(Object.keys(result), ["r1", "r2", "side", "mid", "tail"]);
  assert.ok(result.tail === own && !Object.isFrozen(result));
});

test("require stops the run, naming the declaration and keeping the output", async () => {
  const child = {
    nodes: [node("a", [], ref("input"), { require: { path: "status.0", equals: { ok: null } } })],
  };
  const { run, ran } = harness(
    agent(
      { nodes: [call("c", "child", [], ref("input")), node("after", ["c"])] },
      { graphs: { child } },
    ),
  );
  await assert.rejects(run({ status: [{}] }), {
    ...invalidAt("/graphs/child/nodes/0/require", "output requirement failed: status.0"),
    cause: { status: [{}] },
  });
  assert.deepEqual(ran, ["c/a"]);
  assert.equal((await run({ status: [{ ok: null }] })).after, "after");
});

test("calls are expanded in place, each with its own data", async () => {
  const child = {
    nodes: [node("x", [], ref("input")), node("y", ["x"], op("add", ref("nodes.x"), 1))],
    output: ref("nodes.y"),
  };
  const main = {
    nodes: [
      node("a", [], 1),
      call("c", "child", ["a"], ref("nodes.a")),
      call("d", "child", ["c"], ref("nodes.c")),
      node("z", ["d"], ref("nodes.d")),
    ],
  };
  const definition = agent(main, { graphs: { child } });
  assert.equal(
    dependenciesOf(definition),
    "a() c/x(a) c/y(a,c/x) d/x(c/x,c/y) d/y(c/x,c/y,d/x) z(d/x,d/y)",
  );
  assert.deepEqual((await outcome(definition))[0], { a: 1, c: 2, d: 3, z: 3 });
  const { sourceMap } = compileAgent(definition);
  assert.deepEqual(sourceMap.main["d/y"], {
    graphId: "child",
    nodeId: "y",
    path: "/graphs/child/nodes/1",
    invocationPath: ["d", "y"],
  });
  assert.ok(
    [sourceMap, sourceMap.main, sourceMap.main.a, sourceMap.main.a.invocationPath].every(
      Object.isFrozen,
    ),
  );

  child.output = [ref("input")];
  assert.match(dependenciesOf(definition), /z\(a,c\/x,c\/y,d\/x,d\/y\)$/);
});

test("a call's input and output are evaluated when something stands behind them", async () => {
  const broken = { nodes: [node("x")], output: ref("nodes.x.no") };
  const run = (main) => harness(agent(main, { graphs: { broken } })).run();
  assert.equal(await run({ nodes: [call("c", "broken")], output: 1 }), 1);
  await assert.rejects(
    run({ nodes: [call("c", "broken"), node("z", ["c"])], output: 1 }),
    /missing reference nodes.x.no/,
  );
  await assert.rejects(
    run({ nodes: [call("c", "broken", [], ref("input.no"))], output: 1 }),
    /missing reference input.no/,
  );
});

test("a chain of 3,000 calls that pass their input on runs, and its last binder works alone", async () => {
  const child = { nodes: [node("x")], output: op("add", ref("input"), 1) };
  const nodes = Array.from({ length: 3000 }, (_, n) =>
    call(`c${n}`, "child", n ? [`c${n - 1}`] : [], ref(n ? `nodes.c${n - 1}` : "input")),
  );
  const { run, compiled } = harness(
    agent(
      { nodes: [...nodes, node("z", ["c2999"], ref("nodes.c2999"))], output: ref("nodes.z") },
      { graphs: { child } },
    ),
  );
  assert.equal(await run(0), 3000);
  const last = compiled.graphs.main.tasks.at(-1);
  assert.equal(last.bind(0, Object.fromEntries(last.dependencies.map((id) => [id, "x"]))), 3000);
});

test("two calls of 3,000 leaves each wait for one another without nine million edges", async () => {
  const child = { nodes: Array.from({ length: 3000 }, (_, n) => node(`n${n}`)), output: 1 };
  const { run, ran } = harness(
    agent({ nodes: [call("a", "child"), call("b", "child", ["a"])] }, { graphs: { child } }),
  );
  assert.deepEqual([await run(), ran[2999], ran[3000]], [{ a: 1, b: 1 }, "a/n2999", "b/n0"]);
});

test("a false gate skips its node and all that depends on it", async () => {
  const main = {
    nodes: [
      node("test", [], ref("input")),
      node("yes", ["test"], null),
      node("no", ["test"]),
      node("join", ["yes", "no"], ref("input.no")),
    ],
    conditions: [
      gate("test", "yes", ref("result")),
      gate("test", "no", op("not", ref("result"))),
      gate("yes", "join", "never evaluated"),
    ],
  };
  assert.deepEqual(await outcome(agent(main), false), [
    { test: false, yes: null, no: "no", join: null },
    "test no",
  ]);
  const chosen = agent({ ...main, output: [ref("nodes.yes", "skipped"), ref("nodes.no.deep.er")] });
  assert.deepEqual(await outcome(chosen, true), [[null, null], "test yes"]);
  const { compiled, runtime, run } = harness(chosen);
  assert.deepEqual(
    { ...(await runtime.run(compiled.graphs.main, true)) },
    { test: true, yes: null },
  );
  await assert.rejects(
    run(1),
    invalidAt("/graphs/main/conditions/0/when", "condition must return a boolean"),
  );
});

test("a skipped call has no value, but skips inside a call stop at its output", async () => {
  const child = {
    nodes: [node("x", [], ref("input"))],
    conditions: [gate("@input", "x", ref("result"))],
    output: { x: ref("nodes.x", "none") },
  };
  const main = {
    nodes: [call("c", "child", [], ref("input.inner")), node("z", ["c"], ref("nodes.c.x"))],
    conditions: [gate("@input", "c", ref("input.outer"))],
  };
  const definition = agent(main, { graphs: { child } });
  assert.deepEqual(await outcome(definition, { outer: false }), [{ c: null, z: null }, ""]);
  assert.deepEqual(await outcome(definition, { outer: true, inner: false }), [
    { c: { x: "none" }, z: "none" },
    "z",
  ]);
});

test("a gate to the output hides a value without stopping its node", async () => {
  const main = {
    nodes: [node("a")],
    output: [ref("nodes.a", "hidden"), ref("input")],
    conditions: [gate("a", "@output", ref("input")), gate("@input", "@output", ref("result"))],
  };
  assert.deepEqual(await outcome(agent(main), false), [["hidden", null], "a"]);
  assert.deepEqual(await outcome(agent(main), true), [["a", true], "a"]);
});

test("nested local loops unroll inner first", async () => {
  const main = {
    nodes: [counter("a"), counter("b", ["a"]), node("side", ["a"], ref("nodes.a"))],
    loops: [range("a", "b", 2), range("b", "b", 3)],
  };
  assert.deepEqual(await outcome(agent(main)), [
    { a: 5, b: 8, side: 5 },
    "a#0.0.0 b#0.1.0#0.0.0 b#0.1.1#0.0.0 b#0.0.0 a b#0.1.0 b#0.1.1 b side",
  ]);
  const child = { nodes: [counter("w")], loops: [range("w", "w", 2, atLeast(9))] };
  const definition = agent(
    { nodes: [call("c", "child"), node("z", ["c"])] },
    { graphs: { child } },
  );
  assert.equal(dependenciesOf(definition), "c/w#1.0.0() c/w(c/w#1.0.0) z(c/w)");
  assert.deepEqual(compileAgent(definition).sourceMap.main["c/w#1.0.0"].invocationPath, ["c", "w"]);
});

test("until stops the rounds, and the plain ids hold the last values", async () => {
  const child = { nodes: [counter("x"), counter("y", ["x"])], output: ref("nodes.y") };
  const main = {
    nodes: [counter("a"), call("c", "child", ["a"]), node("z", ["c"], ref("nodes.c"))],
    loops: [range("a", "c", 4, atLeast(6))],
  };
  assert.deepEqual(await outcome(agent(main, { graphs: { child } })), [
    { a: 4, c: 6, z: 6 },
    "a#0.0.0 c/x#0.0.0 c/y#0.0.0 a#0.0.1 c/x#0.0.1 c/y#0.0.1 z",
  ]);
  const nested = {
    nodes: [counter("a"), counter("b", ["a"])],
    loops: [range("a", "b", 3, atLeast(5)), range("b", "b", 3, atLeast(3))],
  };
  assert.deepEqual((await outcome(agent(nested)))[0], { a: 4, b: 5 });
});

test("until is not asked after the last round, nor about a skipped end", async () => {
  assert.deepEqual(
    await outcome(agent({ nodes: [counter("a")], loops: [range("a", "a", 1, "no boolean")] })),
    [{ a: 1 }, "a"],
  );
  const main = {
    nodes: [counter("a"), node("b", ["a"])],
    conditions: [gate("a", "b", atLeast(2))],
    loops: [range("a", "b", 4, true)],
  };
  assert.deepEqual(await outcome(agent(main)), [{ a: 2, b: "b" }, "a#0.0.0 a#0.0.1 b#0.0.1"]);
});

test("a binding covers every round unless one has its own, and any id can go unbound", async () => {
  const main = { nodes: [node("a"), node("toString", ["a"])], loops: [range("a", "a", 3)] };
  const { runtime, run, compiled } = harness(
    agent(main, { deployment: { bindings: { main: { a: "other", "a#0.0.1": "w" } } } }),
  );
  const served = [];
  runtime.register(
    worker({ "T.ECHO": async (_, { execution }) => served.push(execution.nodeId) }),
    "other",
  );
  await run();
  assert.deepEqual(served, ["a#0.0.0", "a"]);
  assert.ok(compiled.graphs.main instanceof ExecutionGraph);
  assert.deepEqual(
    compiled.graphs.main.tasks.map((task) => task.bindingId),
    ["a", "a", "a", undefined],
  );
});

test("until is not asked within a call that was skipped", async () => {
  const child = { nodes: [counter("w")], loops: [range("w", "w", 2, ref("result.done"))] };
  const main = {
    nodes: [call("c", "child", [], ref("input"))],
    conditions: [gate("@input", "c", false)],
  };
  assert.deepEqual(await outcome(agent(main, { graphs: { child } })), [{ c: null }, ""]);
});
