import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createInferWorker,
  loadRuntimeConfig,
  runReactFlow,
} from "@codesoul-co/ditto";
import { call, hello, outputFor, sse, stubbed } from "../providers/support.mjs";
import { question, reasoningWith, reply, scripted } from "../support/models.mjs";

const usage = { inputTokens: 3, outputTokens: 4, totalTokens: 7 };
const cutOff = {
  choices: [{ message: { tool_calls: [{ id: "1", function: { name: "f", arguments: '{"a' } }] } }],
  usage: { prompt_tokens: 3, completion_tokens: 4, total_tokens: 7 },
};

test("an error has the HTTP status unless told not to", async () => {
  const provider = stubbed("gemini", () => new Response("", { status: 429 }));
  const plain = { code: "PROVIDER_HTTP_ERROR", message: "Model provider returned HTTP 429" };
  const detailed = { ...plain, status: 429, category: "rate_limit" };
  for (const [options, expected] of [
    [{}, detailed],
    [{ defaults: { errorDetails: false } }, plain],
    [{ errorDetails: true }, detailed],
    [{ defaults: { errorDetails: true } }, detailed],
    [{ defaults: { errorDetails: true }, errorDetails: false }, plain],
  ]) {
    assert.deepEqual((await reasoningWith(provider, options).sample(question)).error, expected);
  }
});

test("a provider's error keeps the usage of a reply that could not be used", async () => {
  const usageMetadata = { promptTokenCount: 3, candidatesTokenCount: 4, totalTokenCount: 7 };
  for (const [kind, body] of [
    ["openai-compatible", cutOff],
    ["anthropic", { content: [], usage: { input_tokens: 3, output_tokens: 4 } }],
    ["gemini", { usageMetadata }],
  ]) {
    await assert.rejects(outputFor(kind, body), { code: "INVALID_MODEL_OUTPUT", usage });
  }
  const start = { type: "message_start", message: { usage: { input_tokens: 3 } } };
  const provider = stubbed("anthropic", () => new Response(sse(start, { type: "error" })));
  await assert.rejects(provider.stream(hello, call()).next(), {
    code: "MODEL_ERROR",
    usage: { inputTokens: 3 },
  });
});

test("a failed Node reports all that its model calls used", async () => {
  const using = (...answers) => reasoningWith(scripted(...answers), { errorDetails: true });
  const [fine, refused] = [reply("prose", { usage }), reply("", { finishReason: "error", usage })];
  for (const result of [
    await using(refused).sample(question),
    await using({ usage }).sample(question),
    await using(fine).sample({ ...question, outputFormat: { schema: {} } }),
    await using(fine).reflect({ ...question, mode: "verify", target: { artifact: 1 } }),
  ]) {
    assert.deepEqual(result.error.usage, usage);
  }
  const { error } = await using(fine, refused).trajectory({
    ...question,
    strategy: { name: "cot" },
  });
  assert.equal(error.usage.totalTokens, 14);
});

test("a ReAct flow counts the usage of its failed call", async () => {
  const provider = stubbed("openai-compatible", () => Response.json(cutOff));
  const runtime = createDitto({
    config: loadRuntimeConfig({}, { workers: { infer: { errorDetails: true } } }),
    workers: [createInferWorker({ providers: { provider } })],
  });
  const result = await runReactFlow(runtime, question);
  assert.deepEqual([result.status, result.usage], ["failed", usage]);
});
