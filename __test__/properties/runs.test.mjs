// However often a stored run is stopped, it ends as an unbroken one does, and replays as it went.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { temporaryStore } from "../runs/support.mjs";
import { harness } from "../support/agent.mjs";
import { answer, definitions, model } from "./random-agents.mjs";

/** What becomes of each of the first calls. A `lost` one takes effect, and a `refused` one does not. */
const fates = fc.array(fc.constantFrom("done", "done", "lost", "refused", "aborted", "held"));
const concurrencies = fc.constantFrom(1, 2, Infinity);

test("a stored run makes each call once, whatever stops it", async (t) => {
  const { store } = temporaryStore(t);
  const check = async (definition, [...fates], concurrency) => {
    const effects = [];
    let controller;
    const outputs = new Map();
    const handle = (input, context) => {
      const fate = fates.shift();
      if (fate === "refused") throw new Error(fate);
      const output = answer(input, context);
      effects.push(output);
      outputs.set(context.execution.nodeId, output);
      if (fate === "lost") throw new Error(fate);
      if (fate === "aborted") controller.abort(new Error(fate));
      return output;
    };
    const agent = harness(definition, { nodes: { "T.ECHO": handle } });
    const beforeNode = ({ id }) => {
      outputs.delete(id);
      return { suspend: fates[0] === "held" && fates.shift() === "held" };
    };
    const decide = ({ id }) => {
      const [nodeId] = id.split("@");
      return [id, outputs.has(nodeId) ? { output: outputs.get(nodeId) } : { retry: true }];
    };

    let run = await store.create(agent, "input");
    while (run.status !== "completed") {
      controller = new AbortController();
      const resolutions = Object.fromEntries(run.uncertain.map(decide));
      const approvals = Object.fromEntries(run.suspended.map(({ id }) => [id, true]));
      const options = {
        resolutions,
        approvals,
        beforeNode,
        concurrency,
        signal: controller.signal,
      };
      await store.resume(agent, run.id, options).catch((error) => {
        if (!/^(lost|refused|aborted)$|suspended/.test(error.message)) throw error;
      });
      assert.equal((await store.replay(run.id)).difference, undefined);
      run = await store.get(run.id);
    }
    const { result, answers } = model(definition, "input");
    assert.deepEqual([run.result, effects.sort()], [result, answers.sort()]);
    assert.deepEqual(await store.replay(run.id), {
      matches: true,
      callCount: answers.length,
      result,
    });
  };
  await fc.assert(fc.asyncProperty(definitions, fates, concurrencies, check), {
    seed: 1,
    numRuns: 30,
    endOnFailure: true,
  });
});
