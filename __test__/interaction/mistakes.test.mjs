// What an agent node asks of the Worker: definitions by name, and mistakes as results.

import assert from "node:assert/strict";
import { test } from "node:test";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { interactionRuntime, tool } from "./support.mjs";

const TOOL = "INTERACTION.ACT.TOOL";
const MCP = "INTERACTION.ACT.MCP";
const call = (name, args = {}) => ({ id: "c1", name, arguments: args });
const throwing = (error) => () => Promise.reject(error);
const timeout = new DOMException("Too slow", "TimeoutError");

test("discovery gives the named tools in order, as JSON", async (t) => {
  const typed = { inputSchema: z.object({ id: z.string() }), requiresApproval: () => false };
  const runtime = interactionRuntime(
    t,
    { tools: [tool("a", { idempotent: true }), tool("b", typed), tool("secret")] },
    { sandbox: { tools: ["a", "b", "c"] } },
  );
  const discover = (names) => runtime.invoke(TOOL, { operation: "discover", names });
  const inputSchema = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
  assert.deepEqual(await discover(["b", "a"]), {
    operation: "discover",
    tools: [
      { name: "b", inputSchema, requiresApproval: true },
      { name: "a", inputSchema: { type: "object" }, idempotent: true },
    ],
  });
  await assert.rejects(discover(["c"]), { message: "Unknown tool: c" });
  await assert.rejects(discover(["secret"]), { name: "PermissionDeniedError" });
  await assert.rejects(discover("a"), { message: "names must be an array" });
});

for (const [what, members, code, message] of [
  ["an unknown tool", { name: "other" }, "UNKNOWN_TOOL", "Unknown tool: t"],
  [
    "arguments past the schema",
    { validate: undefined, inputSchema: { required: ["id"] } },
    "INVALID_ARGUMENTS",
    'arguments: "id" is a required property',
  ],
  ["a refusal by validate", { validate: throwing(new Error("No")) }, "INVALID_ARGUMENTS", "No"],
  [
    "a throw",
    { execute: throwing(new Error("Sent Bearer abc to /srv/db")) },
    "TOOL_ERROR",
    "Sent [redacted] to [redacted]",
  ],
  ["a thrown string", { execute: throwing("Sold out") }, "TOOL_ERROR", "Sold out"],
  ["a thrown undefined", { execute: throwing() }, "TOOL_ERROR", "The tool failed"],
  [
    "a malformed outcome",
    { execute: async () => ({ status: "ok" }) },
    "INVALID_OUTCOME",
    "The tool ran, but its result cannot be used: Invalid external result status",
  ],
  [
    "an idempotent tool's timeout",
    { idempotent: true, execute: throwing(timeout) },
    "TOOL_ERROR",
    "Too slow",
  ],
]) {
  test(`${what} is a failed result only on request`, async (t) => {
    const runtime = interactionRuntime(t, { tools: [tool("t", members)] });
    assert.deepEqual(await runtime.invoke(TOOL, { call: call("t"), reportMistakes: true }), {
      callId: "c1",
      source: "t",
      status: "failed",
      error: { code, message },
    });
    await assert.rejects(runtime.invoke(TOOL, { call: call("t") }));
  });
}

test("a denial, and what leaves the outcome unknown, still reject", async (t) => {
  const stop = new AbortController();
  const wrapped = new Error("Payment failed", { cause: timeout });
  const tools = [
    tool("slow", { execute: throwing(timeout) }),
    tool("wrapped", { execute: throwing(wrapped) }),
    tool("stopped", {
      idempotent: true,
      async execute() {
        stop.abort();
        throw new Error("Stopped halfway");
      },
    }),
  ];
  const sandbox = { tools: tools.map(({ name }) => name) };
  const runtime = interactionRuntime(t, { tools }, { sandbox });
  const make = (name, options) =>
    runtime.invoke(TOOL, { call: call(name), reportMistakes: true }, options);
  await assert.rejects(make("other"), { name: "PermissionDeniedError" });
  await assert.rejects(make("slow"), (error) => error === timeout);
  await assert.rejects(make("wrapped"), (error) => error === wrapped);
  await assert.rejects(make("stopped", { signal: stop.signal }));
});

test("an MCP server's error reply is a failed result, and its silence is not", async (t) => {
  let error;
  const tools = [
    { name: "write", inputSchema: {} },
    { name: "read", inputSchema: {}, annotations: { readOnlyHint: true } },
  ];
  const s = { listTools: async () => ({ tools }), callTool: () => Promise.reject(error) };
  const runtime = interactionRuntime(t, { mcp: { s } });
  const { capabilities } = await runtime.invoke(MCP, { operation: "discover" });
  assert.deepEqual(
    capabilities.map(({ idempotent }) => idempotent),
    [undefined, true],
  );
  const make = (name, thrown) => {
    error = thrown;
    const input = { operation: "invoke", server: "s", call: call(name), reportMistakes: true };
    return runtime.invoke(MCP, input).then(
      ({ result }) => result.error.message,
      (it) => (it === thrown ? "rejected" : it),
    );
  };
  const late = new McpError(-32001, "Request timed out");
  assert.equal(await make("write", new McpError(-32602, "No id")), "MCP error -32602: No id");
  assert.equal(await make("write", new McpError(-32000, "Busy")), "MCP error -32000: Busy");
  assert.equal(await make("write", new McpError(-32000, "Connection closed")), "rejected");
  assert.equal(await make("write", new TypeError("fetch failed")), "rejected");
  assert.equal(await make("write", late), "rejected");
  assert.equal(await make("read", late), late.message);
});
