import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { McpRegistry, observeExternalResult, Sandbox } from "@codesoul-co/ditto";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { same } from "../support/runtime.mjs";
import { interactionRuntime } from "./support.mjs";

const anywhere = { assert() {} };
const call = { id: "c", name: "t", arguments: {} };
const fallback = { code: "MCP_TOOL_ERROR", message: "MCP tool reported an execution error" };
const listing = (name) => ({ name, inputSchema: {} });

function registryOf(clients, options) {
  const registry = new McpRegistry(options);
  for (const [server, client] of Object.entries(clients)) registry.register(server, client);
  return registry;
}

const replying = (reply) =>
  registryOf({ s: { callTool: () => reply } }).execute(
    { operation: "invoke", server: "s", call },
    anywhere,
  );

/** Discovers servers that each answer with the given pages in turn. */
function discover(servers, options) {
  const client = (pages) => ({
    listTools: async () => pages.shift() ?? assert.fail("A page too many"),
  });
  const clients = Object.fromEntries(servers.map((pages, at) => [`s${at}`, client([...pages])]));
  return registryOf(clients, options).execute({ operation: "discover" }, anywhere);
}

test("a real stdio server is discovered, called and cancelled", async (t) => {
  const client = new Client({ name: "test", version: "1.0.0" });
  const args = [fileURLToPath(new URL("mcp-server.mjs", import.meta.url))];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  t.after(() => client.close());
  const math = {
    listTools: (params, options) => client.listTools(params, options),
    callTool: (params, options) => client.callTool(params, undefined, options),
  };
  const runtime = interactionRuntime(t, { mcp: { math } }, { sandbox: { mcp: ["math"] } });
  const invoke = (name, args, options) =>
    runtime.invoke(
      "INTERACTION.ACT.MCP",
      { operation: "invoke", server: "math", call: { id: "c", name, arguments: args } },
      options,
    );

  const inputSchema = { type: "object" };
  const { capabilities } = await runtime.invoke("INTERACTION.ACT.MCP", { operation: "discover" });
  const annotations = { destructiveHint: true };
  assert.deepEqual(capabilities.slice(0, 3), [
    { server: "math", name: "add", inputSchema },
    { server: "math", name: "fail", inputSchema },
    { server: "math", name: "wipe", inputSchema, annotations, requiresApproval: true },
  ]);

  const controller = new AbortController();
  const waiting = invoke("wait", {}, { signal: controller.signal });
  assert.deepEqual(await invoke("add", { a: 2, b: 3 }), {
    operation: "invoke",
    result: {
      callId: "c",
      source: "math:add",
      status: "success",
      content: [{ type: "text", text: "5" }],
      structuredContent: { sum: 5 },
    },
  });
  controller.abort("enough");
  await assert.rejects(waiting, /enough/);

  const { message } = observeExternalResult(await invoke("fail", {}));
  assert.deepEqual(
    message.content.map(({ text }) => text),
    [`failed: ${fallback.code}: ${fallback.message}`, "No file /srv/data"],
  );
  await runtime.close();
  assert.deepEqual(await client.ping(), {});
});

test("a registry checks its limits and names", () => {
  const options = { maxCapabilities: 5 };
  const registry = new McpRegistry(options);
  assert.equal(registry.options, options);
  assert.deepEqual(new McpRegistry().options, {});
  assert.throws(() => new McpRegistry({ maxDiscoveryPages: 0 }), /must be positive integers/);
  const remove = registry.register("any name", {});
  assert.throws(() => registry.register("any name", {}), /Duplicate MCP server: any name/);
  assert.throws(() => registry.register(" ", {}), /server must be a nonempty string/);
  assert.deepEqual([remove(), remove()], [true, false]);
});

test("the signal is checked, then the input, the permission and the name", async () => {
  const sandbox = new Sandbox(".", { mcp: ["absent"], tools: ["*"] });
  const execute = (input, options) => new McpRegistry().execute(input, sandbox, options);
  const invoke = (change) => ({ operation: "invoke", server: "s", call: { ...call, ...change } });
  await assert.rejects(execute(null, { signal: AbortSignal.abort("stop") }), same("stop"));
  for (const [input, message] of [
    [null, "MCP input must be an object"],
    [{ operation: "list" }, "Invalid MCP operation"],
    [{ operation: "discover", server: null }, "server must be a nonempty string"],
    [{ operation: "invoke", server: "s" }, "call must be an object"],
    [invoke({ id: "" }), "call.id must be a nonempty string"],
    [invoke({ name: 1 }), "call.name must be a nonempty string"],
    [invoke({ arguments: [] }), "call.arguments must be an object"],
    [invoke({ arguments: { a: undefined } }), "call.arguments.a must be JSON-serializable"],
    [invoke({}), "Permission denied: mcp:s"],
    [{ operation: "discover", server: "absent" }, "Unknown MCP server: absent"],
  ]) {
    await assert.rejects(execute(input), { message });
  }
});

test("a client gets a shallow copy of the arguments, and the caller's options", async (t) => {
  const client = { callTool: t.mock.fn(() => ({ content: "" })) };
  const [args, options] = [{ nested: {} }, {}];
  const input = { operation: "invoke", server: "s", call: { ...call, arguments: args } };
  await registryOf({ s: client }).execute(input, anywhere, options);
  const [{ this: self, arguments: received }] = client.callTool.mock.calls;
  assert.deepEqual(received[0], { name: "t", arguments: args });
  assert.ok(received[0].arguments !== args && received[0].arguments.nested === args.nested);
  assert.ok(self === client && received[1] === options);
});

test("a reported failure keeps a safe error, and replaces any other", async () => {
  const [safe, unsafe] = ["Busy", "Bearer x"].map((message) => ({ code: "C", message }));
  for (const [error, expected] of [
    [{ ...safe, stack: "s" }, safe],
    [unsafe, fallback],
    ["text", fallback],
  ]) {
    const { result } = await replying({ isError: true, error });
    assert.deepEqual(result, { callId: "c", source: "s:t", status: "failed", error: expected });
  }
  for (const [reply, message] of [
    [null, "Invalid MCP tool result"],
    [{ isError: 1 }, "Invalid MCP isError"],
    [{ isError: false }, "Successful external result has no content"],
    [{ content: "", error: unsafe }, "Unsafe interaction error message"],
  ]) {
    await assert.rejects(replying(reply), { message });
  }
});

test("discovery limits are totals across servers, and may be reached exactly", async () => {
  const pages = [
    { tools: [listing("a")], nextCursor: "1" },
    { tools: [listing("a")], nextCursor: null },
  ];
  const limits = { maxDiscoveryPages: 4, maxCapabilities: 4 };
  const { capabilities } = await discover([pages, pages], limits);
  assert.equal(capabilities.map(({ server }) => server).join(), "s0,s0,s1,s1");
  assert.deepEqual((await discover([])).capabilities, []);
  await assert.rejects(discover([pages, [pages[0]]], { maxDiscoveryPages: 3 }), {
    message: "MCP discovery page limit exceeded",
  });
  await assert.rejects(discover([pages, pages], { maxCapabilities: 3 }), {
    message: "MCP capability limit exceeded",
  });
});

test("a malformed page fails the discovery", async () => {
  const offering = (change) => ({ tools: [{ ...listing("a"), ...change }] });
  for (const [page, message] of [
    [{}, "Invalid MCP tool page"],
    [{ tools: [null] }, "MCP tool name must be a nonempty string"],
    [offering({ inputSchema: undefined }), "Invalid MCP inputSchema"],
    [offering({ inputSchema: { a: undefined } }), "MCP inputSchema.a must be JSON-serializable"],
    [offering({ outputSchema: null }), "Invalid MCP outputSchema"],
    [{ tools: [], nextCursor: 1 }, "MCP cursor must be a string"],
    [{ tools: [], nextCursor: "same" }, "MCP server repeated a pagination cursor"],
  ]) {
    await assert.rejects(discover([[page, page]]), { message });
  }
});

test("discovery stops at a denied server, and at an abort", async (t) => {
  const controller = new AbortController();
  const listTools = t.mock.fn((_, { signal }) => {
    if (signal) controller.abort("stop");
    return { tools: [] };
  });
  const registry = registryOf({ a: { listTools }, b: { listTools } });
  const input = { operation: "discover" };
  await assert.rejects(registry.execute(input, new Sandbox(".", { mcp: ["a"] })), /mcp:b/);
  await assert.rejects(registry.execute(input, anywhere, controller), same("stop"));
  assert.equal(listTools.mock.callCount(), 2);
});

test("a reply that never comes ends at the registry's deadline, by default after ten minutes", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const never = () => new Promise(() => {});
  for (const [options, waited] of [
    [{}, 600_000],
    [{ timeoutMs: 5 }, 5],
  ]) {
    const registry = registryOf({ s: { listTools: never, callTool: never } }, options);
    for (const input of [{ operation: "discover" }, { operation: "invoke", server: "s", call }]) {
      const pending = registry.execute(input, anywhere);
      t.mock.timers.tick(waited);
      await assert.rejects(pending, { name: "TimeoutError", message: new RegExp(` ${waited} ms`) });
    }
  }
  assert.throws(() => new McpRegistry({ timeoutMs: 0 }), /timeoutMs must be an integer from 1/);
});
