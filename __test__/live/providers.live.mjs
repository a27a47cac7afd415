// Calls each provider that the environment enables, on its real server. See docs/providers.md.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  compileAgent,
  createDitto,
  createInfer,
  createInferWorker,
  createInteractionWorker,
  defineTool,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";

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

/** An agent node with the weather tool. `cities` are what that tool was asked. */
function forecaster(t, fields) {
  const cities = [];
  const weather = defineTool({
    ...actions[0],
    execute: ({ city }) => cities.push(city) && forecast,
  });
  const node = {
    id: "chat",
    kind: "agent",
    input: weatherQuestion,
    tools: [weather.name],
    ...fields,
  };
  const compiled = compileAgent({ version: 1, id: "live", graphs: { main: { nodes: [node] } } });
  const samples = [];
  async function watch({ node, input }, next) {
    if (node !== "INFER.REASONING.SAMPLE") return next();
    // Nothing is left to a small model's judgement: it must call a tool first, and has none after.
    const { actions, ...toolless } = input;
    const hasCalled = input.messages.at(-1).role === "tool";
    const result = await next(hasCalled ? toolless : { ...input, toolChoice: "required" });
    samples.push(result.output);
    return result;
  }
  const runtime = createDitto({
    config,
    sandbox: { ...config.sandbox, tools: [weather.name] },
    workers: [createInferWorker(), createInteractionWorker({ tools: [weather] })],
    middleware: [watch],
  });
  t.after(() => runtime.close());
  const runs = {
    whole: () => compiled.run(runtime, null),
    async streamed() {
      let text = "";
      for await (const { type, nodeId, delta, value } of compiled.stream(runtime, null)) {
        if (type === "text_delta" && nodeId === "chat:2") text += delta;
        if (type !== "result") continue;
        assert.equal(text, value.chat.text);
        return value;
      }
    },
  };
  return { runs, cities, samples };
}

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

      test(`${way}: an agent node takes a turn with a tool`, async (t) => {
        const { runs, cities, samples } = forecaster(t, { ...base, maxSteps: 2 });
        const { text, messages, usage } = (await runs[way]()).chat;
        const results = messages.filter(({ role }) => role === "tool");
        assert.ok(cities.length > 0, "the tool was called");
        assert.deepEqual(
          results.map(({ metadata, content }) => [metadata.actionRequestId, content]),
          samples[0].actionRequests.map(({ id }) => [id, JSON.stringify(forecast)]),
        );
        assert.match(text, /\S/);
        const [first, second] = samples.map(({ usage }) => usage.inputTokens);
        assert.ok(second > READINGS, "the tool's result is in the prompt");
        assert.equal(usage.inputTokens, first + second);
      });
    }
  });
}
