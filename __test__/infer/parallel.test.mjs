import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { failure, payload, question, reasoningWith, reply } from "../support/models.mjs";

/** Answers branches and judges alike. Calls that overlap finish in reverse order. */
function overlapping(answer = (text) => reply(text, { usage: { totalTokens: 100 } })) {
  let open = 0;
  return {
    peak: 0,
    requests: [],
    async invoke(input) {
      const number = this.requests.push(input);
      this.peak = Math.max(this.peak, ++open);
      for (let turns = 50 - open; turns > 0; turns--) await turn();
      open--;
      const prompt = input.messages.at(-1).content;
      if (!prompt.startsWith("{")) return answer(JSON.stringify({ answer: prompt }), number);
      const { candidates, selectCount = 1 } = payload(input);
      const selectedCandidateIds = candidates.slice(-selectCount).map(({ id }) => id);
      return answer(JSON.stringify({ result: candidates[0].result, selectedCandidateIds }), number);
    },
  };
}

const run = (provider, name, options, rest) =>
  reasoningWith(provider).trajectory({ ...question, strategy: { name, options }, ...rest });

for (const [name, options, peak] of [
  ["tot", {}, 6],
  ["tot", { breadth: 16 }, 32],
  ["got", {}, 3],
  ["self-consistency", { candidates: 5 }, 5],
]) {
  test(`${name} makes ${peak} calls at once, with the requests and result of a serial run`, async () => {
    const [serial, parallel] = [overlapping(), overlapping()];
    const constraints = { maxSteps: 100 };
    const expected = (await run(serial, name, options, { constraints })).output;
    const { output } = await run(parallel, name, { ...options, parallel: true }, { constraints });
    assert.deepEqual([serial.peak, parallel.peak, output.status], [1, peak, "completed"]);
    assert.deepEqual(parallel.requests, serial.requests);
    const outline = (it) => ({ ...it, steps: it.steps.map((step) => step.summary).sort() });
    assert.deepEqual(outline(output), outline(expected));
  });
}

const vote = (provider, rest) =>
  run(provider, "self-consistency", { candidates: 8, parallel: true }, rest);

test("maxSteps holds, and the calls that it allowed are recorded", async () => {
  const provider = overlapping();
  const { output } = await vote(provider, { constraints: { maxSteps: 3 } });
  assert.deepEqual(
    [provider.requests.length, output.steps.length, output.stopReason],
    [3, 3, "max_steps"],
  );
});

test("calls overlap only as far as the token budget covers them at worst", async () => {
  for (const [generation, peak] of [
    [{ maxTokens: 1000 }, 3],
    [{}, 1],
  ]) {
    const provider = overlapping((text) => reply(text, { usage: { totalTokens: 1000 } }));
    const { output } = await vote(provider, { generation, constraints: { maxTotalTokens: 5000 } });
    assert.deepEqual(
      [provider.peak, output.usage.totalTokens, output.stopReason],
      [peak, 5000, "max_tokens"],
    );
  }
});

test("when one branch fails, the others are still accounted for", async () => {
  const provider = overlapping((text, number) => {
    if (number === 8) throw new Error("down");
    return reply(text, { usage: { totalTokens: 1 } });
  });
  const result = await vote(provider);
  assert.equal(failure(result), "EXECUTION_FAILED: down");
  assert.deepEqual([result.output.steps.length, result.output.usage.totalTokens], [7, 7]);
});

test("parallel can be a default, and streamed text tells its branch", async () => {
  const defaults = { strategies: { "self-consistency": { parallel: true } } };
  const { trajectory } = reasoningWith(overlapping(), { defaults });
  const branches = [];
  const strategy = { name: "self-consistency" };
  for await (const event of trajectory.stream({ ...question, strategy })) {
    if (event.type === "text_delta") branches.push(event.branch);
  }
  assert.deepEqual(branches, [2, 1, 0]);
});

test("parallel must be a boolean", async () => {
  const result = await run(overlapping(), "got", { parallel: 4 });
  assert.equal(failure(result), "INVALID_INPUT: parallel must be boolean");
});
