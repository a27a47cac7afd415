// A language model of the AI SDK as a provider.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fromAiSdk } from "@codesoul-co/ditto/ai-sdk";
import { reasoningWith } from "../support/models.mjs";
import { action, call, continued, drain, hello, lookup, reasoning, text } from "./support.mjs";

const signed = { vendor: { signature: "sig" } };
const asked = { type: "tool-call", toolCallId: "c1", toolName: "lookup", input: '{"q":1}' };
const content = [
  { type: "reasoning", text: "hm", providerMetadata: signed },
  { type: "text", text: "a" },
  asked,
];
const ending = {
  finishReason: { unified: "tool-calls", raw: "tool_use" },
  usage: { inputTokens: { total: 5, cacheRead: 2 }, outputTokens: { total: 3, reasoning: 1 } },
};

function model(specificationVersion, result, parts) {
  const calls = [];
  return {
    specificationVersion,
    provider: "vendor.chat",
    calls,
    async doGenerate(options) {
      calls.push(options);
      if (result instanceof Error) throw result;
      return result;
    },
    doStream: async () => ({ stream: ReadableStream.from(parts) }),
  };
}

test("a tool round goes through, with the signature of its reasoning", async () => {
  const language = model("v4", { content, ...ending });
  const provider = fromAiSdk(language);
  const options = call();
  const output = await provider.invoke(
    { ...hello, actions: [lookup], toolChoice: "required", generation: { maxTokens: 9 } },
    options,
  );
  assert.deepEqual(language.calls[0], {
    prompt: [{ role: "user", content: [{ type: "text", text: "hi" }] }],
    maxOutputTokens: 9,
    tools: [{ type: "function", name: "lookup", description: "", inputSchema: lookup.inputSchema }],
    toolChoice: { type: "required" },
    abortSignal: options.signal,
  });
  assert.deepEqual(output.actionRequests, [{ id: "c1", name: "lookup", arguments: { q: 1 } }]);
  assert.deepEqual(output.usage, {
    inputTokens: 5,
    outputTokens: 3,
    totalTokens: 8,
    cachedInputTokens: 2,
    reasoningTokens: 1,
  });
  await provider.invoke({ ...hello, messages: continued(output) }, call());
  const [, turn, result] = language.calls[1].prompt;
  assert.deepEqual(turn.content, [
    { type: "reasoning", text: "hm", providerOptions: signed },
    content[1],
    { ...asked, input: { q: 1 } },
  ]);
  assert.deepEqual(result.content, [
    {
      type: "tool-result",
      toolCallId: "c1",
      toolName: "lookup",
      output: { type: "text", value: "found" },
    },
  ]);
});

test("a stream gives deltas, and the same output", async () => {
  const parts = [
    { type: "reasoning-delta", id: "0", delta: "hm" },
    { type: "reasoning-end", id: "0", providerMetadata: signed },
    { type: "text-delta", id: "0", delta: "a" },
    asked,
    { type: "finish", ...ending },
  ];
  const provider = fromAiSdk(model("v3", { content, ...ending }, parts));
  const output = await provider.invoke(hello, call());
  assert.deepEqual(await drain(provider.stream(hello, call())), [
    reasoning("hm"),
    text("a"),
    action(0, "c1", "lookup", '{"q":1}'),
    { type: "result", output },
  ]);
  parts.pop();
  assert.equal(
    (await drain(provider.stream(hello, call()))).at(-1).code,
    "INCOMPLETE_MODEL_OUTPUT",
  );
});

test("a function picks the model by name, and version 2 has flat results", async () => {
  const result = (text) => ({
    content: [{ type: "text", text }],
    finishReason: "length",
    usage: { inputTokens: 1, outputTokens: 2 },
  });
  const { message, finishReason, usage } = await fromAiSdk((name) =>
    model("v2", result(name)),
  ).invoke(hello, call());
  assert.deepEqual([message.content, finishReason, usage.totalTokens], ["m", "length", 3]);
  await assert.rejects(fromAiSdk(model("v1")).invoke(hello, call()), /version v2, v3 or v4/);
});

test("a refusal becomes one of ours, without the request or the body in its message", async () => {
  const responseBody = '{"error":{"message":"Slow down"}}';
  const refusal = Object.assign(new Error("Slow down"), {
    statusCode: 429,
    responseBody,
    responseHeaders: { "retry-after": "2" },
  });
  assert.deepEqual((await reasoningWith(fromAiSdk(model("v4", refusal))).sample(hello)).error, {
    code: "PROVIDER_HTTP_ERROR",
    message: "Model provider returned HTTP 429",
    status: 429,
    category: "rate_limit",
    retryAfterMs: 2000,
    vendor: { message: "Slow down" },
  });
});
