/** One server of an MCP file. It is started when it is first used, and again if it has gone. */

import { Deadline } from "../abort/deadline.js";
import type { Sandbox } from "../runtime/sandbox/index.js";
import type { McpCallOptions, McpClient } from "../worker/interaction/mcp.js";
import { type Launch, type McpEntry, throwFirst } from "./file.js";
import { Session, type Settings } from "./session.js";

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
    const session = this.#session;
    const wait = new Deadline(signal);
    try {
      wait.follow();
      await wait.race(() => session.opened.catch((error) => Promise.reject(this.#failure(error))));
      // Such a server sends no news. The SDK keeps its list of tools for as long as that allows.
      if (session.isModern) this.#settings.onToolsChanged();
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
