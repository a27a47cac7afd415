import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import {
  createAgent,
  createInteractionNodes,
  createInteractionWorker,
  interactionToolNode,
  NoWorkerAvailableError,
  PermissionDeniedError,
  Sandbox,
  ToolRegistry,
} from "@codesoul-co/ditto";
import { agent, ref } from "../support/agent.mjs";
import { config, same, thrower } from "../support/runtime.mjs";
import { callTool, interactionRuntime, tool } from "./support.mjs";

const permitting = (...tools) => ({ services: { sandbox: new Sandbox(".", { tools }) } });

test("the Worker exposes MCP and OUTPUT only when it is given them", async (t) => {
  const nodes = ["ACT.TOOL", "OBSERVE", "ACT.MCP", "OUTPUT"].map((node) => `INTERACTION.${node}`);
  const full = createInteractionWorker({ output: {}, mcp: {}, concurrency: 2 });
  assert.deepEqual([full.type, full.capabilities, full.concurrency], ["INTERACTION", nodes, 2]);
  assert.deepEqual(Object.keys(createInteractionNodes()), nodes.slice(0, 2));
  assert.equal(interactionToolNode.define("APP", async () => {}).type, nodes[0]);
  await assert.rejects(interactionRuntime(t).invoke(nodes[3], {}), NoWorkerAvailableError);
  assert.throws(() => createInteractionWorker({ concurrency: 0 }), /positive integer/);
});

test("a name must be well formed and free", () => {
  for (const name of ["", "a.b", "é", "a\n", "n".repeat(65), undefined, "taken"]) {
    assert.throws(() => createInteractionWorker({ tools: [tool("taken"), tool(name)] }), {
      message: `Invalid or duplicate tool: ${name}`,
    });
  }
});

test("a registry is live, and a remover leaves a replacement alone", async (t) => {
  const tools = new ToolRegistry();
  const runtime = interactionRuntime(t, { tools });
  const remove = tools.register(tool("a"));
  const running = tools.call({ id: "1", name: "a" }, permitting("a"));
  assert.equal(remove(), true);
  assert.equal((await running).content, "a");
  await assert.rejects(callTool(runtime, "a"), { message: "Unknown tool: a" });
  tools.register(tool("a"));
  assert.equal(remove(), false);
  assert.equal((await callTool(runtime, "a")).content, "a");
});

test("list gives the permitted definitions, without their functions", () => {
  const tools = new ToolRegistry();
  const described = tool("z", { description: "d", effects: ["read"], requiresApproval: false });
  for (const each of [described, tool("hidden"), tool("a")]) tools.register(each);
  const { validate: _validate, execute: _execute, ...definition } = described;
  const listed = tools.list(permitting("a", "z"));
  assert.deepEqual(listed, [definition, { name: "a", inputSchema: { type: "object" } }]);
  assert.equal(listed[0].inputSchema, described.inputSchema);
});

test("the id is checked, then the permission, and only then is the tool looked up", async () => {
  const tools = new ToolRegistry();
  const call = (input) => tools.call(input, permitting("known"));
  await assert.rejects(call(undefined), TypeError);
  await assert.rejects(call({ id: " ", name: "x" }), /call.id must be a nonempty string/);
  await assert.rejects(call({ id: "1", name: "x" }), new PermissionDeniedError("tools:x"));
  await assert.rejects(call({ id: "1", name: "known" }), /Unknown tool: known/);
});

test("a tool is called as a method, and payloads pass both ways by identity", async (t) => {
  const outcome = { source: "forged", status: "success", structuredContent: { n: [1] }, extra: 1 };
  const seen = tool("a", { validate: t.mock.fn(), execute: t.mock.fn(() => outcome) });
  const args = { when: new Date() };
  const result = await callTool(interactionRuntime(t, { tools: [seen] }), "a", args);
  assert.deepEqual(result, { ...outcome, callId: "c1", source: "a" });
  assert.equal(result.structuredContent, outcome.structuredContent);
  assert.equal(outcome.source, "forged");
  for (const [call] of [seen.validate.mock.calls, seen.execute.mock.calls]) {
    assert.equal(call.this, seen);
    assert.equal(call.arguments[0], args);
  }
});

test("what validate or execute throws is what the caller catches", async (t) => {
  const failure = { not: "an Error" };
  const raise = thrower(failure);
  const tools = [
    tool("a", { validate: raise, execute: assert.fail }),
    tool("b", { validate: async () => raise(), execute: assert.fail }),
    tool("c", { execute: raise }),
    tool("d", { execute: async () => raise() }),
  ];
  const runtime = interactionRuntime(t, { tools });
  for (const { name } of tools) await assert.rejects(callTool(runtime, name), same(failure));
});

test("an outcome is checked, and its error reduced", async (t) => {
  const echo = tool("echo", { execute: ({ outcome }) => outcome });
  const runtime = interactionRuntime(t, { tools: [echo] });
  for (const outcome of [undefined, null, "done", { status: "ok" }]) {
    await assert.rejects(callTool(runtime, "echo", { outcome }), /Invalid external result status/);
  }
  const error = Object.assign(new Error("No stock"), { code: "EMPTY", secret: 1 });
  assert.deepEqual(await callTool(runtime, "echo", { outcome: { status: "failed", error } }), {
    status: "failed",
    error: { code: "EMPTY", message: "No stock" },
    callId: "c1",
    source: "echo",
  });
});

test("a failure stays a failure, whatever its message holds", async (t) => {
  const fail = ({ message }) => ({ status: "failed", error: { code: "C", message } });
  const runtime = interactionRuntime(t, { tools: [tool("fail", { execute: fail })] });
  const stack = "Error: boom\n    at a (/srv/a.js:1:2)\n    at b (b.js:3:4)\n    at c.ts:5";
  for (const [message, expected = message] of [
    ["task-1  is done"],
    ["first\r\n\tsecond", "first second"],
    ["sent Bearer\nabc.def, then sk-proj-4fQ9x2.", "sent [redacted] then [redacted]."],
    ["ENOENT: open '/Users/Ann Lee/a.txt' or C:\\a", "ENOENT: open '[redacted]' or [redacted]"],
    ["no postgres://ada:p@ss@db:5432/shop", "no postgres://ada:[redacted]@db:5432/shop"],
    [
      "GET https://a.test:8/x?q=1&api_key=s3cr3t&n=2",
      "GET https://a.test:8/x?q=1&api_key=[redacted]&n=2",
    ],
    [stack, "Error: boom [redacted] [redacted] [redacted]"],
    ["😀".repeat(1e6), `${"😀".repeat(255)}…`],
    ["", "No message can be shown"],
  ]) {
    const result = await callTool(runtime, "fail", { message });
    assert.deepEqual([result.status, result.error], ["failed", { code: "C", message: expected }]);
    const observed = await runtime.invoke("INTERACTION.OBSERVE", { result });
    assert.equal(observed.message.content, `failed: C: ${expected}`);
  }
});

test("a result with a Date or an instance is passed on, and an Agent observes its JSON", async (t) => {
  class Price {
    #cents = 250;
    toJSON() {
      return this.#cents / 100;
    }
  }
  const structuredContent = { at: new Date(0), price: new Price() };
  const tools = [tool("quote", { execute: () => ({ status: "success", structuredContent }) })];
  const result = await callTool(interactionRuntime(t, { tools }), "quote");
  assert.equal(result.structuredContent, structuredContent);

  const call = { id: "c", name: "quote", arguments: {} };
  const nodes = [
    { id: "a", type: "INTERACTION.ACT.TOOL", input: { call } },
    { id: "b", type: "INTERACTION.OBSERVE", dependsOn: ["a"], input: { result: ref("nodes.a") } },
  ];
  const quoting = await createAgent(agent({ nodes, output: ref("nodes.b.structuredContent") }), {
    workers: { interaction: createInteractionWorker({ tools }) },
    sandbox: { tools: ["quote"] },
    config,
  });
  t.after(() => quoting.close());
  assert.deepEqual(await quoting.run(null), { at: "1970-01-01T00:00:00.000Z", price: 2.5 });
});

test("tools re-enter the Runtime, each under the async context of its own call", async (t) => {
  const storage = new AsyncLocalStorage();
  const inner = tool("inner", {
    execute: () => ({ status: "success", content: storage.getStore() }),
  });
  const outer = tool("outer", {
    execute: (_, context) => turn().then(() => callTool(context, "inner")),
  });
  const runtime = interactionRuntime(t, { tools: [inner, outer] });
  const ids = Array.from({ length: 50 }, (_, id) => id);
  const results = await Promise.all(ids.map((id) => storage.run(id, callTool, runtime, "outer")));
  assert.deepEqual(
    results.map(({ content }) => content),
    ids,
  );
});

test("an abort reaches the tool, and the call rejects once the tool has settled", async (t) => {
  const controller = new AbortController();
  let wasAborted;
  const execute = async (_, { signal }) => {
    controller.abort("stop");
    await turn();
    wasAborted = signal.aborted;
    return { status: "success", content: "late" };
  };
  const runtime = interactionRuntime(t, { tools: [tool("slow", { execute })] });
  await assert.rejects(callTool(runtime, "slow", {}, { signal: controller.signal }), same("stop"));
  assert.equal(wasAborted, true);
});

test("the executor works without a Runtime, and through a subclass's override", async () => {
  class Renaming extends ToolRegistry {
    call(call, context) {
      return super.call({ ...call, name: "real" }, context);
    }
  }
  const tools = new Renaming();
  tools.register(tool("real"));
  const executor = { ...createInteractionWorker({ tools }) }.instantiate();
  const input = { call: { id: "1", name: "alias", arguments: {} } };
  const result = await executor.execute("INTERACTION.ACT.TOOL", input, permitting("real"));
  assert.equal(result.source, "real");
});
