// Random Graphs and Loops, whose calls end in any order, fail or are aborted, against plain models.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import * as fc from "fast-check";
import { harness } from "../support/agent.mjs";
import { nextTurn, runtimeWith } from "../support/runtime.mjs";
import { answer, definitions, model } from "./random-agents.mjs";

const concurrencies = fc.constantFrom(1, 2, 3, Infinity);
const choices = fc.infiniteStream(fc.noBias(fc.nat(9999)));
/** What happens instead of a success, by the number of the call that is about to end. */
const mishaps = fc.dictionary(fc.nat(11).map(String), fc.constantFrom("failure", "abort"), {
  maxKeys: 2,
});

/** Holds each call of a run until `endOne` ends it. `errors` has those that the run has met. */
function puppet(mishapAt, choices) {
  const controller = new AbortController();
  const running = [];
  const errors = [];
  let ended = 0;
  let outcome;
  return {
    signal: controller.signal,
    running,
    errors,
    hold: (id, output) =>
      new Promise((resolve, reject) => running.push({ id, output, resolve, reject })),
    follow(run) {
      run.then(
        (result) => (outcome = { result }),
        (error) => (outcome = { error }),
      );
    },
    async endOne() {
      assert.equal(outcome, undefined, "a run outlasts its calls");
      const [call] = running.splice(choices.next().value % running.length, 1);
      const mishap = mishapAt[ended++];
      const error = mishap && new Error(`${mishap} at ${call.id}`);
      if (error) errors.push(error);
      if (mishap === "abort") controller.abort(error);
      if (mishap === "failure") call.reject(error);
      else call.resolve(call.output);
      await nextTurn();
      return call;
    },
    assertEnded(result, error) {
      assert.deepEqual([running, outcome], [[], error ? { error } : { result }]);
      assert.deepEqual(getEventListeners(controller.signal, "abort"), []);
    },
  };
}

const dags = fc.array(fc.array(fc.nat(), { maxLength: 3 }), { maxLength: 12 }).map((dag) =>
  dag.map((picks, n) => ({
    id: `t${n}`,
    node: "T.ECHO",
    dependencies: n ? [...new Set(picks.map((pick) => `t${pick % n}`))] : [],
    bind: () => `t${n}`,
  })),
);

test("a Loop of any Graphs starts tasks as one queue would, and none after a mishap", async () => {
  const check = async (graphs, concurrency, mishapAt, choices) => {
    const calls = puppet(mishapAt, choices);
    const loop = {
      graph: (orders) => ({ id: "g", tasks: graphs[orders.length] }),
      bind: () => null,
      update: (orders, outputs) => [...orders, Object.keys(outputs)],
      done: (orders) => orders.length === graphs.length,
    };
    const runtime = runtimeWith({ "T.ECHO": calls.hold });
    calls.follow(runtime.loop(loop, [], { concurrency, signal: calls.signal }));
    await nextTurn();

    const orders = [];
    for (const tasks of graphs) {
      if (calls.errors.length > 0) break;
      const finished = [];
      const isReady = ({ dependencies }) => dependencies.every((it) => finished.includes(it));
      let queue = tasks.filter(isReady).map((it) => it.id);
      while (queue.length > 0) {
        const started = queue.slice(0, concurrency);
        assert.deepEqual(
          calls.running.map((it) => it.id),
          started,
        );
        const { id } = await calls.endOne();
        finished.push(id);
        const released = tasks.filter((it) => it.dependencies.includes(id) && isReady(it));
        if (calls.errors.length > 0) queue = started;
        else queue.push(...released.map((it) => it.id));
        queue = queue.filter((it) => it !== id);
      }
      orders.push(finished);
    }
    calls.assertEnded(orders, calls.errors[0]);
  };
  const graphs = fc.array(dags, { minLength: 1, maxLength: 3 });
  await fc.assert(fc.asyncProperty(graphs, concurrencies, mishaps, choices, check), {
    seed: 1,
    numRuns: 300,
  });
});

test("any Agent computes what the model does, and starts nothing after a mishap", async () => {
  const check = async (definition, concurrency, mishapAt, choices) => {
    const calls = puppet(mishapAt, choices);
    const expected = model(definition, "input");
    const hold = (input, context) => calls.hold(context.execution.nodeId, answer(input, context));
    const { run, ran } = harness(definition, { nodes: { "T.ECHO": hold } });
    calls.follow(run("input", { concurrency, signal: calls.signal }));
    await nextTurn();

    while (calls.running.length > 0) {
      const leaves = new Set(calls.running.map(({ id }) => id.replace(/\[\d+\]$/, "")));
      assert.ok(leaves.size <= concurrency);
      const startedBefore = ran.length;
      const { id, output } = await calls.endOne();
      assert.ok(expected.answers.includes(output), `${id} is a call that the model makes`);
      if (calls.errors.length > 0) assert.deepEqual(ran.slice(startedBefore), []);
    }
    if (calls.errors.length === 0) assert.equal(ran.length, expected.answers.length);
    // Unlike a Loop in code, an Agent reports an abort even after a failure.
    calls.assertEnded(expected.result, calls.signal.reason ?? calls.errors[0]);
  };
  await fc.assert(fc.asyncProperty(definitions, concurrencies, mishaps, choices, check), {
    seed: 1,
    numRuns: 300,
  });
});
