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

const KIND = "openai-compatible";
const reply = (message, finish_reason = "stop", usage = undefined) => ({
  choices: [{ message, finish_reason }],
  usage,
});
const toolCall = (id, json) => ({
  id,
  type: "function",
  function: { name: "lookup", arguments: json },
});
const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const piece = (index, id, name, json) =>
  chunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const said = (content, rest) => ({
  message: { role: "assistant", content },
  finishReason: "stop",
  ...rest,
});
const acted = (...actionRequests) => said("", { finishReason: "action_request", actionRequests });
const request = (id, values = {}, name = "lookup") => ({ id, name, arguments: values });

test("the smallest request", async () => {
  const { signal, ...sent } = await requestFor(KIND, { actions: [], metadata: { private: 1 } });
  assert.ok(signal instanceof AbortSignal);
  assert.deepEqual(sent, {
    url: "http://127.0.0.1/v1/chat/completions",
    method: "POST",
    redirect: "error",
    headers: { "content-type": "application/json" },
    body: '{"model":"m","messages":[{"role":"user","content":"hi"}],"stream":false,"n":1}',
  });
});

test("a full request has stable bytes", async () => {
  const model = { model: "m", providerOptions: { user: "call", n: 5 } };
  const { headers, body } = await requestFor(
    KIND,
    { model, messages: toolRound, actions: [lookup], generation },
    { apiKey: "k", providerOptions: { user: "provider", store: false } },
  );
  assert.deepEqual(Object.entries(headers), [
    ["content-type", "application/json"],
    ["authorization", "Bearer k"],
  ]);
  const expected = {
    user: "call",
    store: false,
    n: 1,
    model: "m",
    messages: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "Look." },
      { role: "assistant", content: null, tool_calls: [toolCall("c1", '{"z":1,"a":2}')] },
      { role: "tool", content: '{"found":1}', tool_call_id: "c1" },
      { role: "system", content: "Be kind." },
      { role: "user", content: [{ native: true }] },
    ],
    stream: false,
    tools: [
      {
        type: "function",
        function: { name: "lookup", description: "", parameters: { type: "object" } },
      },
    ],
    temperature: 0,
    top_p: 0.5,
    top_k: 3,
    max_completion_tokens: 9,
    stop: ["END"],
    seed: 7,
  };
  assert.equal(body, JSON.stringify(expected));
});

test("options give way only to generation fields that are set, and never carry tools", async () => {
  const providerOptions = { temperature: 1, top_p: 1, max_completion_tokens: 5, tools: [{}] };
  const options = { providerOptions, maxTokensField: "max_tokens" };
  const tuning = async (generation) => {
    const { model, messages, stream, n, ...rest } = await bodyFor(KIND, { generation }, options);
    return rest;
  };
  assert.deepEqual(await tuning({ topP: 0 }), {
    temperature: 1,
    top_p: 0,
    max_completion_tokens: 5,
  });
  assert.deepEqual(await tuning({ maxTokens: 9 }), { temperature: 1, top_p: 1, max_tokens: 9 });
});

test("reasoning comes back beside tool calls, and is replayed only by its own protocol", async () => {
  const thought = { reasoning_content: "hm", content: null };
  assert.deepEqual(await outputFor(KIND, reply(thought)), said(""));
  const calls = { ...thought, tool_calls: [toolCall("c1", "{}")] };
  const { message, actionRequests } = await outputFor(KIND, reply(calls, "tool_calls"));
  assert.deepEqual(message.metadata, { provider: KIND, reasoningContent: "hm" });
  for (const [provider, replayed] of [
    [KIND, "hm"],
    ["gemini", undefined],
  ]) {
    const messages = [{ ...message, metadata: { ...message.metadata, provider, actionRequests } }];
    assert.equal((await bodyFor(KIND, { messages })).messages[0].reasoning_content, replayed);
  }
});

for (const [message, problem] of [
  [
    { role: "tool", content: "" },
    "tool message metadata.actionRequestId must be a string (nonempty)",
  ],
  [
    { role: "assistant", content: "", metadata: { actionRequests: null } },
    "metadata.actionRequests must be an array",
  ],
  [
    { role: "assistant", content: "", metadata: { actionRequests: [{ id: "c" }] } },
    "action.name must be a string (nonempty)",
  ],
]) {
  test(`bad history: ${problem}`, () =>
    assert.rejects(bodyFor(KIND, { messages: [message] }), {
      code: "INVALID_INPUT",
      message: problem,
    }));
}

const fullUsage = {
  prompt_tokens: 5,
  completion_tokens: 4,
  total_tokens: 9,
  prompt_tokens_details: { cached_tokens: 2 },
  completion_tokens_details: { reasoning_tokens: 1 },
};
const mappedUsage = {
  inputTokens: 5,
  outputTokens: 4,
  totalTokens: 9,
  cachedInputTokens: 2,
  reasoningTokens: 1,
};

for (const [name, given, expected] of [
  ["every counter", reply({ content: "a" }, "stop", fullUsage), said("a", { usage: mappedUsage })],
  [
    "array content",
    reply({ content: [{ a: 1 }] }, "length", null),
    said([{ a: 1 }], { finishReason: "length" }),
  ],
  [
    "a content filter",
    reply({ content: null }, "content_filter"),
    said("", {
      finishReason: "error",
      error: { category: "content_filter", vendor: { code: "content_filter" } },
    }),
  ],
  ["null tool calls", reply({ content: "a", tool_calls: null }), said("a")],
  [
    "no content",
    reply({ tool_calls: [toolCall("c", '{"q":1}')] }, "tool_calls"),
    acted(request("c", { q: 1 })),
  ],
  [
    "empty arguments",
    reply({ tool_calls: [toolCall("c", "")] }, "tool_calls"),
    acted(request("c")),
  ],
  ["a stop beside tool calls", reply({ tool_calls: [toolCall("c", "{}")] }), acted(request("c"))],
  [
    "null counters",
    reply({ content: "a" }, "stop", {
      prompt_tokens: 1,
      total_tokens: null,
      prompt_tokens_details: null,
    }),
    said("a", { usage: { inputTokens: 1 } }),
  ],
]) {
  test(`a reply with ${name}`, async () =>
    assert.deepEqual(await outputFor(KIND, given), expected));
}

for (const [given, problem] of [
  [null, "reply must be an object"],
  [{}, "choices must be an array"],
  [{ choices: [] }, "choice must be an object"],
  [reply({ content: 1 }), "Unsupported message content"],
  [reply({ content: "" }, "secret"), "Unsupported or missing provider finish reason"],
  [reply({ tool_calls: [{ id: "c", type: "custom" }] }), "Unsupported tool call type"],
  [
    reply({ tool_calls: [toolCall("c", '{"secret')] }, "tool_calls"),
    "Tool arguments are cut off, or are not a JSON object",
  ],
  [
    reply({ content: "" }, "tool_calls"),
    "action_request finishReason and actionRequests must agree",
  ],
  [reply({ content: "" }, "stop", { prompt_tokens: 0.5 }), "usage.inputTokens is out of range"],
]) {
  test(`a bad reply: ${problem}`, () =>
    assert.rejects(outputFor(KIND, given), invalidOutput(problem)));
}

test("a stream gathers reasoning, text and interleaved calls, and ignores what follows [DONE]", async () => {
  const first = {
    content: "",
    reasoning_content: "hm",
    tool_calls: [{ index: 1, id: "b", function: { name: "look" } }],
  };
  const body = sse(
    chunk(first),
    piece(0, "a", "lookup", '{"q"'),
    piece(1, "2", "up", "{}"),
    piece(0, null, null, ":1}"),
    chunk({ content: "hi" }, "tool_calls"),
    chunk(undefined),
    { choices: [], usage: fullUsage },
    "[DONE]",
    "garbage",
  );
  const output = {
    ...acted(request("a", { q: 1 }), request("b2")),
    message: {
      role: "assistant",
      content: "hi",
      metadata: { provider: KIND, reasoningContent: "hm" },
    },
    usage: mappedUsage,
  };
  assert.deepEqual(await eventsFor(KIND, body), [
    reasoning("hm"),
    action(1, "b", "look", ""),
    text(""),
    action(0, "a", "lookup", '{"q"'),
    action(1, "b2", "lookup", "{}"),
    action(0, "a", "lookup", ":1}"),
    text("hi"),
    { type: "result", output },
  ]);
});

for (const [name, frames, expected] of [
  [
    "empty ids in later pieces",
    [piece(0, "a", "lookup", "{"), piece(0, "", "", "}")],
    acted(request("a")),
  ],
  [
    "the id and name in every piece",
    [piece(0, "a", "lookup", ""), piece(0, "a", "lookup", "{"), piece(0, null, "lookup", "}")],
    acted(request("a")),
  ],
  ["no arguments", [piece(0, "a", "lookup", "")], acted(request("a"))],
  [
    "ids but no index",
    [
      piece(undefined, "a", "x", '{"q"'),
      piece(undefined, "b", "y", "{}"),
      piece(undefined, "a", null, ":1}"),
    ],
    acted(request("a", { q: 1 }, "x"), request("b", {}, "y")),
  ],
  [
    "a usage chunk without choices",
    [{ usage: { total_tokens: 3 } }],
    said("", { usage: { totalTokens: 3 } }),
  ],
]) {
  test(`a stream with ${name}`, async () => {
    const events = await eventsFor(KIND, sse(...frames, chunk({}, "stop"), "[DONE]"));
    assert.deepEqual(events.at(-1), { type: "result", output: expected });
  });
}

for (const [frame, problem] of [
  [{ error: { message: "secret" } }, "Provider stream reported an error"],
  ['{"secret', "Provider stream frame is not a JSON object"],
  [{}, "choices must be an array"],
  [chunk({ reasoning_content: "dropped", content: 1 }), "delta.content must be a string"],
  [piece(undefined, undefined, "lookup", "{}"), "Invalid tool call index"],
  [chunk({ tool_calls: [{ index: 0, type: "custom" }] }), "Unsupported tool type"],
  ["[DONE]", "Unsupported or missing provider finish reason"],
]) {
  test(`a bad stream yields what came before, then: ${problem}`, async () => {
    const events = await eventsFor(
      KIND,
      sse(chunk({ content: "a" }), frame, chunk({ content: "b" })),
    );
    assert.deepEqual(events, [text("a"), invalidOutput(problem)]);
  });
}

test("a finish reason does not stand in for [DONE]", async () => {
  assert.deepEqual(await eventsFor(KIND, sse(chunk({}, "stop"))), [
    { code: "INCOMPLETE_MODEL_OUTPUT", message: "Provider stream ended before [DONE]" },
  ]);
});

test("a refusal finishes as an error with its text, whole or streamed", async () => {
  const error = { category: "content_filter", vendor: { code: "refusal", message: "I cannot." } };
  const output = said("I cannot.", { finishReason: "error", error });
  assert.deepEqual(await outputFor(KIND, reply({ content: null, refusal: "I cannot." })), output);
  const frames = [chunk({ refusal: "I can" }), chunk({ refusal: "not." }, "stop"), "[DONE]"];
  assert.deepEqual(await eventsFor(KIND, sse(...frames)), [{ type: "result", output }]);
  assert.equal((await outputFor(KIND, reply({ content: "", refusal: null }))).finishReason, "stop");
});
