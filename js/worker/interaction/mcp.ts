/** Holds the host's connected MCP clients. `src/workers/interaction/mcp.rs` uses them. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type {
  InteractionError,
  JsonObject,
  JsonValue,
  MessageContent,
  Reference,
} from "../../contracts/index.js";
import type { Sandbox } from "../../runtime/sandbox/index.js";
import type { InteractionMcpInput, InteractionMcpOutput } from "./contracts.js";

export interface McpCallOptions {
  readonly signal?: AbortSignal;
}

export interface McpToolResult {
  content?: MessageContent;
  structuredContent?: JsonValue;
  references?: readonly Reference[];
  isError?: boolean;
  error?: InteractionError;
}

/** A client that the host connects and closes. This package speaks no MCP wire protocol. */
export interface McpClient {
  listTools(
    params?: { cursor?: string },
    options?: McpCallOptions,
  ): Promise<{
    tools: readonly {
      name: string;
      description?: string;
      inputSchema: JsonObject;
      outputSchema?: JsonObject;
    }[];
    nextCursor?: string;
  }>;
  callTool(
    params: { name: string; arguments: JsonObject },
    options?: McpCallOptions,
  ): Promise<McpToolResult>;
}

/** Both limits are totals for one discovery, across its servers. */
export interface McpRegistryOptions {
  /** Defaults to 100. */
  readonly maxDiscoveryPages?: number;
  /** Defaults to 1,000. */
  readonly maxCapabilities?: number;
}

type Clients = Map<string, McpClient>;

const checkLimits = nativeFunction<(options: McpRegistryOptions) => void>(
  core.interaction.checkMcpLimits,
);
const checkServer = nativeFunction<(clients: Clients, server: string) => void>(
  core.interaction.checkMcpServer,
);
const executeMcp = nativeTask<
  (
    clients: Clients,
    servers: string[],
    limits: McpRegistryOptions,
    ...request: Parameters<McpRegistry["execute"]>
  ) => Promise<InteractionMcpOutput>
>(core.interaction.executeMcp);

/** Named MCP servers. A Worker uses its registry live, so a change applies to the next call. */
export class McpRegistry {
  readonly options: McpRegistryOptions;
  readonly #clients: Clients = new Map();

  constructor(options: McpRegistryOptions = {}) {
    checkLimits(options);
    this.options = options;
  }

  /**
   * Adds `client`, and returns a function that removes it and says whether it was still there.
   * @throws if `server` is blank or taken.
   */
  register(server: string, client: McpClient): () => boolean {
    const clients = this.#clients;
    checkServer(clients, server);
    clients.set(server, client);
    return () => clients.get(server) === client && clients.delete(server);
  }

  /** Discovers or invokes. Each server that it reaches needs the `mcp` permission of its name. */
  execute(
    input: InteractionMcpInput,
    sandbox: Pick<Sandbox, "assert">,
    options: McpCallOptions = {},
  ): Promise<InteractionMcpOutput> {
    const clients = this.#clients;
    return executeMcp(clients, [...clients.keys()], this.options, input, sandbox, options);
  }
}
