/** An Agent on a project's Workers and MCP servers. */

import { type AgentDefinition, type ConfiguredAgent, createAgent } from "../../index.js";
import { isSureToUse, mcpTimeoutMs } from "../mcp.js";
import { showProblems } from "../problems.js";
import type { Project } from "../project.js";
import { stderr } from "../terminal.js";

/** Lends `use` an Agent, and closes it and the servers afterwards. */
export async function withAgent<T>(
  project: Project,
  definition: AgentDefinition,
  signal: AbortSignal,
  use: (agent: ConfiguredAgent) => Promise<T>,
): Promise<T> {
  const agent = await agentOf(project, definition);
  try {
    loadServers(project, [definition]);
    await startServers(project, agent, signal);
    return await use(agent);
  } finally {
    await project.workers.mcp.close();
    await agent.close();
  }
}

export function agentOf(
  { config, host, workers }: Project,
  definition: AgentDefinition,
): Promise<ConfiguredAgent> {
  const routing = { whenFull: "wait" } as const;
  return createAgent(definition, { config, routing, ...host, workers: workers.for(definition) });
}

/** Once for a project, with all the definitions that will share its servers. */
export function loadServers(
  { config, workers, mcpFile }: Project,
  definitions: readonly AgentDefinition[],
): void {
  if (!mcpFile) return;
  const timeouts = definitions.map((definition) => mcpTimeoutMs(definition, config));
  workers.mcp.load(mcpFile.text, mcpFile.file, {
    timeoutMs: Math.max(config.timeoutMs, ...timeouts),
  });
}

/** Those that the Agent is sure to use, so that a broken one stops it before it has had an effect. */
export async function startServers(
  { workers: { mcp } }: Project,
  { compiled, runtime }: ConfiguredAgent,
  signal: AbortSignal,
): Promise<void> {
  const { sandbox } = runtime.services;
  const needed = mcp.names.filter((name) => isSureToUse(compiled.definition, name));
  await Promise.all(
    needed.map((name) =>
      sandbox.allows("mcp", name) ? mcp.start(name, sandbox, { signal }) : notPermitted(name),
    ),
  );
}

function notPermitted(name: string): undefined {
  const message = `the MCP server ${name} is not permitted, and was not started`;
  const hint = `add ${name} to DITTO_SHARED_SANDBOX_ALLOW_MCP`;
  showProblems(stderr, [{ severity: "warning", code: "MCP_NOT_PERMITTED", message, hint }]);
}
