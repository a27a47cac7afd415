// A call's broken input or output fails the run where it is first due, even if nothing reads it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, call, harness, invalidAt, node, ref } from "../support/agent.mjs";

const graphs = {
  broken: { nodes: [node("x")], output: ref("nodes.x.absent") },
  closed: {
    nodes: [node("x"), node("y", ["x"])],
    conditions: [{ from: "x", to: "y", when: false }],
  },
  unopened: {
    nodes: [node("x", [], ref("input"))],
    conditions: [{ from: "@input", to: "x", when: false }],
  },
};
const brokenOutput = invalidAt("/graphs/broken/output", "missing reference nodes.x.absent");
const shut = (from, to) => ({ from, to, when: false });
const skipped = [node("a"), node("off", ["a"])];

const cases = {
  "a further round, though `until` does not read it": {
    main: {
      nodes: [call("c", "broken")],
      loops: [{ entry: "c", end: "c", maxIterations: 5, until: false }],
    },
    ran: ["c/x#0.0.0"],
  },
  "a node that another dependency would skip": {
    main: {
      nodes: [...skipped, call("c", "broken"), node("z", ["off", "c"])],
      conditions: [shut("a", "off")],
    },
    ran: ["a", "c/x"],
  },
  "a call that another dependency would skip": {
    main: {
      nodes: [...skipped, call("c", "broken"), call("z", "closed", ["off", "c"])],
      conditions: [shut("a", "off")],
    },
    ran: ["a", "c/x"],
  },
  "a node whose condition is false": {
    main: { nodes: [call("c", "broken"), node("z", ["c"])], conditions: [shut("c", "z")] },
    ran: ["c/x"],
  },
  "a join of any, whose connections are all shut": {
    main: {
      nodes: [call("c", "broken"), node("z", ["c"], null, { join: "any" })],
      conditions: [shut("c", "z")],
    },
    ran: ["c/x"],
  },
  "an output whose condition is false": {
    main: {
      nodes: [call("c", "broken")],
      output: ref("nodes.c"),
      conditions: [shut("c", "@output")],
    },
    ran: ["c/x"],
  },
};

for (const [name, { main, ran }] of Object.entries(cases)) {
  test(`a broken child output fails ${name}`, async () => {
    const definition = agent({ output: "done", ...main }, { graphs });
    const whole = harness(definition);
    await assert.rejects(whole.run(), brokenOutput);
    assert.deepEqual(whole.ran, ran);
    if (main.output) return;
    const { runtime, compiled } = harness(definition);
    await assert.rejects(runtime.run(compiled.graphs.main, null), brokenOutput);
  });
}

test("a broken call input fails a child that skips all of its nodes", async () => {
  const main = { nodes: [call("c", "unopened", [], ref("input.absent"))], output: "done" };
  await assert.rejects(
    harness(agent(main, { graphs })).run({}),
    invalidAt("/graphs/main/nodes/0/input", "missing reference input.absent"),
  );
});

test("the output of a call that was skipped is never due", async () => {
  const nodes = [node("a"), call("c", "broken", ["a"]), node("z", ["c"])];
  const { run } = harness(agent({ nodes, conditions: [shut("a", "c")] }, { graphs }));
  assert.deepEqual(await run(), { a: "a", c: null, z: null });
});

test("a dependent of a looping call sees its last round, also from its own outputs alone", async () => {
  const count = {
    nodes: [node("n", [], null, { type: "T.COUNT" }), node("side", ["n"], ref("nodes.n"))],
    loops: [{ entry: "n", end: "n", maxIterations: 3 }],
  };
  const nodes = [call("c", "count"), node("z", ["c"], ref("nodes.c"))];
  const definition = agent({ nodes }, { graphs: { count } });
  assert.deepEqual((await harness(definition).run()).z, { n: 3, side: 3 });
  const { runtime, compiled } = harness(definition);
  assert.deepEqual((await runtime.run(compiled.graphs.main, null)).z, { n: 3, side: 3 });
});
