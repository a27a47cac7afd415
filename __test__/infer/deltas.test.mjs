// The Worker, when its context has `onDelta`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { createInferWorker } from "@codesoul-co/ditto";
import { action, REPLIES, reasoning, stubbed, text } from "../providers/support.mjs";
import { actionReply, failure, never, question, reply, scripted } from "../support/models.mjs";

const deltas = [reasoning("Hm."), text("Looking."), action(0, "1", "find", "{}")];
const answer = actionReply([{ id: "1", name: "find", arguments: {} }]);
const input = { ...question, actions: [{ name: "find", inputSchema: {} }] };

const streaming = () => ({
  ...scripted(answer),
  produced: 0,
  async *stream() {
    try {
      for (const delta of deltas) {
        this.produced++;
        yield delta;
      }
      yield { type: "result", output: answer };
    } finally {
      this.isClosed = true;
    }
  },
});

const execute = (provider, context, node = "SAMPLE", request = input) =>
  createInferWorker({ providers: { provider } })
    .instantiate()
    .execute(`INFER.REASONING.${node}`, request, context);

test("every kind of delta is forwarded, and the output is the same as without", async () => {
  const seen = [];
  const provider = streaming();
  const plain = await execute(provider, {});
  assert.equal(provider.produced, 0);
  const streamed = await execute(provider, { onDelta: (delta) => void seen.push(delta) });
  assert.deepEqual([seen, streamed.output], [deltas, plain.output]);
});

test("the provider is read no faster than the hook settles", async () => {
  const provider = streaming();
  let accept;
  const result = execute(provider, { onDelta: () => new Promise((resolve) => (accept = resolve)) });
  for (const count of [1, 2, 3]) {
    await turn();
    assert.equal(provider.produced, count);
    accept();
  }
  assert.equal((await result).status, "success");
});

test("an abort ends a wait for the hook, and closes the stream", async () => {
  const [provider, controller] = [streaming(), new AbortController()];
  const result = execute(provider, { onDelta: never, signal: controller.signal });
  await turn();
  controller.abort();
  assert.equal((await result).status, "cancelled");
  await turn();
  assert.ok(provider.isClosed);
});

test("a hook that rejects fails the Node", async () => {
  const result = await execute(streaming(), { onDelta: () => Promise.reject(new Error("gone")) });
  assert.equal(failure(result), "EXECUTION_FAILED: gone");
});

test("a host's own `invoke` around a built-in provider is not bypassed", async () => {
  const builtIn = stubbed("gemini", () => Response.json(REPLIES.gemini));
  const wrapped = { ...builtIn, invoke: async () => reply("redacted") };
  const seen = [];
  await execute(wrapped, { onDelta: (delta) => void seen.push(delta) });
  assert.deepEqual([seen, builtIn.requests], [[text("redacted")], []]);
});

test("a provider that cannot stream gives whole pieces, for each call of a Node", async () => {
  const seen = [];
  const context = { onDelta: (delta) => void seen.push(delta) };
  await execute(scripted({ ...answer, message: reply("Looking.").message }), context);
  await execute(scripted("a", "b"), context, "TRAJECTORY", {
    ...question,
    strategy: { name: "cot" },
  });
  assert.deepEqual(seen, [...deltas.slice(1), text("a"), text("b")]);
});
