// `defineTool`, Standard Schemas, and approval that depends on the arguments.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAgent, defineTool } from "@codesoul-co/ditto";
import { type } from "arktype";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import { agent, node, ref } from "../support/agent.mjs";
import { callTool, interactionRuntime, tool } from "./support.mjs";

const TOOL = "INTERACTION.ACT.TOOL";
const define = (options) =>
  defineTool({ name: "t", inputSchema: { type: "object" }, execute: (args) => args, ...options });

for (const [library, inputSchema] of Object.entries({
  zod: z.object({ seats: z.array(z.string()), row: z.number().default(1) }),
  "zod/mini": mini.object({
    seats: mini.array(mini.string()),
    row: mini._default(mini.number(), 1),
  }),
  "zod 3": z3.object({ seats: z3.array(z3.string()), row: z3.number().default(1) }),
  Valibot: v.object({ seats: v.array(v.string()), row: v.optional(v.number(), 1) }),
  ArkType: type({ seats: "string[]", row: "number = 1" }),
})) {
  test(`a schema of ${library} checks, fills in and describes the arguments`, async (t) => {
    const execute = async (args) => ({ status: "success", structuredContent: args });
    const tools = [define({ inputSchema }), { name: "plain", inputSchema, execute }];
    const runtime = interactionRuntime(t, { tools });
    for (const { name } of tools) {
      const { structuredContent } = await callTool(runtime, name, { seats: ["a"] });
      assert.deepEqual(structuredContent, { seats: ["a"], row: 1 });
      await assert.rejects(callTool(runtime, name, { seats: ["a", 2] }), {
        message: /^arguments\/seats\/1: \w/,
      });
      const [listed] = (await runtime.invoke(TOOL, { operation: "discover", names: [name] })).tools;
      assert.deepEqual(listed.inputSchema, tools[0].inputSchema);
    }
    const { properties, required } = tools[0].inputSchema;
    assert.deepEqual(properties.seats, { type: "array", items: { type: "string" } });
    assert.deepEqual(required, ["seats"]);
  });
}

test("an async refinement holds, also beside a validate and in a copy of the tool", async (t) => {
  const inputSchema = z.object({ id: z.string().refine(async (id) => id === "a", "No such id") });
  const tools = [{ ...define({ inputSchema }) }, tool("own", { inputSchema })];
  const runtime = interactionRuntime(t, { tools });
  for (const { name } of tools) {
    await assert.rejects(callTool(runtime, name, { id: "b" }), {
      message: "arguments/id: No such id",
    });
  }
});

test("what z.toJSONSchema gives is JSON Schema, with its edits", async (t) => {
  const inputSchema = z.toJSONSchema(z.object({ id: z.string() }));
  inputSchema.properties.id.maxLength = 1;
  const runtime = interactionRuntime(t, { tools: [define({ inputSchema })] });
  await assert.rejects(callTool(runtime, "t", { id: "ab" }), /longer than 1/);
});

test("a tool that cannot work is refused where it is defined", () => {
  assert.throws(() => define({ execute: undefined }), /execute must be a function/);
  assert.throws(() => define({ inputSchema: undefined }), /inputSchema is required/);
  assert.throws(
    () => define({ inputSchema: z.object({ at: z.date() }) }),
    /inputSchema of t cannot be written as JSON Schema: .*Date/,
  );
});

test("a value becomes JSON as JSON.stringify writes it", async (t) => {
  let value;
  const runtime = interactionRuntime(t, { tools: [define({ execute: () => value })] });
  const done = { status: "success", callId: "c1", source: "t" };
  for (const [given, fields] of [
    ["text", { content: "text" }],
    [undefined, { structuredContent: null }],
    [{ status: "failed" }, { structuredContent: { status: "failed" } }],
    [
      { at: new Date(0), gone: undefined, ratio: Number.NaN },
      { structuredContent: { at: "1970-01-01T00:00:00.000Z", ratio: null } },
    ],
  ]) {
    value = given;
    assert.deepEqual(await callTool(runtime, "t"), { ...done, ...fields });
  }
  value = { id: 1n };
  await assert.rejects(callTool(runtime, "t"), /The tool ran, but its result is not JSON/);
});

test("requiresApproval judges the parsed arguments, and a throw in it stops the tool", async (t) => {
  const paid = [];
  const pay = define({
    inputSchema: z.object({ cents: z.coerce.number() }),
    async requiresApproval({ cents }) {
      if (cents === 0) throw new Error("No limit is known");
      return Number.isInteger(cents) && cents > 100;
    },
    execute: ({ cents }) => paid.push(cents),
  });
  const runtime = interactionRuntime(t, { tools: [pay] });
  const input = { call: { id: "c", name: "t", arguments: ref("input") } };
  const compiled = compileAgent(agent({ nodes: [node("pay", [], input, { type: TOOL })] }));
  const run = (cents, options) => compiled.run(runtime, { cents }, options);
  await run(5);
  await assert.rejects(run("500"), { code: "APPROVAL_REQUIRED" });
  await assert.rejects(run(0), /No limit is known/);
  await assert.rejects(run(600, { onApproval: () => false }));
  await run(700, { onApproval: () => true });
  assert.deepEqual(paid, [5, 700]);
});
