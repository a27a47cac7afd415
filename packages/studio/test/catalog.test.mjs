// A node from the library runs as it is, on the real Workers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  createAgent,
  createContextWorker,
  createInferWorker,
  createInteractionWorker,
  createMemoryWorker,
} from "@codesoul-co/ditto";
import { openSqliteMemory } from "@codesoul-co/ditto/backends";
import { ref } from "../../../__test__/cli/support.mjs";
import { temporaryDirectory } from "../../../__test__/support/process.mjs";
import { importEdit } from "./modules.mjs";

const { CATALOG, nodeOfTool, nodeOfType, resultOf } = await importEdit("model/catalog");

/** It suits a reflection and a deliberation alike. */
const content = JSON.stringify({
  assessment: { summary: "Fine" },
  issues: [],
  result: { role: "assistant", content: "Hello" },
  selectedCandidateIds: ["first"],
});
const usage = { totalTokens: 1 };
const invoke = async () => ({
  message: { role: "assistant", content },
  finishReason: "stop",
  usage,
});
const tool = {
  name: "2-find",
  inputSchema: { type: "object", required: ["id"] },
  execute: async () => ({ status: "success", content: "Found" }),
};
const library = { model: { model: "any" } };

test("each type's first input is accepted, and its value has what the next node reads", async (t) => {
  const memory = openSqliteMemory(join(temporaryDirectory(t), "memory.sqlite"));
  t.after(() => memory.close());
  const deliver = async ({ deliveryId }) => ({ deliveryId, status: "accepted" });
  const workers = {
    context: createContextWorker(),
    infer: createInferWorker({ providers: { only: { invoke } } }),
    memory: createMemoryWorker({ store: memory.store }),
    tools: createInteractionWorker({ tools: [tool], mcp: {}, output: { deliver } }),
  };
  const offered = Object.values(workers).flatMap(({ capabilities }) => capabilities);
  assert.deepEqual(Object.keys(CATALOG).sort(), offered.sort());

  const [{ id }] = await memory.store.write({ memories: [{ content: "Old" }] });
  const load = nodeOfType("CONTEXT.LOAD", ref("input.message"), library);
  const call = nodeOfTool(tool, library);
  const query = nodeOfType("MEMORY.QUERY", null, library);
  for (const type of Object.keys(CATALOG).filter((it) => !it.startsWith("INTERACTION.ACT."))) {
    const takesText = /^INFER\.|LOAD|OUTPUT/.test(type);
    const before = takesText
      ? query
      : type.startsWith("CONTEXT")
        ? load
        : type.endsWith("OBSERVE") && call;
    const node = nodeOfType(type, ref(before ? resultOf(before) : "input.message"), library);
    const nodes = before ? [before, { ...node, dependsOn: [before.id] }] : [node];
    const graphs = { main: { nodes, output: ref(resultOf(node)) } };
    const agent = await createAgent(
      { version: 1, id: "a", graphs },
      { workers, sandbox: { tools: ["*"] } },
    );
    await assert.doesNotReject(
      agent.run({ message: "Hello", id }).finally(() => agent.close()),
      type,
    );
  }
});
