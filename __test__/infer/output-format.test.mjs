import assert from "node:assert/strict";
import { test } from "node:test";
import { bodyFor } from "../providers/support.mjs";
import {
  actionReply,
  failure,
  question,
  reasoningWith,
  reply,
  scripted,
} from "../support/models.mjs";

const schema = { type: "object", properties: { age: { type: "integer" } }, required: ["age"] };
const outputFormat = { schema };
const sample = (answer, input) =>
  reasoningWith(scripted(answer)).sample({ ...question, outputFormat, ...input });

test("each protocol sends the schema its own way, beside the host's options", async () => {
  const openAi = async (outputFormat) =>
    (await bodyFor("openai-compatible", { outputFormat })).response_format;
  assert.deepEqual(await openAi({ schema }), {
    type: "json_schema",
    json_schema: { name: "output", schema, strict: false },
  });
  const named = { name: "person", schema, strict: true };
  const closed = { ...schema, additionalProperties: false };
  assert.deepEqual((await openAi(named)).json_schema, { ...named, schema: closed });

  const providerOptions = { output_config: { effort: "low" }, generationConfig: { seed: 1 } };
  const body = (kind) => bodyFor(kind, { outputFormat }, { providerOptions });
  assert.deepEqual((await body("anthropic")).output_config, {
    effort: "low",
    format: { type: "json_schema", schema: closed },
  });
  assert.deepEqual((await body("gemini")).generationConfig, {
    seed: 1,
    candidateCount: 1,
    responseMimeType: "application/json",
    responseJsonSchema: schema,
  });
});

test("a valid reply is parsed, whatever its type and with or without a fence", async () => {
  const text = '```json\n{"age":7}\n```';
  assert.deepEqual((await sample(text)).output, { ...reply(text), structuredContent: { age: 7 } });
  const { output } = await sample("null", { outputFormat: { schema: { type: "null" } } });
  assert.equal(output.structuredContent, null);
});

test("JSON is found where models wrap it, unless two values could be meant", async () => {
  for (const text of [
    'Here it is: {"age":7}',
    'As asked [1], with {placeholders}:\n```json\n{"age":7}\n```\nAnything else?',
    '<think>Is it {"age":1}?</think>\n{"age":7}',
    'Not {"age":1}.</think>{"age":7}',
  ]) {
    assert.deepEqual((await sample(text)).output.structuredContent, { age: 7 }, text);
  }
  for (const text of [
    '{"age":1} or {"age":7}',
    '<think>{"age":7}',
    '{"a": oops, "b": {"age":7}}',
  ]) {
    assert.equal((await sample(text)).error?.code, "INVALID_MODEL_OUTPUT", text);
  }
});

test("a reply that asks for actions is not the answer yet", async () => {
  const answer = actionReply([{ id: "1", name: "find", arguments: {} }]);
  const { output } = await sample(answer, { actions: [{ name: "find", inputSchema: {} }] });
  assert.deepEqual(output, answer);
});

test("a reply that breaks the schema fails, naming the place but not the value", async () => {
  for (const [answer, expected] of [
    ['{"age":"seven"}', /^INVALID_MODEL_OUTPUT: structuredContent\/age: value is not of type/],
    ["{}", /^INVALID_MODEL_OUTPUT: structuredContent: "age" is a required property$/],
    ["Seven.", /^INVALID_MODEL_OUTPUT: Model must return valid JSON$/],
    [reply('{"age":7}', { finishReason: "length" }), /^INCOMPLETE_MODEL_OUTPUT/],
  ]) {
    assert.match(failure(await sample(answer)), expected);
  }
});

test("a bad format is refused before the model is called", async () => {
  const provider = scripted("{}");
  const reasoning = reasoningWith(provider);
  for (const [outputFormat, expected] of [
    [{}, /outputFormat.schema must be an object/],
    [{ schema: { type: "int" } }, /outputFormat.schema\/type: /],
    [{ schema, strict: "yes" }, /outputFormat.strict must be boolean/],
  ]) {
    const result = await reasoning.sample({ ...question, outputFormat });
    assert.equal(result.error.code, "INVALID_INPUT");
    assert.match(result.error.message, expected);
  }
  const result = await reasoning.trajectory({
    ...question,
    outputFormat,
    strategy: { name: "cot" },
  });
  assert.equal(failure(result), "INVALID_INPUT: TRAJECTORY does not take outputFormat");
  assert.equal(provider.requests.length, 0);
});
