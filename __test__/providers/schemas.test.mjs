// Schemas go out in the subset that a vendor takes, and judge the reply whole.

import assert from "node:assert/strict";
import { test } from "node:test";
import { reasoningWith } from "../support/models.mjs";
import { bodyFor, CALLS, hello, stubbed } from "./support.mjs";

const CHAT = "openai-compatible";
const schema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  properties: { minimum: { type: "integer", minimum: 1 }, note: { type: "string" } },
  required: ["minimum"],
};
const sampleFrom = (kind, body, input) =>
  reasoningWith(stubbed(kind, () => Response.json(body))).sample({ ...hello, ...input });

test("Anthropic gets closed objects, with the bounds in words, and they are still enforced", async () => {
  const outputFormat = { schema };
  assert.deepEqual((await bodyFor("anthropic", { outputFormat })).output_config.format.schema, {
    type: "object",
    properties: {
      minimum: { type: "integer", description: '{"minimum":1}' },
      note: { type: "string" },
    },
    required: ["minimum"],
    additionalProperties: false,
  });
  const body = { content: [{ type: "text", text: '{"minimum":0}' }], stop_reason: "end_turn" };
  assert.equal(
    (await sampleFrom("anthropic", body, { outputFormat })).error.code,
    "INVALID_MODEL_OUTPUT",
  );
});

test("a schema that a vendor cannot enforce is asked for in words", async () => {
  const tree = {
    type: "object",
    properties: { children: { type: "array", items: { $ref: "#" } } },
  };
  const map = { type: "object", additionalProperties: { type: "number" } };
  for (const schema of [tree, map]) {
    const { output_config, system } = await bodyFor("anthropic", { outputFormat: { schema } });
    assert.equal(output_config, undefined);
    assert.ok(system[0].text.endsWith(JSON.stringify(schema)));
  }
  const { text, input } = await bodyFor("openai-responses", {
    outputFormat: { schema: { type: "array" } },
  });
  assert.deepEqual([text, input[0].role], [undefined, "system"]);
});

test("a strict tool's optional argument may be null for the model, and is then absent", async () => {
  const actions = [{ name: "lookup", inputSchema: schema, strict: true }];
  const { strict, parameters } = (await bodyFor(CHAT, { actions })).tools[0].function;
  assert.deepEqual(
    [strict, parameters.required, parameters.additionalProperties],
    [true, ["minimum", "note"], false],
  );
  assert.deepEqual(parameters.properties.note, { anyOf: [{ type: "string" }, { type: "null" }] });
  const { output } = await sampleFrom(CHAT, CALLS[CHAT]("c", '{"minimum":1,"note":null}'), {
    actions,
  });
  assert.deepEqual(output.actionRequests[0].arguments, { minimum: 1 });
});

test("Gemini gets an enum for a constant, and anyOf for oneOf", async () => {
  const outputFormat = { schema: { oneOf: [{ const: "a" }, { type: "null" }] } };
  assert.deepEqual(
    (await bodyFor("gemini", { outputFormat })).generationConfig.responseJsonSchema,
    { anyOf: [{ enum: ["a"] }, { type: "null" }] },
  );
});
