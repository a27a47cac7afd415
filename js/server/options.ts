/** What a host tells the server, and what it gets. */

import type { IncomingMessage, ServerResponse } from "node:http";
import type { ResumeOptions, RunAgent, RunStore } from "../backends/runs/types.js";
import type { Embedding } from "./context.js";

export interface AgentServerOptions extends Pick<ResumeOptions, "beforeNode"> {
  /** Each is known by the `id` of its definition. They stay yours to close, as does the store. */
  readonly agents: readonly RunAgent[];
  readonly store: RunStore;
  /** The bearer token. Defaults to `DITTO_SERVER_TOKEN`. Whoever has it is no particular user. */
  readonly token?: string | undefined;
  /**
   * Takes the place of the token. It gives the name of the request's user, who reaches only their
   * own runs and threads, or else nothing, which is answered with 401. It must not read the body.
   */
  readonly authenticate?:
    | ((request: Request) => string | null | undefined | Promise<string | null | undefined>)
    | undefined;
  /** The path under which `fetch` is mounted, such as `/api/agent`. */
  readonly basePath?: string;
  /** The other origins whose pages may call it, such as `https://app.example.com`. */
  readonly origins?: readonly string[];
  /** The only host names that it answers to. Any, by default. */
  readonly hosts?: readonly string[] | undefined;
  /**
   * Which routes there are besides `/health`, `/agents` and `/openapi.json`. The default is all with
   * the token, and only `chat` with `authenticate`.
   */
  readonly routes?: readonly RouteGroup[] | undefined;
  readonly limits?: Partial<ServerLimits> | undefined;
  /** How long a finished run is kept. For ever, by default. */
  readonly retentionMs?: number | undefined;
  /** How long `close` waits for runs. Defaults to 20,000. */
  readonly drainMs?: number | undefined;
  /** Told in full of what clients are not: why a run or a request failed. The default logs it. */
  readonly onError?: (error: unknown, context: { readonly runId?: string }) => void;
  /** @internal */
  readonly embedding?: Embedding;
}

export type RouteGroup = "runs" | "threads" | "chat" | "openai" | "mcp";

/** Each holds for one instance. Those for a user apply only to one that `authenticate` names. */
export interface ServerLimits {
  /** 4 MiB. */
  readonly bodyBytes: number;
  /** Runs in progress: 1,024. */
  readonly runs: number;
  /** 64. */
  readonly runsPerUser: number;
  /** Requests that follow a run or wait for one: 4,096. */
  readonly streams: number;
  /** 256. */
  readonly streamsPerUser: number;
}

/** The functions need no `this`. */
export interface AgentServer {
  /** For Hono, Next.js and whatever else has `Request` and `Response`. */
  fetch(request: Request): Promise<Response>;
  /** For `node:http` and Express. */
  listener(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Refuses new runs, gives those in progress `drainMs`, and ends all streams. */
  close(): Promise<void>;
}
