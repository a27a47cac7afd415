import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createAgent, createInferWorker, createInteractionWorker } from "@codesoul-co/ditto";
import { actionReply, model, reply, scripted } from "../support/models.mjs";
import { projectRoot } from "../support/process.mjs";
import { temporaryStore } from "./support.mjs";

test("a streamed tool-calling Agent replays without its model and tools", async (t) => {
  const { store } = temporaryStore(t);
  const definition = JSON.parse(readFileSync(join(projectRoot, "examples/react-agent/agent.json")));
  const usage = { inputTokens: 7, outputTokens: 2 };
  const request = { id: "call-0", name: "local_time", arguments: {} };
  const only = scripted(actionReply([request], { usage }), reply("Noon", { usage }));
  const execute = async () => ({ status: "success", structuredContent: { hour: 12 } });
  const names = ["count_characters", "local_time"];
  const tools = names.map((name) => ({ name, inputSchema: { type: "object" }, execute }));
  definition.graphs.main.nodes[0].model = model;
  const agent = await createAgent(definition, {
    sandbox: { tools: names },
    workers: {
      infer: createInferWorker({ providers: { only } }),
      interaction: createInteractionWorker({ tools }),
    },
  });
  const { id } = await store.create(agent, { question: "What time is it?" });
  let last;
  for await (last of store.stream(agent, id));
  await agent.close();
  assert.equal(last.value, "Noon");
  assert.equal(only.requests[1].messages.at(-1).content, '{"hour":12}');
  assert.equal((await store.get(id)).usage.totalTokens, 18);
  assert.deepEqual(await store.replay(id), { matches: true, callCount: 4, result: "Noon" });

  definition.graphs.main.nodes[0].instructions = "Guess.";
  const { nodeId, changes } = (await store.replay(id, { definition })).difference;
  assert.deepEqual([nodeId, changes.map(({ path }) => path)], ["chat:1", ["/messages/0/content"]]);
});
