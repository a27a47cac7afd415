// OpenAI's Responses protocol.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  action,
  bodyFor,
  continued,
  eventsFor,
  lookup,
  outputFor,
  reasoning,
  sse,
  text,
  toolRound,
} from "./support.mjs";

const KIND = "openai-responses";
const thought = {
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: "hm" }],
  encrypted_content: "sealed",
};
const said = {
  type: "message",
  id: "msg_1",
  role: "assistant",
  content: [{ type: "output_text", text: "Looking." }],
};
const asked = {
  type: "function_call",
  id: "fc_1",
  call_id: "c1",
  name: "lookup",
  arguments: '{"q":1}',
};
const usage = {
  input_tokens: 10,
  input_tokens_details: { cached_tokens: 4 },
  output_tokens: 7,
  output_tokens_details: { reasoning_tokens: 5 },
  total_tokens: 17,
};
const response = (...output) => ({ status: "completed", error: null, output, usage });
const replayOf = async (reply, options, content) =>
  (
    await bodyFor(KIND, { messages: continued(await outputFor(KIND, reply), content) }, options)
  ).input.slice(1);

test("a request holds the whole history, and asks that nothing be stored", async () => {
  const outputFormat = { schema: { type: "object" } };
  const input = {
    messages: toolRound.slice(0, 4),
    actions: [lookup],
    generation: { maxTokens: 99 },
    outputFormat,
  };
  assert.deepEqual(await bodyFor(KIND, input), {
    model: "m",
    input: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "Look." },
      { type: "function_call", call_id: "c1", name: "lookup", arguments: '{"z":1,"a":2}' },
      { type: "function_call_output", call_id: "c1", output: '{"found":1}' },
    ],
    stream: false,
    store: false,
    include: ["reasoning.encrypted_content"],
    tools: [
      {
        type: "function",
        name: "lookup",
        description: "",
        parameters: { type: "object" },
        strict: false,
      },
    ],
    text: { format: { type: "json_schema", name: "output", ...outputFormat, strict: false } },
    max_output_tokens: 99,
  });
  assert.equal((await bodyFor(KIND, { model: { model: "gpt-4.1" } })).include, undefined);
  await assert.rejects(
    bodyFor(KIND, { generation: { seed: 1 } }),
    /does not support generation.seed/,
  );
});

test("a reply gives its text, calls and usage, whole or streamed", async () => {
  const reply = response(thought, said, asked);
  const output = await outputFor(KIND, reply);
  assert.deepEqual([output.message.content, output.finishReason], ["Looking.", "action_request"]);
  assert.deepEqual(output.actionRequests, [{ id: "c1", name: "lookup", arguments: { q: 1 } }]);
  assert.deepEqual(output.usage, {
    inputTokens: 10,
    outputTokens: 7,
    totalTokens: 17,
    cachedInputTokens: 4,
    reasoningTokens: 5,
  });
  const frames = [
    { type: "response.reasoning_summary_text.delta", delta: "hm" },
    { type: "response.output_text.delta", delta: "Looking." },
    { type: "response.output_item.added", output_index: 2, item: { ...asked, arguments: "" } },
    { type: "response.function_call_arguments.delta", output_index: 2, delta: '{"q":1}' },
    ...reply.output.map((item, output_index) => ({
      type: "response.output_item.done",
      output_index,
      item,
    })),
    { type: "response.completed", response: response() },
  ];
  assert.deepEqual(await eventsFor(KIND, sse(...frames)), [
    reasoning("hm"),
    text("Looking."),
    action(2, "c1", "lookup", '{"q":1}'),
    { type: "result", output },
  ]);
  assert.equal(
    (await eventsFor(KIND, sse(...frames.slice(0, -1)))).at(-1).code,
    "INCOMPLETE_MODEL_OUTPUT",
  );
});

test("encrypted reasoning goes back to the server that wrote it, and to no other", async () => {
  const reply = response(thought, said, asked);
  const result = { type: "function_call_output", call_id: "c1", output: "found" };
  assert.deepEqual(await replayOf(reply), [thought, said, asked, result]);
  const { id: _, ...call } = asked;
  assert.deepEqual(await replayOf(reply, { baseUrl: "http://localhost/v1" }), [
    { role: "assistant", content: "Looking." },
    call,
    result,
  ]);
});

test("reasoning that the vendor would have to look up is left out, with the ids that depend on it", async () => {
  const [first] = await replayOf(response({ ...thought, encrypted_content: null }, asked));
  assert.deepEqual([first.type, first.id], ["function_call", undefined]);
});

test("a call of a vendor's tool is an action, unless the vendor answered it", async () => {
  const shell = { type: "shell_call", call_id: "s1", action: { commands: ["ls"] } };
  const { actionRequests } = await outputFor(KIND, response(shell));
  assert.deepEqual(actionRequests, [
    { id: "s1", name: "shell", arguments: { action: shell.action } },
  ]);
  const answer = { type: "shell_call_output", call_id: "s1", output: [] };
  assert.deepEqual(await replayOf(response(shell), {}, '{"output":[]}'), [shell, answer]);
  assert.equal((await outputFor(KIND, response(shell, answer, said))).finishReason, "stop");
});

test("a refusal, a filter and a failure are no answers", async () => {
  const refusal = { type: "message", content: [{ type: "refusal", refusal: "No." }] };
  const filtered = {
    ...response(),
    status: "incomplete",
    incomplete_details: { reason: "content_filter" },
  };
  for (const reply of [response(refusal), filtered]) {
    const { finishReason, error } = await outputFor(KIND, reply);
    assert.deepEqual([finishReason, error.category], ["error", "content_filter"]);
  }
  const failed = { status: "failed", error: { code: "server_error" } };
  assert.equal(
    (await eventsFor(KIND, sse({ type: "response.failed", response: failed })))[0].code,
    "MODEL_ERROR",
  );
});
