import assert from "node:assert/strict";
import { test } from "node:test";
import {
  action,
  bodyFor,
  call,
  drain,
  eventsFor,
  generation,
  hello,
  invalidOutput,
  lookup,
  outputFor,
  reasoning,
  requestFor,
  sse,
  stubbed,
  text,
  toolRound,
} from "./support.mjs";

const KIND = "gemini";
const reply = (parts, finishReason, usageMetadata) => ({
  candidates: [{ content: { parts }, finishReason }],
  usageMetadata,
});
const toolMessage = (content, actionRequestId) => ({
  role: "tool",
  content,
  metadata: { name: "lookup", actionRequestId },
});

const parts = [
  { text: "hm", thought: true },
  { text: "a" },
  { functionCall: { id: "c1", name: "lookup", args: { q: 1 } }, thoughtSignature: "sig" },
  { text: "b" },
];
const usage = {
  promptTokenCount: 1,
  candidatesTokenCount: 2,
  thoughtsTokenCount: 4,
  totalTokenCount: 9,
  cachedContentTokenCount: 1,
};
const output = {
  message: { role: "assistant", content: "ab", metadata: { provider: KIND, parts } },
  finishReason: "action_request",
  actionRequests: [{ id: "c1", name: "lookup", arguments: { q: 1 } }],
  usage: {
    inputTokens: 1,
    outputTokens: 6,
    totalTokens: 9,
    reasoningTokens: 4,
    cachedInputTokens: 1,
  },
};

test("a full request has stable bytes", async () => {
  const providerOptions = {
    generationConfig: { topK: 1, candidateCount: 4, responseMimeType: "x" },
  };
  const input = { messages: toolRound, actions: [lookup], generation };
  const { headers, body } = await requestFor(KIND, input, { apiKey: "k", providerOptions });
  assert.deepEqual(Object.entries(headers), [
    ["content-type", "application/json"],
    ["x-goog-api-key", "k"],
  ]);
  const expected = {
    generationConfig: {
      topK: 3,
      candidateCount: 1,
      responseMimeType: "x",
      temperature: 0,
      topP: 0.5,
      maxOutputTokens: 9,
      stopSequences: ["END"],
      seed: 7,
    },
    contents: [
      { role: "user", parts: [{ text: "Look." }] },
      { role: "model", parts: [{ functionCall: { name: "lookup", args: { z: 1, a: 2 } } }] },
      {
        role: "user",
        parts: [{ functionResponse: { name: "lookup", response: { found: 1 } } }, { native: true }],
      },
    ],
    systemInstruction: { parts: [{ text: "Be brief." }, { text: "Be kind." }] },
    tools: [
      {
        functionDeclarations: [
          { name: "lookup", description: "", parametersJsonSchema: { type: "object" } },
        ],
      },
    ],
  };
  assert.equal(body, JSON.stringify(expected));
  assert.equal(providerOptions.generationConfig.candidateCount, 4);
});

test("options carry neither tools nor a system instruction", async () => {
  assert.deepEqual(
    await bodyFor(KIND, {}, { providerOptions: { tools: [], systemInstruction: {} } }),
    {
      contents: [{ role: "user", parts: [{ text: "hi" }] }],
      generationConfig: { candidateCount: 1 },
    },
  );
});

test("the model's name stays one segment of the path", async () => {
  const name = "models/../a b?c#d!~*'()%é😀";
  const model = { model: `models/${name}` };
  const base = `http://127.0.0.1/v1/models/${encodeURIComponent(name)}`;
  assert.equal((await requestFor(KIND, { model })).url, `${base}:generateContent`);
  const provider = stubbed(KIND, () => new Response(""));
  await drain(provider.stream({ ...hello, model }, call()));
  assert.equal(provider.requests[0].url, `${base}:streamGenerateContent?alt=sse`);
});

test("a tool result that is no JSON object is wrapped in one", async () => {
  for (const [content, result] of [
    ["plain", "plain"],
    ["[1]", [1]],
    ["null", null],
    ["", ""],
    [[{ a: 1 }], [{ a: 1 }]],
  ]) {
    const { contents } = await bodyFor(KIND, { messages: [toolMessage(content)] });
    assert.deepEqual(contents[0].parts[0].functionResponse.response, { result });
  }
});

test("parts are replayed as they came, and only Gemini's own call ids go back", async () => {
  const given = [parts[2], { functionCall: { name: "lookup" } }];
  const { message, actionRequests } = await outputFor(KIND, reply(given, "STOP"));
  assert.match(actionRequests[1].id, /^[\da-f-]{36}$/);
  assert.deepEqual(actionRequests[1].arguments, {});
  const results = actionRequests.map(({ id }) => toolMessage("{}", id));
  const withoutParts = { role: "assistant", content: "more", metadata: { provider: KIND } };
  const { contents } = await bodyFor(KIND, { messages: [message, withoutParts, ...results] });
  assert.deepEqual(contents[0].parts, [...given, { text: "more" }]);
  assert.deepEqual(
    contents[1].parts.map((part) => part.functionResponse.id),
    ["c1", undefined],
  );
  assert.deepEqual(message.metadata.parts, given);
});

test("a tool message without a name, and a generationConfig that is no object, are refused", async () => {
  for (const [input, message] of [
    [
      { messages: [{ role: "tool", content: "" }] },
      "tool metadata.name must be a string (nonempty)",
    ],
    [
      { model: { model: "m", providerOptions: { generationConfig: [] } } },
      "generationConfig must be an object",
    ],
  ]) {
    await assert.rejects(bodyFor(KIND, input), { code: "INVALID_INPUT", message });
  }
});

test("a reply leaves thoughts out of the content and counts them as output", async () => {
  assert.deepEqual(await outputFor(KIND, reply(parts, "STOP", usage)), output);
});

test("finish reasons, of replies without parts", async () => {
  const finish = async (reason) => (await outputFor(KIND, reply(undefined, reason))).finishReason;
  for (const [expected, ...reasons] of [
    ["stop", "STOP"],
    ["length", "MAX_TOKENS", "CONTINUATION"],
    ["error", "SAFETY", "MALFORMED_FUNCTION_CALL", "LANGUAGE", "UNEXPECTED_TOOL_CALL"],
  ]) {
    for (const reason of reasons) assert.equal(await finish(reason), expected);
  }
  const unsupported = invalidOutput("Unsupported or missing Gemini finish reason");
  await assert.rejects(finish("FINISH_REASON_UNSPECIFIED"), unsupported);
  await assert.rejects(
    outputFor(KIND, { promptFeedback: {} }),
    invalidOutput("Gemini returned no candidate"),
  );
});

test("a stream gives the same result as the whole reply, with usage after the finish reason", async () => {
  const body = sse(
    reply(parts.slice(0, 2), undefined, { promptTokenCount: 1 }),
    reply(parts.slice(2), "STOP"),
    { usageMetadata: usage },
  );
  assert.deepEqual(await eventsFor(KIND, body), [
    reasoning("hm"),
    text("a"),
    action(2, "c1", "lookup", '{"q":1}'),
    text("b"),
    { type: "result", output },
  ]);
});

test("a streamed call without an id has none in its delta", async () => {
  const [delta] = await eventsFor(KIND, sse(reply([{ functionCall: { name: "now" } }], "STOP")));
  assert.deepEqual(delta, { type: "action_delta", index: 0, name: "now", delta: "{}" });
});

for (const [frame, code, message] of [
  [{ error: { message: "secret" } }, "MODEL_ERROR", "Gemini stream reported an error"],
  [{ promptFeedback: { blockReason: "SAFETY" } }, "MODEL_ERROR", "Gemini blocked the prompt"],
  [reply([{ text: 1 }]), "INVALID_MODEL_OUTPUT", "part.text must be a string"],
  [reply([]), "INCOMPLETE_MODEL_OUTPUT", "Gemini stream ended before finishReason"],
]) {
  test(`a bad stream: ${message}`, async () =>
    assert.deepEqual(await eventsFor(KIND, sse(frame)), [{ code, message }]));
}
