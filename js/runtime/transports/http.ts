/** Remote Workers over HTTP. `src/transport` has the protocol; this has the sockets and timers. */

import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { AbortableFetch } from "../../abort/fetch.js";
import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { DittoRuntime } from "../runtime.js";
import type { InvocationEnvelope, InvocationResult, InvokeTransport } from "../transport.js";
import { bodies } from "./bodies.js";
import type { WorkerServerOptions } from "./server.js";

export interface HttpTransportOptions {
  readonly id: string;
  /** The complete endpoint, such as `https://workers.example/ditto/invoke`. */
  readonly url: string;
  readonly token: string;
  /** Spans connecting, sending and reading the reply. The default is 30,000. */
  readonly timeoutMs?: number;
  /** The limit on a request, and on a reply. The default is 1,048,576. */
  readonly maxBodyBytes?: number;
}

export interface WorkerHttpHandlerOptions extends WorkerServerOptions {
  /** Opens every exposed Node of every local Worker. */
  readonly token: string;
  /** The limit on a request, and on a reply. The default is 1,048,576. */
  readonly maxBodyBytes?: number;
}

interface ClientSettings {
  readonly timeoutMs: number;
}

interface Answer {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: string;
  /** Whether the client may still be uploading. */
  readonly interrupts: boolean;
}

type Invoke = (
  settings: ClientSettings,
  envelope: InvocationEnvelope,
  signal: AbortSignal | undefined,
  exchange: AbortableFetch,
  host: typeof bodies,
) => Promise<InvocationResult>;

type Respond = (
  settings: object,
  runtime: DittoRuntime,
  request: IncomingMessage,
  host: typeof bodies,
) => Promise<Answer>;

/** How long a refused upload may go on before its connection is closed. */
const LINGER_MS = 5000;

const clientSettings = nativeFunction<(options: HttpTransportOptions) => ClientSettings>(
  core.transport.httpClientSettings,
);
const serverSettings = nativeFunction<(options: WorkerHttpHandlerOptions) => object>(
  core.transport.httpServerSettings,
);
const invoke = nativeTask<Invoke>(core.transport.httpInvoke);
const respond = nativeTask<Respond>(core.transport.httpRespond);

/**
 * Calls Workers behind `createWorkerHttpHandler` through the global `fetch`, with one request per
 * call. Failures are `TransportError`s.
 * @throws if an option is invalid.
 */
export function createHttpTransport(options: HttpTransportOptions): InvokeTransport {
  const settings = clientSettings(options);
  return {
    id: options.id,
    async invoke(envelope, call) {
      const exchange = new AbortableFetch(call?.signal);
      try {
        exchange.start(settings.timeoutMs, "The operation was aborted due to timeout");
        return await invoke(settings, envelope, call?.signal, exchange, bodies);
      } finally {
        exchange.end();
      }
    },
  };
}

/**
 * Serves the local Workers of `runtime` at `POST /ditto/invoke`. Listening, TLS, deadlines for slow
 * clients and shutdown belong to the server that this is given to.
 * @throws if an option is invalid.
 */
export function createWorkerHttpHandler(
  runtime: DittoRuntime,
  options: WorkerHttpHandlerOptions,
): RequestListener {
  const settings = serverSettings(options);
  return (request, response) => {
    respond(settings, runtime, request, bodies)
      .then((answer) => write(answer, request, response))
      .catch(() => response.destroy());
  };
}

function write(answer: Answer, request: IncomingMessage, response: ServerResponse): void {
  const { status, body, interrupts } = answer;
  // The host may have answered meanwhile, as with a deadline of its own.
  if (response.headersSent) return;
  const headers = { ...answer.headers, "content-length": Buffer.byteLength(body) };
  if (!interrupts || request.complete) {
    response.writeHead(status, headers);
    response.end(body);
    return;
  }
  // Closing a socket with unread input resets it, and the client would lose the answer.
  response.writeHead(status, { ...headers, connection: "close" });
  response.write(body);
  const timer = setTimeout(() => response.end(), LINGER_MS).unref();
  response.once("close", () => clearTimeout(timer));
  request.once("end", () => response.end()).resume();
}
