/** `@codesoul-co/ditto/mcp`: the servers of an MCP file, through either official SDK. */

import { fileURLToPath } from "node:url";
import type { JsonObject } from "../contracts/index.js";
import type { Sandbox } from "../runtime/sandbox/index.js";
import { McpRegistry, timeoutOf } from "../worker/interaction/mcp.js";
import { Connection } from "./connection.js";
import { parseMcpFile, readText, throwFirst, Variables } from "./file.js";

export interface ConnectMcpOptions {
  /** How long a request is waited for, unless its entry's `timeout` is longer. Defaults to 600,000. */
  readonly timeoutMs?: number;
  /** Where `${NAME}` is looked up. Defaults to `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Defaults to the first of the two that is installed. */
  readonly sdk?: "@modelcontextprotocol/sdk" | "@modelcontextprotocol/client";
}

/**
 * Gives the servers of an MCP file, or of an object like one, for `createInteractionWorker({ mcp })`.
 * Each is started by the first request that the Sandbox lets through to it.
 *
 * @example
 * const mcp = connectMcp(".mcp.json");
 * const interaction = createInteractionWorker({ mcp });
 * // ...
 * await mcp.close();
 * @throws if the file cannot be read, or is not an MCP file.
 */
export function connectMcp(
  source: string | URL | JsonObject,
  options: ConnectMcpOptions = {},
): McpServers {
  const servers = new McpServers();
  const file = source instanceof URL ? fileURLToPath(source) : source;
  if (typeof file === "string") servers.load(readText(file), file, options);
  else servers.load(JSON.stringify(file ?? null), undefined, options);
  return servers;
}

/** A registry that owns the connections to the servers of a file. */
export class McpServers extends McpRegistry {
  readonly #connections = new Map<string, Connection>();

  constructor() {
    // Each connection has the deadline, since only it can tell its server of a call that is given up.
    super({ timeoutMs: 2 ** 31 - 1 });
  }

  /** Those of the file that are not `disabled`. */
  get names(): string[] {
    return [...this.#connections.keys()];
  }

  /** @internal */
  load(text: string, file: string | undefined, options: ConnectMcpOptions): void {
    const { problems, servers, inputs } = parseMcpFile(text);
    throwFirst(problems, file);
    const variables = new Variables(file, inputs, options.env);
    const settings = { file, variables, sdk: options.sdk, timeoutMs: timeoutOf(options) };
    for (const entry of servers) {
      const onToolsChanged = () => this.forgetListing(entry.name);
      const connection = new Connection(entry, { ...settings, onToolsChanged });
      this.register(entry.name, connection, entry.options, connection);
      this.#connections.set(entry.name, connection);
    }
  }

  /** Starts a server ahead of its first request, to learn early that it cannot be reached. */
  async start(
    name: string,
    sandbox: Pick<Sandbox, "assert">,
    options: { readonly signal?: AbortSignal } = {},
  ): Promise<void> {
    sandbox.assert("mcp", name);
    const connection = this.#connections.get(name);
    if (!connection) throw new Error(`Unknown MCP server: ${name}`);
    await connection.connect(sandbox, options);
  }

  /** Ends the servers' processes and sessions, and with them any call that is open. */
  async close(): Promise<void> {
    await Promise.all([...this.#connections.values()].map((connection) => connection.close()));
  }
}
