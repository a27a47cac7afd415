/** The servers of an `mcpServers` file, connected through the official SDK. */

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { McpClient, Sandbox } from "../index.js";
import { version } from "./command.js";
import { CommandError, messageOf } from "./failure.js";
import { located, parseJson, readSource } from "./files.js";
import { ProblemsError } from "./problems.js";

export interface McpServer {
  readonly type?: string;
  readonly command?: string;
  readonly args?: string[];
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Record<string, string>;
  readonly disabled?: boolean;
}

const EXAMPLE = '{ "mcpServers": { "files": { "command": "node", "args": ["server.mjs"] } } }';
/** The SDK would give up on a tool after a minute. How long to wait is the Node's `timeoutMs`. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

export function readMcpServers(file: string): [name: string, server: McpServer][] {
  const source = readSource(file);
  const problem = (path: string, message: string) => ({
    ...located(source, { code: "INVALID_MCP_SERVER", path, message }),
    hint: `for example: ${EXAMPLE}`,
  });
  const parsed = parseJson(source) as { mcpServers?: Record<string, McpServer> } | null;
  const servers = parsed?.mcpServers;
  if (typeof servers !== "object" || servers === null || Array.isArray(servers)) {
    throw new ProblemsError([problem("/mcpServers", 'expected an object "mcpServers"')]);
  }
  const enabled = Object.entries(servers).filter(([, server]) => !server?.disabled);
  const problems = enabled
    .filter(
      ([, it]) => typeof (it?.command ?? it?.url) !== "string" || !Array.isArray(it.args ?? []),
    )
    .map(([name]) =>
      problem(`/mcpServers/${name}`, 'expected a "command" with a list of "args", or a "url"'),
    );
  if (problems.length > 0) throw new ProblemsError(problems);
  return enabled;
}

export async function connectMcp(
  name: string,
  server: McpServer,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<McpClient & Pick<Client, "close">> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js").catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new CommandError("--mcp needs the MCP SDK", "npm install @modelcontextprotocol/sdk");
  });
  const client = new Client({ name: "ditto", version: version() });
  try {
    await client.connect(await transportTo(expanded(server), sandbox), { signal });
  } catch (error) {
    await client.close();
    throw new CommandError(`the MCP server ${name} did not connect: ${messageOf(error)}`);
  }
  // The SDK types as `unknown` what the Worker goes on to check is JSON.
  return {
    listTools: (params, options) => client.listTools(params, options) as never,
    callTool: (params, options) =>
      client.callTool(params, undefined, { ...options, ...NO_TIMEOUT }) as never,
    close: () => client.close(),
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

/** Fills in `${NAME}` and `${NAME:-default}`, so that the file need hold no secret. */
function expanded(server: McpServer): McpServer {
  const variable = (_: string, name: string, fallback: string | undefined) => {
    const value = process.env[name] || (fallback ?? process.env[name]);
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  };
  return JSON.parse(JSON.stringify(server), (_, value) =>
    typeof value === "string" ? value.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, variable) : value,
  );
}
