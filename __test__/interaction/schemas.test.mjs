// Tools without a `validate`, whose arguments are checked against their `inputSchema`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, ToolRegistry } from "@codesoul-co/ditto";
import { listen } from "../support/http.mjs";

const context = { services: { sandbox: new Sandbox(".", { tools: ["book"] }) } };
const booking = {
  type: "object",
  properties: { seats: { type: "array", items: { $ref: "#/$defs/seat" } }, note: {} },
  required: ["seats"],
  additionalProperties: false,
  $defs: { seat: { type: "string", pattern: "^[A-F]\\d+$" } },
};

function register(inputSchema, rest) {
  const tools = new ToolRegistry();
  const execute = async (args) => ({ status: "success", structuredContent: args });
  tools.register({ name: "book", inputSchema, execute, ...rest });
  return (args) => tools.call({ id: "1", name: "book", arguments: args }, context);
}

const nested = (depth, wrap) => Array.from({ length: depth }).reduce(wrap, {});

test("valid arguments reach the tool as they are", async () => {
  const args = { seats: ["A1"] };
  assert.equal((await register(booking)(args)).structuredContent, args);
});

test("invalid arguments are refused, naming the place but not the value", async () => {
  const book = register(booking);
  for (const [args, message] of [
    [{}, 'arguments: "seats" is a required property'],
    [{ seats: ["A1", "secret"] }, 'arguments/seats/1: value does not match "^[A-F]\\d+$"'],
    [{ seats: [], extra: 1 }, /^arguments: Additional properties are not allowed/],
    [{ seats: [new Date()] }, "arguments.seats.0 must contain only JSON objects and arrays"],
    [{ seats: [], note: nested(200, (inner) => [inner]) }, /cannot be checked: recursion limit/],
    [undefined, "arguments must be an object"],
  ]) {
    await assert.rejects(book(args), { message });
  }
});

test("a tool's own validate replaces its schema", async () => {
  assert.equal((await register({ type: "nonsense" }, { validate() {} })({})).status, "success");
});

test("$schema chooses the draft", async () => {
  const $schema = "http://json-schema.org/draft-07/schema#";
  const book = register({ $schema, properties: { pair: { items: [{ type: "string" }] } } });
  await assert.rejects(book({ pair: [1] }), /arguments\/pair\/0/);
});

test("a bad schema is refused at registration, and no reference is fetched", async (t) => {
  let requests = 0;
  const origin = await listen(t, (_, response) => response.end(`{"title":"${++requests}"}`));
  for (const schema of [
    { type: "nonsense" },
    { pattern: "(" },
    { $ref: `${origin}/schema.json` },
    { $ref: new URL("../../package.json", import.meta.url).href },
    { description: "x".repeat(256 << 10) },
    nested(200, (not) => ({ not })),
  ]) {
    assert.throws(() => register(schema), { message: /^inputSchema/ });
  }
  assert.equal(requests, 0);
});

for (const $schema of [
  "https://json-schema.org/draft/2020-12/schema",
  "http://json-schema.org/draft-07/schema#",
  "http://json-schema.org/draft-04/schema#",
]) {
  for (const keyword of ["anyOf", "oneOf"]) {
    test(`a mistake deep under a recursive ${keyword} is found, in ${$schema}`, async () => {
      const args = { type: "array", items: { $ref: "#/definitions/filter" } };
      const branch = (op) => ({ type: "object", properties: { args, op: { pattern: op } } });
      const call = register({
        $schema,
        properties: {
          filter: { $ref: "#/definitions/filter" },
          name: { $ref: `#/definitions/filter/${keyword}/3` },
          anyOf: { enum: [{ anyOf: [1] }] },
        },
        definitions: {
          filter: { [keyword]: [...["and", "not", "or"].map(branch), { type: "string" }] },
        },
      });
      const around = (leaf) =>
        Array.from({ length: 60 }).reduce((it) => ({ op: "or", args: [it] }), leaf);
      assert.equal((await call({ filter: around("a") })).status, "success");
      await assert.rejects(call({ filter: around(1) }), {
        message: new RegExp(`^arguments/filter: value is not valid under .* '${keyword}' keyword$`),
      });
      await assert.rejects(call({ anyOf: { anyOf: [1] }, name: 1 }), {
        message: 'arguments/name: value is not of type "string"',
      });
    });
  }
}

test("what the branches of a recursive anyOf have matched counts as evaluated", async () => {
  const branch = (key) => ({ properties: { inner: { $ref: "#" }, [key]: {} } });
  const call = register({ anyOf: ["a", "b", "c"].map(branch), unevaluatedProperties: false });
  await assert.rejects(call({ a: 1, d: 1 }), /^Error: arguments: .*'d' was unexpected/);
  const around = (leaf) => Array.from({ length: 60 }).reduce((inner) => ({ inner }), leaf);
  assert.equal((await call(around({ a: 1 }))).status, "success");
  await assert.rejects(call(around({ d: 1 })), /^Error: arguments: /);
});
