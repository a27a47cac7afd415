/** Holds the host's connected MCP clients. `src/workers/interaction/mcp.rs` uses them. */

import { Deadline } from "../../abort/deadline.js";
import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type {
  InteractionError,
  JsonObject,
  JsonValue,
  MessageContent,
  Reference,
} from "../../contracts/index.js";
import type { Permit } from "../../runtime/permit.js";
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
      annotations?: object;
    }[];
    nextCursor?: string;
  }>;
  callTool(
    params: { name: string; arguments: JsonObject },
    options?: McpCallOptions,
  ): Promise<McpToolResult>;
}

export interface McpRegistryOptions {
  /** In one discovery, across its servers. Defaults to 100. */
  readonly maxDiscoveryPages?: number;
  /** In one discovery, across its servers. Defaults to 1,000. */
  readonly maxCapabilities?: number;
  /** How long a call or a discovery is waited for. Defaults to 600,000. */
  readonly timeoutMs?: number;
}

/** By default, the tools that a server lists with `destructiveHint: true` need approval. */
export interface McpServerOptions {
  /** `true` for all tools, `false` for none, or the names of further ones. */
  readonly requiresApproval?: boolean | readonly string[];
  /** Tools that run unasked, unless `requiresApproval` names them. */
  readonly autoApprove?: readonly string[];
  /** Tools that are neither listed nor called. */
  readonly disabledTools?: readonly string[];
}

interface Connector {
  connect(sandbox: Pick<Sandbox, "assert">, options: McpCallOptions): Promise<void>;
}

interface RegisteredServer {
  readonly client: McpClient;
  readonly connector: Connector | undefined;
  readonly options: McpServerOptions;
  /** The annotations of each tool, as last listed. */
  readonly listed: Map<string, object>;
}

type Clients = Map<string, RegisteredServer>;

const checkLimits = nativeFunction<(options: McpRegistryOptions) => void>(
  core.interaction.checkMcpLimits,
);
/** @internal */
export const timeoutOf = nativeFunction<(options: McpRegistryOptions) => number>(
  core.interaction.mcpTimeoutMs,
);
const checkServer = nativeFunction<
  (clients: Clients, server: string, options: McpServerOptions) => void
>(core.interaction.checkMcpServer);
const executeMcp = nativeTask<
  (
    clients: Clients,
    servers: string[],
    limits: McpRegistryOptions,
    input: InteractionMcpInput,
    sandbox: Pick<Sandbox, "assert">,
    options: McpCallOptions,
    permit: Permit | undefined,
    deadline: Deadline,
  ) => Promise<InteractionMcpOutput>
>(core.interaction.executeMcp);

/** Named MCP servers. A Worker uses its registry live, so a change applies to the next call. */
export class McpRegistry {
  readonly options: McpRegistryOptions;
  readonly #clients: Clients = new Map();
  readonly #timeoutMs: number;

  constructor(options: McpRegistryOptions = {}) {
    checkLimits(options);
    this.#timeoutMs = timeoutOf(options);
    this.options = options;
  }

  /**
   * Adds `client`, and returns a function that removes it and says whether it was still there.
   * @throws if `server` is blank or taken, or `options` are malformed.
   */
  register(
    server: string,
    client: McpClient,
    options: McpServerOptions = {},
    /** @internal */ connector?: Connector,
  ): () => boolean {
    const clients = this.#clients;
    checkServer(clients, server, options);
    clients.set(server, { client, connector, options, listed: new Map() });
    return () => clients.get(server)?.client === client && clients.delete(server);
  }

  /** @internal The server has said that its tools changed. */
  forgetListing(server: string): void {
    this.#clients.get(server)?.listed.clear();
  }

  /** Discovers or invokes. Each server that it reaches needs the `mcp` permission of its name. */
  execute(
    input: InteractionMcpInput,
    sandbox: Pick<Sandbox, "assert">,
    options: McpCallOptions = {},
    /** @internal */ permit?: Permit,
  ): Promise<InteractionMcpOutput> {
    const clients = this.#clients;
    const deadline = new Deadline(undefined);
    deadline.start(this.#timeoutMs, `The MCP server did not answer within ${this.#timeoutMs} ms`);
    return deadline
      .race(() =>
        executeMcp(
          clients,
          [...clients.keys()],
          this.options,
          input,
          sandbox,
          options,
          permit,
          deadline,
        ),
      )
      .finally(() => deadline.end());
  }
}
