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
  /** Takes the place of `ping` since the revision of 2026. */
  discover?(): Promise<unknown>;
  close(): Promise<void>;
}

interface Transports {
  stdio(options: {
    command: string;
    args: string[];
    env: Record<string, string>;
    cwd: string;
  }): object;
  http(url: URL, options: { requestInit: RequestInit }): object;
  sse(url: URL, options: { requestInit: RequestInit }): object;
}

export interface Sdk extends Transports {
  /** A client that is not yet connected, and its requests as the Worker makes them. */
  create(): [Client, McpClient];
}

type ClientOptions = { versionNegotiation: { mode: "auto" } };

const info = () => ({ name: "ditto", version: PACKAGE_VERSION });

// The SDKs type as `unknown` what the Worker goes on to check is JSON, hence each `never`.

async function first(): Promise<Sdk | undefined> {
  try {
    const sdk = await import("@modelcontextprotocol/sdk/client/index.js");
    const stdio = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const http = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    const sse = await import("@modelcontextprotocol/sdk/client/sse.js");
    return {
      create() {
        const client = new sdk.Client(info());
        const requests: McpClient = {
          listTools: (params, options) => client.listTools(params, options) as never,
          callTool: (params, options) => client.callTool(params, undefined, options) as never,
        };
        return [client as Client, requests];
      },
      stdio: (options) => new stdio.StdioClientTransport(options),
      http: (url, options) => new http.StreamableHTTPClientTransport(url, options),
      sse: (url, options) => new sse.SSEClientTransport(url, options),
    };
  } catch (error) {
    return unlessMissing(error);
  }
}

async function second(options?: ClientOptions): Promise<Sdk | undefined> {
  try {
    const sdk = await import("@modelcontextprotocol/client");
    const stdio = await import("@modelcontextprotocol/client/stdio");
    return {
      create() {
        const client = new sdk.Client(info(), options);
        return [client as Client, client as never];
      },
      stdio: (options) => new stdio.StdioClientTransport(options),
      http: (url, options) => new sdk.StreamableHTTPClientTransport(url, options),
      sse: (url, options) => new sdk.SSEClientTransport(url, options),
    };
  } catch (error) {
    return unlessMissing(error);
  }
}

const SDKS = { "@modelcontextprotocol/sdk": first, "@modelcontextprotocol/client": second };

export async function loadSdk(only: McpSdkName | undefined): Promise<Sdk> {
  for (const [name, load] of Object.entries(SDKS)) {
    const sdk = (only ?? name) === name && (await load());
    if (sdk) return sdk;
  }
  throw new Error(`the MCP SDK is missing: npm install ${only ?? "@modelcontextprotocol/sdk"}`);
}

/** For a server that speaks only revisions without a handshake, as they are since July 2026. */
export async function loadModernSdk(only: McpSdkName | undefined): Promise<Sdk> {
  const name = "@modelcontextprotocol/client";
  const sdk = (only ?? name) === name && (await second({ versionNegotiation: { mode: "auto" } }));
  if (sdk) return sdk;
  throw new Error(`it speaks only a newer revision of MCP, which needs the SDK ${name}`);
}
