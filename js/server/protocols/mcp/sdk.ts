/**
 * The two official SDKs for servers, behind one shape. Neither is loaded before `/mcp` is used.
 * There are no sessions, so any instance can answer any request.
 */

import { unlessMissing } from "../../../internal/index.js";
import type { Tool, ToolResult } from "./tool.js";

declare const PACKAGE_VERSION: string;

export interface ToolCall {
  readonly name: string;
  readonly arguments?: Record<string, unknown> | undefined;
  readonly _meta?: { progressToken?: string | number | undefined } | undefined;
}

export type Notify = (notification: {
  method: "notifications/progress";
  params: { progressToken: string | number; progress: number };
}) => Promise<void>;

/** The tools as one request's user may call them. */
export interface Tools {
  list(): Tool[];
  call(call: ToolCall, signal: AbortSignal, notify: Notify): Promise<ToolResult>;
}

export type Serve = (request: Request, parsedBody: unknown, tools: Tools) => Promise<Response>;

const info = () => ({ name: "ditto", version: PACKAGE_VERSION });
const options = () => ({ capabilities: { tools: {} } });

// The SDKs type a schema more narrowly than a definition can promise, hence each `never`.

async function importCurrent() {
  try {
    return await import("@modelcontextprotocol/server");
  } catch (error) {
    return unlessMissing(error);
  }
}

async function importEarlier() {
  try {
    return {
      sdk: await import("@modelcontextprotocol/sdk/server/index.js"),
      http: await import("@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js"),
      types: await import("@modelcontextprotocol/sdk/types.js"),
    };
  } catch (error) {
    return unlessMissing(error);
  }
}

/** It speaks the protocol of 2026 as well as the earlier ones. */
async function current(): Promise<Serve | undefined> {
  const sdk = await importCurrent();
  if (!sdk) return undefined;
  return (request, parsedBody, tools) => {
    const create = () => {
      const server = new sdk.Server(info(), options());
      server.setRequestHandler("tools/list", () => ({ tools: tools.list() as never }));
      server.setRequestHandler(
        "tools/call",
        ({ params }, { mcpReq }) => tools.call(params, mcpReq.signal, mcpReq.notify) as never,
      );
      return server;
    };
    // The list of tools sends no news, so a subscription would only hold a connection.
    return sdk.createMcpHandler(create, { maxSubscriptions: 0 }).fetch(request, { parsedBody });
  };
}

async function earlier(): Promise<Serve | undefined> {
  const modules = await importEarlier();
  if (!modules) return undefined;
  const { sdk, http, types } = modules;
  return async (request, parsedBody, tools) => {
    const server = new sdk.Server(info(), options());
    server.setRequestHandler(types.ListToolsRequestSchema, () => ({ tools: tools.list() }));
    server.setRequestHandler(
      types.CallToolRequestSchema,
      ({ params }, { signal, sendNotification }) =>
        tools.call(params, signal, sendNotification) as never,
    );
    const transport = new http.WebStandardStreamableHTTPServerTransport({});
    await server.connect(transport);
    return transport.handleRequest(request, { parsedBody });
  };
}

export const loadSdk = async (): Promise<Serve | undefined> => (await current()) ?? earlier();
