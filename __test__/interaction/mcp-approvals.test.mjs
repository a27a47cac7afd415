// Which tools of an MCP server run unasked, and what discovery says of them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAgent, McpRegistry } from "@codesoul-co/ditto";
import { temporaryStore } from "../runs/support.mjs";
import { agent, node, ref } from "../support/agent.mjs";
import { interactionRuntime } from "./support.mjs";

const MCP = "INTERACTION.ACT.MCP";
const listed = (name, annotations) => ({ name, inputSchema: {}, annotations });
const tools = [
  listed("read", { readOnlyHint: true }),
  listed("note"),
  listed("wipe", { destructiveHint: true }),
];
const call = { id: "c", name: ref("input"), arguments: {} };
const compiled = compileAgent(
  agent({ nodes: [node("use", [], { operation: "invoke", server: "s", call }, { type: MCP })] }),
);

function host(t, options, listTools = async () => ({ tools })) {
  const called = [];
  const callTool = async ({ name }) => called.push(name) && { content: [] };
  const mcp = new McpRegistry();
  mcp.register("s", { listTools, callTool }, options);
  const runtime = interactionRuntime(t, { mcp });
  const discover = async () => (await runtime.invoke(MCP, { operation: "discover" })).capabilities;
  return { runtime, compiled, called, discover };
}

for (const [options, expected] of [
  [{}, ["wipe"]],
  [{ requiresApproval: false }, []],
  [{ requiresApproval: true, autoApprove: ["read"] }, ["note", "wipe"]],
  [{ requiresApproval: ["note"] }, ["note", "wipe"]],
  [{ requiresApproval: ["note"], autoApprove: ["note", "wipe"] }, ["note"]],
]) {
  test(`with ${JSON.stringify(options)}, the tools that are asked about are [${expected}]`, async (t) => {
    const { runtime, called, discover } = host(t, options);
    const asked = [];
    const onApproval = ({ input }) => asked.push(input.call.name) > 0;
    for (const { name } of tools) await compiled.run(runtime, name, { onApproval });
    assert.deepEqual([asked, called], [expected, ["read", "note", "wipe"]]);
    const marked = (await discover()).filter((it) => it.requiresApproval).map((it) => it.name);
    assert.deepEqual(marked, expected);
  });
}

test("a stored call waits in a process that has listed nothing, and is made once", async (t) => {
  const { store } = temporaryStore(t);
  const hosts = [host(t), host(t), host(t)];
  await assert.rejects(store.run(hosts[0], "wipe", { id: "r" }), { name: "AgentSuspendedError" });
  await assert.rejects(store.resume(hosts[1], "r"), { name: "AgentSuspendedError" });
  await store.resume(hosts[2], "r", { approvals: { use: true } });
  assert.deepEqual(
    hosts.map(({ called }) => called),
    [[], [], ["wipe"]],
  );
});

test("a call whose server cannot list is not made, and is not uncertain", async (t) => {
  const { store } = temporaryStore(t);
  const [broken, sound] = [host(t, {}, () => Promise.reject(new Error("Down"))), host(t)];
  await assert.rejects(store.run(broken, "note", { id: "r" }), /Down/);
  await store.resume(sound, "r");
  assert.deepEqual([broken.called, sound.called], [[], ["note"]]);
});

test("a disabled tool is neither listed nor called, even by the host", async (t) => {
  const { runtime, called, discover } = host(t, { disabledTools: ["note", "wipe"] });
  assert.deepEqual(await discover(), [{ server: "s", ...tools[0], idempotent: true }]);
  const input = { operation: "invoke", server: "s", call: { ...call, name: "wipe" } };
  await assert.rejects(runtime.invoke(MCP, input), /wipe of the MCP server s is disabled/);
  assert.deepEqual(called, []);
  assert.throws(() => host(t, { disabledTools: "wipe" }), /must be a list of tool names/);
});

test("an empty cursor is followed, unless the server then starts over", async (t) => {
  const names = async (listTools) => (await host(t, {}, listTools).discover()).map((it) => it.name);
  const first = { tools: [tools[0]], nextCursor: "" };
  const paged = async ({ cursor }) => (cursor === "" ? { tools: [tools[1]] } : first);
  assert.deepEqual(await names(paged), ["read", "note"]);
  assert.deepEqual(await names(async () => first), ["read"]);
});
