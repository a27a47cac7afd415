// Runs the Agent with all five Workers in this process.

import { createAgent } from "@codesoul-co/ditto/runtime";
import { openScenarioResources } from "./host.ts";
import { RUN_TIMEOUT_MS, readInput, readJson } from "./input.mjs";

const [definitionPath, inputPath, directory] = process.argv.slice(2);
if (!directory) throw new Error("Usage: cli.mjs <agent.json> <input.json> <task directory>");

const [definition, input] = [await readJson(definitionPath), await readInput(inputPath)];
const { config, workers, serviceProfiles, trace, close } = await openScenarioResources(directory);
let agent;
try {
  agent = await createAgent(definition, { config, workers, serviceProfiles });
  const graphs = [];
  const result = await agent.run(
    { ...input, model: config.model },
    { signal: AbortSignal.timeout(RUN_TIMEOUT_MS), onGraph: (event) => graphs.push(event) },
  );
  console.log(JSON.stringify({ result, trace: { ...trace, graphs } }));
} finally {
  // The Agent drains first, while its Workers still have their connections.
  await agent?.close();
  await close();
}
