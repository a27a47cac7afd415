/** The server as a listener of `node:http`, or as middleware of Express. */

import type { IncomingMessage } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Context } from "hono";
import type { App } from "./context.js";
import type { AgentServer } from "./options.js";

export function listenerOf({ fetch }: App): AgentServer["listener"] {
  // By default it would replace the host's `Request` and `Response`.
  const listener = getRequestListener(fetch, { overrideGlobalObjects: false });
  return (request, response) => listener(withRawBody(request), response);
}

/** Express takes the path that it mounted the listener under off each request. */
export function mountOf(c: Context): string {
  return c.env?.incoming?.baseUrl ?? "";
}

/** After `express.json()` the stream is spent, and only what was parsed is left. */
function withRawBody(request: IncomingMessage & { body?: unknown }): IncomingMessage {
  const { body } = request;
  if (!request.readableEnded || body === undefined || "rawBody" in request) return request;
  const isRaw = typeof body === "string" || Buffer.isBuffer(body);
  return Object.assign(request, { rawBody: Buffer.from(isRaw ? body : JSON.stringify(body)) });
}
