// The cost of a node, in a Graph written in code and in agent.json.

import { setMaxListeners } from "node:events";
import { report, timeEach } from "./measure.mjs";
import {
  agentDefinition,
  dittoAgent,
  dittoGraph,
  graphAi,
  langGraph,
  mastra,
  shape,
} from "./shapes.mjs";

export async function run() {
  // LangGraph adds an abort listener for each parallel node.
  setMaxListeners(0);
  for (const graph of [
    shape("chain", 10),
    shape("chain", 100),
    shape("fan-out", 100),
    shape("fan-out", 1000),
  ]) {
    const contenders = {
      code: dittoGraph(graph),
      json: await dittoAgent(agentDefinition(graph)),
      GraphAI: graphAi(graph),
      Mastra: await mastra(graph),
      LangGraph: langGraph(graph),
    };
    const times = await timeEach(contenders, graph);
    const row = (label, ours, name, atLeast) =>
      report(`${label}, ${graph.label}, a node`, {
        ours: times[ours] / graph.size,
        reference: times[name] / graph.size,
        name,
        atLeast,
      });
    row("B1 code", "code", "GraphAI", 8);
    row("B1 code", "code", "Mastra");
    row("B1 code", "code", "LangGraph", 100);
    row("B2 agent.json", "json", "GraphAI", 5);
  }
}
