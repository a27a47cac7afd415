/** One server of an MCP file. It is started when it is first used, and again if it has gone. */

import { setTimeout as sleep } from "node:timers/promises";
import { Deadline } from "../abort/deadline.js";
import type { Sandbox } from "../runtime/sandbox/index.js";
import type { McpCallOptions, McpClient } from "../worker/interaction/mcp.js";
import { type Launch, type McpEntry, throwFirst, type Variables } from "./file.js";
import { type Client, loadSdk, type McpSdkName, type Sdk } from "./sdk.js";

const CONNECT_MS = 60_000;
const FAREWELL_MS = 1000;

/** How a server that speaks only the older SSE turns down the first request of Streamable HTTP. */
const SSE_ONLY_STATUSES: unknown[] = [400, 404, 405];

export interface Settings {
  readonly file: string | undefined;
  readonly variables: Variables;
  readonly sdk: McpSdkName | undefined;
  readonly timeoutMs: number;
  onToolsChanged(): void;
}

export class Connection implements McpClient {
  readonly #entry: McpEntry;
  readonly #settings: Settings;
  #launch: Launch | undefined;
  #session: Session | undefined;
  #isClosed = false;

  constructor(entry: McpEntry, settings: Settings) {
    this.#entry = entry;
    this.#settings = settings;
  }

  /** The Worker awaits this before each request, so that a failure here leaves no call in doubt. */
  async connect(sandbox: Pick<Sandbox, "assert">, { signal }: McpCallOptions): Promise<void> {
    const { file, variables } = this.#settings;
    let origin: string | undefined;
    try {
      if (this.#isClosed) throw new Error("it has been closed");
      throwFirst(this.#entry.problems, file);
      this.#launch ??= variables.fill(this.#entry.launch);
      origin = originOf(this.#launch);
    } catch (error) {
      throw this.#failure(error);
    }
    if (origin !== undefined) sandbox.assert("network", origin);
    if (!this.#session || this.#session.hasEnded) {
      this.#session = new Session(this.#entry, this.#launch, this.#settings);
    }
    const { opened } = this.#session;
    const wait = new Deadline(signal);
    try {
      wait.follow();
      await wait.race(() => opened.catch((error) => Promise.reject(this.#failure(error))));
    } finally {
      wait.end();
    }
  }

  #failure(error: unknown): Error {
    const { message, cause } = error as Error & { cause?: { code?: string } };
    const reason = this.#settings.variables.hide(message) + (cause?.code ? ` (${cause.code})` : "");
    return new Error(`the MCP server ${this.#entry.name} did not connect: ${reason}`);
  }

  listTools: McpClient["listTools"] = (params, options) =>
    this.#request(options, (client, waiting) => client.listTools(params, waiting));

  callTool: McpClient["callTool"] = (params, options) =>
    this.#request(options, (client, waiting) => client.callTool(params, waiting));

  async #request<T>(
    options: McpCallOptions | undefined,
    send: (client: McpClient, options: McpCallOptions & { timeout: number }) => Promise<T>,
  ): Promise<T> {
    const session = this.#session as Session;
    const timeout = Math.max(this.#settings.timeoutMs, this.#entry.timeoutMs ?? 0);
    // The SDK never takes its listener off a signal, so it gets one that ends with the request.
    const call = new Deadline(options?.signal);
    session.calls.add(call);
    try {
      const client = await session.opened;
      call.follow();
      return await call.race(() => send(client, { signal: call.signal, timeout }));
    } finally {
      session.calls.delete(call);
      call.end();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#session?.close();
  }
}

function originOf({ command, url = "", headers }: Launch): string | undefined {
  if (command !== undefined) return undefined;
  // The errors of `fetch` for these would quote the secret.
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw new Error('its "url" must begin with http:// or https://, and have no user or password');
  }
  for (const header of Object.entries(headers ?? {})) {
    try {
      new Headers([header]);
    } catch {
      throw new Error(`its header ${header[0]} has a character that HTTP does not allow`);
    }
  }
  return address.origin;
}

/** A server's process, or its HTTP session, from the handshake until it is lost or closed. */
class Session {
  readonly opened: Promise<McpClient>;
  readonly calls = new Set<Deadline>();
  hasEnded = false;
  readonly #name: string;
  readonly #opening = new Deadline(undefined);
  #client: Client | undefined;
  #closed: Promise<void> | undefined;

  constructor({ name, isSse }: McpEntry, launch: Launch, settings: Settings) {
    this.#name = name;
    this.#opening.start(CONNECT_MS, `it did not answer within ${CONNECT_MS} ms`);
    this.opened = this.#opening
      .race(async () => this.#open(await loadSdk(settings.sdk), launch, isSse, settings))
      .catch((error) => this.close().then(() => Promise.reject(error)))
      .finally(() => this.#opening.end());
    // Whoever asked for it may have stopped waiting.
    this.opened.catch(() => {});
  }

  async #open(sdk: Sdk, launch: Launch, isSse: boolean, settings: Settings): Promise<McpClient> {
    const { command, args = [], env = {}, cwd = ".", url = "", headers = {} } = launch;
    const over = (transport: object) => this.#shakeHands(sdk, transport, settings);
    if (command !== undefined) return over(sdk.stdio({ command, args, env, cwd }));
    const options = { requestInit: { headers } };
    const overSse = async () => over(sdk.sse(new URL(url), options));
    if (isSse) return overSse();
    return over(sdk.http(new URL(url), options)).catch((error) => {
      if (!SSE_ONLY_STATUSES.includes(error?.status ?? error?.code)) throw error;
      return overSse().catch(() => Promise.reject(error));
    });
  }

  /** The SDK gets no signal, with which it would cancel `initialize`, as the protocol forbids. */
  async #shakeHands(sdk: Sdk, transport: object, { onToolsChanged }: Settings): Promise<McpClient> {
    this.#opening.check();
    const [client, requests] = sdk.create();
    this.#client = client;
    await client.connect(transport);
    onToolsChanged();
    client.fallbackNotificationHandler = async ({ method }) => {
      if (method === "notifications/tools/list_changed") onToolsChanged();
    };
    client.onclose = () => this.#lose();
    this.#watch(client);
    return requests;
  }

  /**
   * When an HTTP stream breaks, the SDK leaves its call open and does not say which that is. So the
   * server is pinged, and if it has gone, all open calls end.
   */
  #watch(client: Client): void {
    let isPinging = false;
    client.onerror = async () => {
      if (isPinging || this.hasEnded) return;
      isPinging = true;
      await client.ping().catch((error) => {
        // An error of JSON-RPC is an answer too, and silence is left to each call's deadline.
        const isThere =
          /^(Mcp|Protocol)Error$/.test(error?.name) || error?.code === "REQUEST_TIMEOUT";
        if (!isThere) this.#lose();
      });
      isPinging = false;
    };
  }

  #lose(): void {
    if (this.hasEnded) return;
    this.#end("has gone");
    this.#closed = this.#client?.close().catch(() => {});
  }

  #end(how: string): void {
    this.hasEnded = true;
    const reason = new Error(`the MCP server ${this.#name} ${how}`);
    for (const waiting of [this.#opening, ...this.calls]) waiting.abort(reason);
  }

  close(): Promise<void> {
    this.#closed ??= this.#disconnect();
    return this.#closed;
  }

  /** An HTTP server keeps a session until it is told, but may refuse that or not answer. */
  async #disconnect(): Promise<void> {
    this.#end("was closed");
    const told = this.#client?.transport?.terminateSession?.().catch(() => {});
    await Promise.race([told, sleep(FAREWELL_MS, undefined, { ref: false })]);
    await this.#client?.close().catch(() => {});
  }
}
