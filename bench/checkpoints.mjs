// A chain of 100 that saves around every node, with the saves kept in memory.

import { MemorySaver } from "@langchain/langgraph";
import { report, timeEach } from "./measure.mjs";
import { agentDefinition, dittoAgent, dittoGraph, langGraph, shape } from "./shapes.mjs";

function keepingSaves() {
  const saves = [];
  return { id: "bench", version: "1", save: (checkpoint) => void saves.push(checkpoint) };
}

export async function run() {
  const chain = shape("chain", 100);
  const contenders = {
    code: dittoGraph(chain, () => ({ checkpoint: keepingSaves() })),
    "agent.json": await dittoAgent(agentDefinition(chain), () => ({
      stateCheckpoint: keepingSaves(),
    })),
    LangGraph: langGraph(chain, new MemorySaver()),
  };
  const times = await timeEach(contenders, chain);
  for (const kind of ["code", "agent.json"]) {
    report(`B6 ${kind}, checkpointed chain of 100`, {
      ours: times[kind] / 1000,
      reference: times.LangGraph / 1000,
      name: "LangGraph",
      unit: "ms",
      atLeast: 5,
    });
  }
}
