/** An Agent on a project's Workers and MCP servers. */

import type { AgentDefinition } from "../../index.js";
import { type ConfiguredAgent, createAgent } from "../../index.js";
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
  const { config, host, workers, mcpFile } = project;
  const agent = await createAgent(definition, {
    config,
    routing: { whenFull: "wait" },
    ...host,
    workers: workers.for(definition),
  });
  const { sandbox } = agent.runtime.services;
  const { mcp } = workers;
  try {
    if (mcpFile)
      mcp.load(mcpFile.text, mcpFile.file, { timeoutMs: mcpTimeoutMs(definition, config) });
    // These are started first, so that one that is broken stops the run before it has had an effect.
    const needed = mcp.names.filter((name) => isSureToUse(definition, name));
    await Promise.all(
      needed.map((name) =>
        sandbox.allows("mcp", name) ? mcp.start(name, sandbox, { signal }) : notPermitted(name),
      ),
    );
    return await use(agent);
  } finally {
    await mcp.close();
    await agent.close();
  }
}

function notPermitted(name: string): undefined {
  const message = `the MCP server ${name} is not permitted, and was not started`;
  const hint = `add ${name} to DITTO_SHARED_SANDBOX_ALLOW_MCP`;
  showProblems(stderr, [{ severity: "warning", code: "MCP_NOT_PERMITTED", message, hint }]);
}
