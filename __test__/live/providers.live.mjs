// Calls each provider that the environment enables, on its real server. See docs/providers.md.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createDitto, createInfer, loadRuntimeConfig } from "@codesoul-co/ditto";

const config = loadRuntimeConfig(process.env, { runtime: { timeoutMs: 300_000 } });
const providers = Object.entries(config.providers);
assert.ok(providers.length > 0, "Name at least one provider in DITTO_SHARED_PROVIDERS");

/** The providers whose servers ignore a schema, as llama.cpp does over the Anthropic protocol. */
const schemaless = process.env.LIVE_TEST_NO_SCHEMA?.split(",") ?? [];

const runtime = createDitto({ config });
const { sample } = createInfer({ runtime }).reasoning;

const question = [
  { role: "system", content: "Answer briefly." },
  { role: "user", content: "What is the capital of France?" },
];
const weatherQuestion = [
  { role: "system", content: "Call get_weather." },
  { role: "user", content: "Check the weather in Paris" },
];
const READINGS = 150;
const forecast = { hourly: Array.from({ length: READINGS }, (_, hour) => hour % 9), sky: "sunny" };
const actions = [
  {
    name: "get_weather",
    description: "Gives the current weather in a city.",
    inputSchema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  },
];

function outputOf({ error, output }) {
  assert.equal(error, undefined);
  assert.ok(output.usage.inputTokens > 0 && output.usage.outputTokens > 0, "tokens are counted");
  return output;
}

const ways = {
  whole: async (input) => outputOf(await sample(input)),
  async streamed(input) {
    const events = [];
    for await (const event of sample.stream(input)) events.push(event);
    const output = outputOf(events.at(-1).result);
    assert.equal(events.map((event) => event.delta ?? "").join(""), output.message.content);
    return output;
  },
};

for (const [provider, entry] of providers) {
  const name = entry.model ?? (config.model?.provider === provider && config.model.model);
  assert.ok(name, `Set DITTO_SHARED_PROVIDER_${provider.toUpperCase()}_MODEL`);
  // A tiny local model needs a temperature of 0, which hosted reasoning models refuse.
  const isLocal = ["127.0.0.1", "localhost"].includes(new URL(entry.baseUrl).hostname);
  const generation = isLocal ? { temperature: 0, maxTokens: 512 } : { maxTokens: 4096 };
  const base = { model: { provider, model: name }, generation };

  describe(`${provider} (${entry.kind}, ${name})`, () => {
    for (const [way, ask] of Object.entries(ways)) {
      test(`${way}: answers a question`, async () => {
        const { message, finishReason } = await ask({ ...base, messages: question });
        assert.match(message.content, /Paris/);
        assert.equal(finishReason, "stop");
      });

      test(`${way}: answers in the shape of a schema`, {
        skip: schemaless.includes(provider),
      }, async () => {
        const properties = { city: { enum: ["Paris", "Rome"] } };
        const schema = {
          type: "object",
          properties,
          required: ["city"],
          additionalProperties: false,
        };
        const outputFormat = { schema, strict: true };
        const { structuredContent } = await ask({ ...base, messages: question, outputFormat });
        assert.deepEqual(Object.keys(structuredContent), ["city"]);
      });

      test(`${way}: calls a tool and goes on from its result`, async () => {
        const decision = await ask({ ...base, messages: weatherQuestion, actions });
        assert.equal(decision.finishReason, "action_request");
        const { message, actionRequests } = decision;
        assert.equal(typeof actionRequests[0].arguments.city, "string");
        const results = actionRequests.map(({ id, name }) => ({
          role: "tool",
          content: JSON.stringify(forecast),
          metadata: { actionRequestId: id, name },
        }));
        const called = { ...message, metadata: { ...message.metadata, actionRequests } };
        // No tools are offered now, since a small model would call one again.
        const answer = await ask({ ...base, messages: [...weatherQuestion, called, ...results] });
        assert.notEqual(answer.message.content.trim(), "");
        // Nor can it be trusted to use the result, so the count shows that the result reached it.
        assert.ok(answer.usage.inputTokens > READINGS, "the tool's result is in the prompt");
      });
    }
  });
}
