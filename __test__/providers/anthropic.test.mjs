import assert from "node:assert/strict";
import { test } from "node:test";
import {
  action,
  bodyFor,
  eventsFor,
  generation,
  invalidOutput,
  lookup,
  outputFor,
  reasoning,
  requestFor,
  sse,
  text,
  toolRound,
} from "./support.mjs";

const KIND = "anthropic";
const textBlock = (text) => ({ type: "text", text });
const start = { type: "message_start", message: {} };
const open = (index, content_block) => ({ type: "content_block_start", index, content_block });
const add = (index, type, fields) => ({
  type: "content_block_delta",
  index,
  delta: { type, ...fields },
});
const close = (index) => ({ type: "content_block_stop", index });
const stop = { type: "message_stop" };

const blocks = [
  { type: "thinking", thinking: "hm", signature: "sig" },
  textBlock("ab"),
  { type: "tool_use", id: "c1", name: "lookup", input: { q: 1 } },
  { type: "tool_use", id: "c2", name: "now", input: {} },
  textBlock("c"),
];
const usage = {
  input_tokens: 1,
  cache_creation_input_tokens: 2,
  cache_read_input_tokens: 4,
  output_tokens: 8,
};
const output = {
  message: {
    role: "assistant",
    content: "abc",
    metadata: { provider: KIND, contentBlocks: blocks },
  },
  finishReason: "action_request",
  actionRequests: [
    { id: "c1", name: "lookup", arguments: { q: 1 } },
    { id: "c2", name: "now", arguments: {} },
  ],
  usage: {
    inputTokens: 7,
    outputTokens: 8,
    totalTokens: 15,
    cachedInputTokens: 4,
    cacheWriteInputTokens: 2,
  },
};

test("a full request has stable bytes", async () => {
  const input = {
    messages: toolRound,
    actions: [lookup],
    generation: { ...generation, seed: undefined },
  };
  const { url, headers, body } = await requestFor(KIND, input, { apiKey: "k" });
  assert.equal(url, "http://127.0.0.1/v1/messages");
  assert.deepEqual(Object.entries(headers), [
    ["content-type", "application/json"],
    ["anthropic-version", "2023-06-01"],
    ["x-api-key", "k"],
  ]);
  const expected = {
    model: "m",
    stream: false,
    messages: [
      { role: "user", content: [textBlock("Look.")] },
      {
        role: "assistant",
        content: [{ type: "tool_use", id: "c1", name: "lookup", input: { z: 1, a: 2 } }],
      },
      {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: "c1", content: '{"found":1}' },
          { native: true },
        ],
      },
    ],
    system: [textBlock("Be brief."), textBlock("Be kind.")],
    tools: [{ name: "lookup", description: "", input_schema: { type: "object" } }],
    max_tokens: 9,
    temperature: 0,
    top_p: 0.5,
    top_k: 3,
    stop_sequences: ["END"],
  };
  assert.equal(body, JSON.stringify(expected));
});

test("system and a token limit are always sent", async () => {
  const { system, max_tokens } = await bodyFor(KIND, {});
  assert.deepEqual([system, max_tokens], [[], 4096]);
  assert.equal((await bodyFor(KIND, {}, { providerOptions: { max_tokens: 5 } })).max_tokens, 5);
});

test("a seed, and a tool message without an id, are refused", async () => {
  for (const [input, message] of [
    [{ generation }, "Anthropic does not support generation.seed"],
    [{ messages: [{ role: "tool", content: "" }] }, "actionRequestId must be a string (nonempty)"],
  ]) {
    await assert.rejects(bodyFor(KIND, input), { code: "INVALID_INPUT", message });
  }
});

test("blocks are replayed as they came, and merging leaves the caller's array alone", async () => {
  const messages = [structuredClone(output.message), { role: "assistant", content: "more" }];
  const body = await bodyFor(KIND, { messages });
  assert.deepEqual(body.messages, [{ role: "assistant", content: [...blocks, textBlock("more")] }]);
  assert.deepEqual(messages[0], output.message);
});

test("a reply keeps every block and adds cached tokens to the input", async () => {
  assert.deepEqual(
    await outputFor(KIND, { content: blocks, stop_reason: "tool_use", usage }),
    output,
  );
});

test("null cache counters count as absent", async () => {
  const counts = { ...usage, cache_creation_input_tokens: null, cache_read_input_tokens: null };
  const mapped = await outputFor(KIND, { content: [], stop_reason: "end_turn", usage: counts });
  assert.deepEqual(mapped.usage, { inputTokens: 1, outputTokens: 8, totalTokens: 9 });
});

test("stop reasons", async () => {
  const finish = async (stop_reason) =>
    (await outputFor(KIND, { content: [], stop_reason })).finishReason;
  for (const [expected, ...reasons] of [
    ["stop", "end_turn", "stop_sequence"],
    ["length", "max_tokens", "model_context_window_exceeded"],
    ["length", "pause_turn", "compaction", "server_timeout"],
    ["error", "refusal", "schema_enforcement_failed"],
  ]) {
    for (const reason of reasons) assert.equal(await finish(reason), expected);
  }
  await assert.rejects(finish(null), invalidOutput("Unsupported or missing Anthropic stop reason"));
});

test("a stream gives the same result as the whole reply", async () => {
  const json = (index, partial_json) => add(index, "input_json_delta", { partial_json });
  const body = sse(
    { type: "message_start", message: { usage: { ...usage, output_tokens: 1 } } },
    { type: "ping" },
    open(0, { type: "thinking", thinking: "" }),
    add(0, "thinking_delta", { thinking: "hm" }),
    add(0, "signature_delta", { signature: "s" }),
    add(0, "signature_delta", { signature: "ig" }),
    close(0),
    open(1, textBlock("a")),
    add(1, "text_delta", { text: "b" }),
    add(1, "unheard_of"),
    close(1),
    open(2, { ...blocks[2], input: {} }),
    json(2, '{"q"'),
    json(2, ":1}"),
    close(2),
    open(3, blocks[3]),
    json(3, ""),
    close(3),
    open(4, blocks[4]),
    close(4),
    {
      type: "message_delta",
      delta: { stop_reason: "tool_use" },
      usage: { input_tokens: null, output_tokens: 8 },
    },
    stop,
    "garbage",
  );
  assert.deepEqual(await eventsFor(KIND, body), [
    reasoning("hm"),
    text("b"),
    action(2, "c1", "lookup", '{"q"'),
    action(2, "c1", "lookup", ":1}"),
    action(3, "c2", "now", ""),
    { type: "result", output },
  ]);
});

const incomplete = {
  code: "INCOMPLETE_MODEL_OUTPUT",
  message: "Anthropic stream ended before message_stop",
};
const opened = open(0, textBlock(""));

for (const [name, frames, expected] of [
  ["a block before the start", [opened], invalidOutput("Invalid content block index")],
  ["a block out of turn", [start, open(1, {})], invalidOutput("Invalid content block index")],
  ["a block inside another", [start, opened, opened], invalidOutput("Invalid content block index")],
  [
    "a delta for another block",
    [start, opened, add(1, "text_delta")],
    invalidOutput("Missing content block"),
  ],
  [
    "a stop for another block",
    [start, opened, close(1)],
    invalidOutput("Invalid content block stop"),
  ],
  [
    "an error",
    [start, { type: "error", error: { message: "secret" } }],
    { code: "MODEL_ERROR", message: "Anthropic stream reported an error" },
  ],
  ["no start", [stop], incomplete],
  ["no stop", [start], incomplete],
  ["a block left open", [start, opened, stop], incomplete],
]) {
  test(`a stream with ${name} fails`, async () =>
    assert.deepEqual(await eventsFor(KIND, sse(...frames)), [expected]));
}

test("citations and thinking tokens are kept, whole or streamed", async () => {
  const citations = ["a", "b"].map((cited_text) => ({ type: "char_location", cited_text }));
  const usage = { output_tokens: 8, output_tokens_details: { thinking_tokens: 5 } };
  const content = [{ ...textBlock(""), citations }];
  const output = await outputFor(KIND, { content, stop_reason: "end_turn", usage });
  assert.deepEqual(output.usage, { outputTokens: 8, reasoningTokens: 5 });
  const body = sse(
    start,
    open(0, { ...textBlock(""), citations: null }),
    ...citations.map((citation) => add(0, "citations_delta", { citation })),
    close(0),
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
    stop,
  );
  assert.deepEqual(await eventsFor(KIND, body), [{ type: "result", output }]);
});

test("a streamed compaction block keeps its summary", async () => {
  const summary = { content: "So far: a greeting", encrypted_content: "opaque" };
  const body = sse(
    start,
    open(0, { type: "compaction", content: null }),
    add(0, "compaction_delta", summary),
    close(0),
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
    stop,
  );
  const [{ output }] = await eventsFor(KIND, body);
  assert.deepEqual(output.message.metadata.contentBlocks, [{ type: "compaction", ...summary }]);
});

test("a block that closes as incomplete is left out, and its tool is not called", async () => {
  const body = sse(
    start,
    open(0, { ...blocks[2], input: {} }),
    add(0, "input_json_delta", { partial_json: '{"q":1}' }),
    { ...close(0), incomplete: true },
    open(0, textBlock("instead")),
    { ...close(0), incomplete: false },
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
    stop,
  );
  const { output } = (await eventsFor(KIND, body)).at(-1);
  assert.deepEqual(output.message.metadata.contentBlocks, [textBlock("instead")]);
  assert.deepEqual([output.finishReason, output.actionRequests], ["stop", undefined]);
});
