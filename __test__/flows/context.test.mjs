// The flows that end in a Context, on the real CONTEXT and INTERACTION Workers.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import {
  createContextWorker,
  runMcpFlow,
  runRagFlow,
  runSkillFlow,
  runToolCallFlow,
} from "@codesoul-co/ditto";
import { interactionRuntime, tool } from "../interaction/support.mjs";
import { same, thrower } from "../support/runtime.mjs";

const context = { items: [{ id: "old", content: "old" }] };
const call = { id: "c", name: "t", arguments: {} };
const ids = ({ items }) => items.map(({ id }) => id);

/** Passes calls on to a Runtime with both Workers, and lists their arguments. */
function recorded(t, interaction, services) {
  const runtime = interactionRuntime(t, interaction);
  runtime.register(createContextWorker({ services }));
  return {
    calls: [],
    invoke(...values) {
      this.calls.push(values);
      return runtime.invoke(...values);
    },
  };
}

test("the RAG flow puts corpus and options inside the strategy, and omits only undefined", async (t) => {
  const ragStrategy = { select: async () => [{ id: "found", content: "found" }] };
  const runtime = recorded(t, {}, { ragStrategy });
  const corpus = { uri: "docs:" };
  const result = await runRagFlow(runtime, { context, corpus, query: "", limit: undefined });
  const request = { context, purpose: "infer", strategy: { kind: "rag", corpus }, query: "" };
  assert.deepEqual(runtime.calls, [["CONTEXT.SELECT", request]]);
  assert.equal(result.context, result.output.context);
  assert.deepEqual(ids(result.context), ["found"]);
});

test("the Skill flow updates a Context only if it is given one", async (t) => {
  const runtime = recorded(t, {});
  const sources = [{ id: "skill", content: "do it so" }];
  const [alone, added] = [
    await runSkillFlow(runtime, { sources }),
    await runSkillFlow(runtime, { sources, context }),
  ];
  assert.deepEqual([ids(alone.context), ids(added.context)], [["skill"], ["old", "skill"]]);
  assert.equal(added.output, added.context);
  assert.equal(runtime.calls.length, 3);
});

test("a tool's result, failed or not, joins the Context once, under the hash of its observation", async (t) => {
  const outcome = {
    status: "failed",
    content: "half \ud83d é",
    error: { code: "NOPE", message: "No" },
    references: [{ uri: "a:b" }],
    metadata: { status: "mine", own: 1 },
  };
  const runtime = recorded(t, { tools: [tool("t", { execute: async () => outcome })] });
  const result = await runToolCallFlow(runtime, { context, call });
  const { observation } = result;
  assert.deepEqual(Object.keys(result), ["output", "observation", "context"]);
  const hash = createHash("sha256")
    .update(JSON.stringify(["c", observation]))
    .digest("hex");
  const metadata = {
    ...outcome.metadata,
    callId: "c",
    source: observation.source,
    status: "failed",
    messageRole: "tool",
    messageName: observation.message.name,
    errorCode: "NOPE",
    references: outcome.references,
  };
  const { content } = observation.message;
  const ingress = [
    { id: `observation:${hash}`, sourceNode: "INTERACTION.OBSERVE", content, metadata },
  ];
  assert.deepEqual(runtime.calls.at(-1), ["CONTEXT.UPDATE", { context, ingress }]);
  const again = await runToolCallFlow(runtime, { context: result.context, call });
  assert.deepEqual(ids(again.context), ["old", `observation:${hash}`]);
});

test("the MCP flow observes a call, and leaves the Context alone on discovery", async (t) => {
  const server = {
    listTools: async () => ({ tools: [{ name: "t", inputSchema: {} }] }),
    callTool: async () => ({ content: [{ type: "text", text: "ok" }] }),
  };
  const runtime = recorded(t, { mcp: { server } });
  const discovered = await runMcpFlow(runtime, { context, request: { operation: "discover" } });
  assert.deepEqual([Object.keys(discovered), runtime.calls.length], [["output", "context"], 1]);
  assert.equal(discovered.context, context);
  const request = { operation: "invoke", server: "server", call };
  const { output, observation, context: updated } = await runMcpFlow(runtime, { context, request });
  assert.deepEqual(
    [output.result.callId, observation.status, updated.items.length],
    ["c", "success", 2],
  );
});

test("a step's error is the flow's, and no later step runs", async (t) => {
  const error = new Error("broken");
  const runtime = recorded(t, { tools: [tool("t", { execute: thrower(error) })] });
  await assert.rejects(runToolCallFlow(runtime, { context, call }), same(error));
  assert.equal(runtime.calls.length, 1);
  await assert.rejects(runSkillFlow({ invoke: thrower(error) }, { sources: [] }), same(error));
  await assert.rejects(runRagFlow(undefined, { context }), TypeError);
});

for (const [flow, answer, message] of [
  [runToolCallFlow, { callId: "other" }, "Tool result callId mismatch"],
  [runMcpFlow, { operation: "discover" }, "MCP operation mismatch"],
  [runMcpFlow, { operation: "invoke", result: { callId: "other" } }, "MCP result callId mismatch"],
]) {
  test(`an answer to another call is refused: ${message}`, async () => {
    const input = { context, call, request: { operation: "invoke", server: "s", call } };
    await assert.rejects(flow({ invoke: async () => answer }, input), { message });
  });
}
