/** The two official SDKs, behind one shape. Neither is loaded before a server is used. */

import { unlessMissing } from "../optional-peer.js";
import type { McpClient } from "../worker/interaction/mcp.js";

declare const PACKAGE_VERSION: string;

export type McpSdkName = "@modelcontextprotocol/sdk" | "@modelcontextprotocol/client";

/** The part of a `Client` in which the two agree. */
export interface Client {
  readonly transport?: { terminateSession?(): Promise<void> };
  onerror?: (error: Error) => void;
  onclose?: () => void;
  fallbackNotificationHandler?: (notification: { method: string }) => Promise<void>;
  connect(transport: object): Promise<void>;
  ping(): Promise<unknown>;
  close(): Promise<void>;
}

interface Transports {
  stdio(options: {
    command: string;
    args: string[];
    env: Record<string, string>;
    cwd: string;
  }): Promise<object>;
  http(url: URL, options: { requestInit: RequestInit }): Promise<object>;
  sse(url: URL, options: { requestInit: RequestInit }): Promise<object>;
}

export interface Sdk extends Transports {
  /** A client that is not yet connected, and its requests as the Worker makes them. */
  create(): [Client, McpClient];
}

const info = () => ({ name: "ditto", version: PACKAGE_VERSION });

// The SDKs type as `unknown` what the Worker goes on to check is JSON, hence each `never`.

async function first(): Promise<Sdk | undefined> {
  const sdk = await import("@modelcontextprotocol/sdk/client/index.js").catch(unlessMissing);
  return (
    sdk && {
      create() {
        const client = new sdk.Client(info());
        const requests: McpClient = {
          listTools: (params, options) => client.listTools(params, options) as never,
          callTool: (params, options) => client.callTool(params, undefined, options) as never,
        };
        return [client as Client, requests];
      },
      async stdio(options) {
        const stdio = await import("@modelcontextprotocol/sdk/client/stdio.js").catch(rethrow);
        return new stdio.StdioClientTransport(options);
      },
      async http(url, options) {
        const http = await import("@modelcontextprotocol/sdk/client/streamableHttp.js").catch(
          rethrow,
        );
        return new http.StreamableHTTPClientTransport(url, options);
      },
      async sse(url, options) {
        const sse = await import("@modelcontextprotocol/sdk/client/sse.js").catch(rethrow);
        return new sse.SSEClientTransport(url, options);
      },
    }
  );
}

async function second(): Promise<Sdk | undefined> {
  const sdk = await import("@modelcontextprotocol/client").catch(unlessMissing);
  return (
    sdk && {
      create() {
        const client = new sdk.Client(info());
        return [client as Client, client as never];
      },
      async stdio(options) {
        const stdio = await import("@modelcontextprotocol/client/stdio").catch(rethrow);
        return new stdio.StdioClientTransport(options);
      },
      http: async (url, options) => new sdk.StreamableHTTPClientTransport(url, options),
      sse: async (url, options) => new sdk.SSEClientTransport(url, options),
    }
  );
}

/** A bundler lets an import of what is not installed pass only if it has a `catch`. */
function rethrow(error: unknown): never {
  throw error;
}

const SDKS = { "@modelcontextprotocol/sdk": first, "@modelcontextprotocol/client": second };

export async function loadSdk(only: McpSdkName | undefined): Promise<Sdk> {
  for (const [name, load] of Object.entries(SDKS)) {
    const sdk = (only ?? name) === name && (await load());
    if (sdk) return sdk;
  }
  throw new Error(`the MCP SDK is missing: npm install ${only ?? "@modelcontextprotocol/sdk"}`);
}
