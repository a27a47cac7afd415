/** An Agent on a project's Workers and MCP servers. */

import type { AgentDefinition } from "../../index.js";
import { type ConfiguredAgent, createAgent } from "../../index.js";
import { connectMcp, mcpTimeoutMs } from "../mcp-client.js";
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
  const { config, host, workers, mcpServers } = project;
  const agent = await createAgent(definition, {
    config,
    routing: { whenFull: "wait" },
    ...host,
    workers: workers.for(definition),
  });
  const { sandbox } = agent.runtime.services;
  const connections = mcpServers.map(async ([name, server]) => {
    if (!sandbox.allows("mcp", name)) return notPermitted(name);
    const client = await connectMcp(
      name,
      server,
      sandbox,
      signal,
      mcpTimeoutMs(definition, config),
    );
    workers.mcp.register(name, client);
    return client;
  });
  try {
    await Promise.all(connections);
    return await use(agent);
  } finally {
    await Promise.allSettled(connections.map(async (client) => (await client)?.close()));
    await agent.close();
  }
}

function notPermitted(name: string): undefined {
  const message = `the MCP server ${name} is not permitted, and was not started`;
  const hint = `add ${name} to DITTO_SHARED_SANDBOX_ALLOW_MCP`;
  showProblems(stderr, [{ severity: "warning", code: "MCP_NOT_PERMITTED", message, hint }]);
}
