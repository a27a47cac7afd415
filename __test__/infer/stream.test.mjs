// The client's streams.

import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, never, question, reasoningWith, reply, scripted } from "../support/models.mjs";
import { nextTurn } from "../support/runtime.mjs";

const text = (delta) => ({ type: "text_delta", delta });
const result = { type: "result", output: reply("whole") };
const outline = (events) => events.map(({ type, delta }) => delta ?? type);

async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

/** Streams `events`, then ends or, with `after`, waits for it. Its iterator fails to close. */
function streaming(events, after = () => ({ done: true })) {
  const queue = [...events];
  return {
    invoke: assert.fail,
    closed: 0,
    stream(_input, { signal }) {
      this.signal = signal;
      return {
        [Symbol.asyncIterator]: () => ({
          next: async () => (queue.length > 0 ? { value: queue.shift() } : after()),
          return: () => Promise.reject(new Error(`close ${++this.closed}`)),
        }),
      };
    },
  };
}

test("text is forwarded, other deltas are dropped, and the reply is the provider's result", async () => {
  const others = [
    { type: "reasoning_delta", delta: "r" },
    { type: "action_delta", index: 0, delta: "{" },
  ];
  const provider = streaming([text("a"), ...others, text(""), result]);
  const events = await collect(reasoningWith(provider).sample.stream(question));
  const envelope = { executionId: events[0].executionId, node: "INFER.REASONING.SAMPLE" };
  const outcome = { ...envelope, status: "success", output: result.output };
  const expected = [{ type: "start" }, text("a"), text(""), { type: "result", result: outcome }];
  assert.deepEqual(
    events,
    expected.map((event) => ({ ...envelope, ...event })),
  );
  assert.deepEqual([provider.closed, provider.signal.aborted], [1, true]);
});

test("a trajectory streams its very steps, and runs ahead of a slow consumer", async () => {
  const provider = scripted("a", reply([]));
  const stream = reasoningWith(provider).trajectory.stream({
    ...question,
    strategy: { name: "cot" },
  });
  await nextTurn();
  assert.equal(provider.requests.length, 0);
  await stream.next();
  await nextTurn();
  assert.equal(provider.requests.length, 2);
  const events = await collect(stream);
  assert.deepEqual(outline(events), ["a", "step", "step", "step", "result"]);
  const { steps } = events.at(-1).result.output;
  assert.ok(steps.every((step, index) => step === events[index + 1].step));
});

test("bad input and an aborted signal give start and result", async () => {
  const { stream } = reasoningWith(streaming([])).sample;
  for (const call of [stream({}), stream(question, { signal: AbortSignal.abort() })]) {
    assert.deepEqual(outline(await collect(call)), ["start", "result"]);
  }
});

test("leaving the loop cancels a provider that is stuck", async () => {
  const provider = streaming([text("a")], never);
  for await (const event of reasoningWith(provider).sample.stream(question)) if (event.delta) break;
  assert.deepEqual(
    [provider.signal.reason.message, provider.closed],
    ["Stream consumer closed", 1],
  );
});

test("after an abort no delta is queued, and the result still comes", async () => {
  const controller = new AbortController();
  const provider = streaming([text("a")], () => controller.abort() ?? { value: text("late") });
  const events = await collect(reasoningWith(provider).sample.stream(question, controller));
  assert.deepEqual(
    [...outline(events), events[2].result.status],
    ["start", "a", "result", "cancelled"],
  );
});

for (const [events, message] of [
  [[result, text("a")], "Provider emitted after terminal result"],
  [[text(1)], "Unknown provider stream event"],
  [[null], "Unknown provider stream event"],
  [[{ type: "action_delta", index: -1, delta: "" }], "Invalid action delta index"],
  [[text("a")], "The provider's stream ended without a result"],
  [[{ type: "result" }], "A provider's reply must be an object"],
]) {
  test(`the stream ${JSON.stringify(events)} is refused and closed`, async () => {
    const provider = streaming(events);
    const last = (await collect(reasoningWith(provider).sample.stream(question))).at(-1);
    assert.deepEqual(
      [failure(last.result), provider.closed],
      [`INVALID_MODEL_OUTPUT: ${message}`, 1],
    );
  });
}

test("a provider whose stream is switched off with false is invoked", async () => {
  const { sample } = reasoningWith({ ...scripted("A"), stream: false });
  const deltas = [];
  for await (const { delta } of sample.stream(question)) deltas.push(delta);
  assert.deepEqual(deltas, [undefined, "A", undefined]);
});
