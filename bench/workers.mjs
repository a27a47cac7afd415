// What a built-in Worker adds to a call whose callback answers at once.

import {
  createDitto,
  createInferWorker,
  createInteractionWorker,
  createMemoryWorker,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { report, timeEach } from "./measure.mjs";
import { graphAi, shape } from "./shapes.mjs";

const tool = {
  name: "echo",
  inputSchema: {},
  validate() {},
  execute: async ({ text }) => ({ status: "success", content: text }),
};
const store = { get: async ({ keys }) => [{ id: "1", key: keys[0], content: "stored" }] };
const provider = {
  invoke: async () => ({ message: { role: "assistant", content: "reply" }, finishReason: "stop" }),
};

export async function run() {
  const runtime = createDitto({
    config: loadRuntimeConfig({}),
    sandbox: { tools: ["echo"] },
    workers: [
      createInteractionWorker({ tools: [tool] }),
      createMemoryWorker({ store }),
      createInferWorker({ providers: { provider } }),
    ],
  });
  const inputs = {
    "INTERACTION.ACT.TOOL": { call: { id: "1", name: "echo", arguments: { text: "hello" } } },
    "MEMORY.GET": { keys: ["key"] },
    "INFER.REASONING.SAMPLE": {
      model: { model: "m" },
      messages: [{ role: "user", content: "hello" }],
    },
  };
  const calls = Object.entries(inputs).map(([node, input]) => [
    node,
    async () => (await runtime.invoke(node, input)).status,
  ]);
  const chain = shape("chain", 100);
  const runChain = graphAi(chain);
  const GraphAI = async () => (await runChain()) === chain.expected && "success";
  const times = await timeEach({ ...Object.fromEntries(calls), GraphAI }, { expected: "success" });
  for (const [node] of calls) {
    report(node, {
      ours: times[node],
      reference: times.GraphAI / chain.size,
      name: "a GraphAI node",
      atLeast: 1,
    });
  }

  const sample = (count) => {
    const message = (_, n) => ({ role: n % 2 ? "assistant" : "user", content: `Message ${n}` });
    const input = { model: { model: "m" }, messages: Array.from({ length: count }, message) };
    return async () => (await runtime.invoke("INFER.REASONING.SAMPLE", input)).status;
  };
  const { one, many } = await timeEach(
    { one: sample(1), many: sample(500) },
    { expected: "success" },
  );
  report("B14 SAMPLE with 500 messages", {
    ours: many,
    reference: one,
    name: "with one",
    atMost: 3,
  });
}
