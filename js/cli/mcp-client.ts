/** A connection to one MCP server, through the official SDK. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { AgentDefinition, McpClient, RuntimeConfig, Sandbox } from "../index.js";
import { version } from "./command.js";
import { CommandError, messageOf } from "./failure.js";
import { expanded, type McpServer } from "./mcp-file.js";

const FAREWELL_MS = 1000;

/** `runtime.timeoutMs`, unless a Node of the definition is willing to wait longer. */
export function mcpTimeoutMs({ graphs }: AgentDefinition, config: RuntimeConfig): number {
  return Object.values(graphs)
    .flatMap(({ nodes }) => nodes)
    .map((node) => ("type" in node && node.type === "INTERACTION.ACT.MCP" && node.timeoutMs) || 0)
    .reduce((longest, it) => Math.max(longest, it), config.timeoutMs);
}

export async function connectMcp(
  name: string,
  server: McpServer,
  sandbox: Sandbox,
  signal: AbortSignal,
  timeout: number,
): Promise<McpClient & Pick<Client, "close">> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js").catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new CommandError("--mcp needs the MCP SDK", "npm install @modelcontextprotocol/sdk");
  });
  const client = new Client({ name: "ditto", version: version() });
  // Given the signal, the SDK would cancel `initialize`, which the protocol forbids.
  const giveUp = () => client.close();
  signal.addEventListener("abort", giveUp);
  try {
    const transport = await transportTo(expanded(server), sandbox);
    signal.throwIfAborted();
    await client.connect(transport);
  } catch (error) {
    await client.close();
    throw new CommandError(`the MCP server ${name} did not connect: ${messageOf(error)}`);
  } finally {
    signal.removeEventListener("abort", giveUp);
  }
  const whenLost = watch(client, name);
  const waiting = (signal: AbortSignal | undefined) => ({
    signal: AbortSignal.any(signal ? [signal, whenLost()] : [whenLost()]),
    timeout,
  });
  // The SDK types as `unknown` what the Worker goes on to check is JSON.
  return {
    listTools: (params, call) => client.listTools(params, waiting(call?.signal)) as never,
    callTool: (params, call) => client.callTool(params, undefined, waiting(call?.signal)) as never,
    close: () => disconnect(client),
  };
}

async function transportTo(server: McpServer, sandbox: Sandbox): Promise<Transport> {
  const { type, command, args = [], env = {}, cwd = ".", url = "", headers = {} } = server;
  if (command !== undefined) {
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    return new StdioClientTransport({ command, args, env, cwd });
  }
  const address = new URL(url);
  sandbox.assert("network", address.origin);
  const options = { requestInit: { headers } };
  if (type === "sse") {
    const { SSEClientTransport } = await import("@modelcontextprotocol/sdk/client/sse.js");
    return new SSEClientTransport(address, options);
  }
  const http = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  // The SDK's own types disagree under `exactOptionalPropertyTypes`.
  return new http.StreamableHTTPClientTransport(address, options) as Transport;
}

/**
 * When an HTTP stream breaks, the SDK leaves its call open and does not say which that is. So the
 * server is pinged, and if it has gone, the signal of all open calls is aborted.
 */
function watch(client: Client, name: string): () => AbortSignal {
  let open = new AbortController();
  let isPinging = false;
  client.onerror = async () => {
    if (isPinging) return;
    isPinging = true;
    await client.ping().catch((error) => {
      // An error of JSON-RPC is an answer too, and silence is left to each call's deadline.
      if (error?.name === "McpError") return;
      open.abort(new Error(`the MCP server ${name} has gone`));
      open = new AbortController();
    });
    isPinging = false;
  };
  return () => open.signal;
}

/** An HTTP server keeps a session until it is told, but may refuse that or not answer. */
async function disconnect(client: Client): Promise<void> {
  const transport = client.transport as { terminateSession?(): Promise<void> } | undefined;
  const told = transport?.terminateSession?.().catch(() => {});
  await Promise.race([told, sleep(FAREWELL_MS, undefined, { ref: false })]);
  await client.close();
}
