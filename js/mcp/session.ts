/** An MCP server's process, or its HTTP session, from the handshake until it is lost or closed. */

import { setTimeout as sleep } from "node:timers/promises";
import { Deadline } from "../abort/deadline.js";
import type { McpClient } from "../worker/interaction/mcp.js";
import type { Launch, McpEntry, Variables } from "./file.js";
import { type Client, loadModernSdk, loadSdk, type McpSdkName, type Sdk } from "./sdk.js";

const CONNECT_MS = 60_000;
const FAREWELL_MS = 1000;

/** How a server that speaks only the older SSE turns down the first request of Streamable HTTP. */
const SSE_ONLY_STATUSES: unknown[] = [400, 404, 405];

/** Over HTTP the SDKs give the server's error only as text. */
const refusesVersion = (error: unknown) =>
  /-32022|unsupported protocol version/i.test(`${Object(error).code} ${Object(error).message}`);

export interface Settings {
  readonly file: string | undefined;
  readonly variables: Variables;
  readonly sdk: McpSdkName | undefined;
  readonly timeoutMs: number;
  onToolsChanged(): void;
}

export class Session {
  readonly opened: Promise<McpClient>;
  readonly calls = new Set<Deadline>();
  hasEnded = false;
  /** Whether the server speaks a revision without a handshake. */
  isModern = false;
  readonly #name: string;
  readonly #opening = new Deadline(undefined);
  #client: Client | undefined;
  #closed: Promise<void> | undefined;

  constructor({ name, isSse }: McpEntry, launch: Launch, settings: Settings) {
    this.#name = name;
    this.#opening.start(CONNECT_MS, `it did not answer within ${CONNECT_MS} ms`);
    this.opened = this.#opening
      .race(() => this.#negotiate(launch, isSse, settings))
      .catch((error) => this.close().then(() => Promise.reject(error)))
      .finally(() => this.#opening.end());
    // Whoever asked for it may have stopped waiting.
    this.opened.catch(() => {});
  }

  /** The handshake comes first, since the SDK's probe for a newer server starts each process twice. */
  async #negotiate(launch: Launch, isSse: boolean, settings: Settings): Promise<McpClient> {
    try {
      return await this.#open(await loadSdk(settings.sdk), launch, isSse, settings);
    } catch (error) {
      if (!refusesVersion(error)) throw error;
    }
    await this.#client?.close().catch(() => {});
    this.isModern = true;
    return this.#open(await loadModernSdk(settings.sdk), launch, false, settings);
  }

  async #open(sdk: Sdk, launch: Launch, isSse: boolean, settings: Settings): Promise<McpClient> {
    const { command, args = [], env = {}, cwd = ".", url = "", headers = {} } = launch;
    const over = (transport: object) => this.#shakeHands(sdk, transport, settings);
    if (command !== undefined) return over(sdk.stdio({ command, args, env, cwd }));
    const options = { requestInit: { headers } };
    const overSse = async () => over(sdk.sse(new URL(url), options));
    if (isSse) return overSse();
    return over(sdk.http(new URL(url), options)).catch((error) => {
      const mayBeSse = SSE_ONLY_STATUSES.includes(error?.status ?? error?.code);
      if (!mayBeSse || refusesVersion(error)) throw error;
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
      await (this.isModern ? client.discover?.() : client.ping())?.catch((error) => {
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
