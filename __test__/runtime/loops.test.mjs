import assert from "node:assert/strict";
import { test } from "node:test";
import vm from "node:vm";
import { graph, graphStep, loop } from "@codesoul-co/ditto";
import { runtimeWith, same, thrower, worker } from "../support/runtime.mjs";

const nodes = {
  "T.ADD": async (n) => n + 1,
  "T.FAIL": (error) => Promise.reject(error),
  "T.SCOPE": async (_, { execution }) => execution,
};
const single = (node) => graph(node).node("out", node, [], (input) => input);
const [add, fail, scope] = Object.keys(nodes).map(single);
const countTo = (limit) =>
  loop({ graph: add, bind: (n) => n, update: (_, { out }) => out, done: (n) => n >= limit });

test("a state Loop may use its whole budget, and no more", async () => {
  const runtime = runtimeWith(nodes);
  assert.equal(await runtime.loop(countTo(32), 0), 32);
  assert.equal(await runtime.loop({ ...countTo(0), graph: () => add }, 5), 6);
  await assert.rejects(runtime.loop(countTo(33), 0), { message: "Loop iteration limit reached" });
});

test("bad Loops and options are refused", async () => {
  const plan = { id: "p", plan: assert.fail };
  const cases = [
    [{ ...countTo(1), maxIterations: 0 }, {}, "maxIterations must be a positive integer"],
    [{ ...plan, id: " " }, {}, "Loop ID and positive maxIterations are required"],
    [plan, { checkpoint: {} }, "Use per-Graph checkpoints or a Loop stateCheckpoint"],
    [
      plan,
      { stateCheckpoint: {} },
      "Generator Loop checkpoints are unsupported; use an explicit state Loop",
    ],
    [plan, { signal: AbortSignal.abort(new Error("early")) }, "early"],
    [countTo(1), { workers: { "T.ADD": { out: "v" } } }, "Worker v does not expose T.ADD"],
    [
      {
        id: "p",
        *plan() {
          yield graphStep(add, 1);
        },
      },
      {},
      "Loop plan must yield graphStep invocations",
    ],
  ];
  for (const [definition, options, message] of cases) {
    await assert.rejects(runtimeWith(nodes).loop(definition, 0, options), { message });
  }
});

test("the Graphs of a state Loop share its execution id", async () => {
  const definition = {
    graph: scope,
    bind: () => 0,
    update: (all, { out }) => [...all, out.runId],
    done: (all) => all.length === 2,
  };
  assert.deepEqual(await runtimeWith(nodes).loop(definition, [], { executionId: "e" }), [
    '["e",0]',
    '["e",1]',
  ]);
});

test("a plan catches a Graph's own error and goes on", async () => {
  const failure = { not: "an Error" };
  const events = [];
  const definition = loop({
    id: "p",
    async *plan(n) {
      try {
        yield* graphStep(fail, failure);
      } catch (error) {
        assert.equal(error, failure);
      }
      return (yield* graphStep(add, await n)).out;
    },
  });
  assert.equal(
    await runtimeWith(nodes).loop(definition, 1, { onGraph: (event) => events.push(event) }),
    2,
  );
  assert.deepEqual(events[0], {
    loopId: "p",
    iteration: 0,
    graphId: "T.FAIL",
    nodes: ["out"],
    status: "started",
  });
  assert.deepEqual(
    events.map((it) => `${it.iteration} ${it.status}`),
    ["0 started", "0 failed", "1 started", "1 completed"],
  );
});

test("a plan cannot catch the budget, an abort or onGraph, but its finally runs", async () => {
  const controller = new AbortController();
  const cases = [
    [{}, { message: "Loop iteration limit reached" }],
    [{ onGraph: thrower("hook") }, same("hook")],
    [{ signal: controller.signal, onGraph: () => controller.abort("stop") }, same("stop")],
  ];
  for (const [options, expected] of cases) {
    const log = [];
    function* plan() {
      try {
        for (;;) yield* graphStep(add, 0);
      } catch {
        log.push("caught");
      } finally {
        log.push("finally");
        yield* graphStep(fail, "never run");
      }
    }
    await assert.rejects(
      runtimeWith(nodes).loop({ id: "p", maxIterations: 2, plan }, 0, options),
      expected,
    );
    assert.deepEqual(log, ["finally"]);
  }
});

test("a step's own signal fails only that step, and pins come from the Loop", async () => {
  const runtime = runtimeWith(nodes);
  runtime.register(worker({ "T.ADD": async (n) => n + 100 }), "other");
  function* plan() {
    try {
      yield* graphStep(add, 0, { signal: AbortSignal.abort(5) });
    } catch (reason) {
      return (yield* graphStep(add, reason)).out;
    }
  }
  const options = { signal: new AbortController().signal, workers: { "T.ADD": { out: "other" } } };
  assert.equal(await runtime.loop({ id: "p", plan }, 0, options), 105);
});

test("plans, binders and Graphs from node:vm work", async () => {
  const definition = vm.runInNewContext(
    `({ id: "p", *plan(n) {
      const rebuilt = { id: add.id, tasks: add.tasks.map((task) => ({ ...task, bind: (input) => input.n })) };
      return (yield* graphStep(rebuilt, { n })).out;
    } })`,
    { add, graphStep },
  );
  assert.equal(await runtimeWith(nodes).loop(definition, 1), 2);
});
