/** What routes are given, and how a group of them joins the server. */

import type { Context, Hono } from "hono";
import type { ResumeOptions, Run, RunAgent } from "../backends/runs/types.js";
import type { AgentDefinition } from "../runtime/agent/definition.js";
import type { Agents } from "./agents.js";
import type { HttpError } from "./errors.js";
import type { ServerLimits } from "./options.js";
import type { Runs } from "./runs.js";

/** `undefined` is whoever has the token. */
export type User = string | undefined;

export type Env = { Variables: { user: User } };
export type App = Hono<Env>;

export interface ServerContext {
  readonly agents: Agents;
  readonly runs: Runs;
  readonly limits: ServerLimits;
  /** Tells the host of an error that no client is to see. */
  report(error: unknown): void;
  /** These two are for the command, which loads the server only when it needs it. */
  readJson(c: Context, schema?: object): Promise<unknown>;
  readonly HttpError: typeof HttpError;
}

export interface Extension {
  /** These are reached only by a request that is authenticated. */
  routes(app: App, server: ServerContext): void;
  /** These are reached by any request whose host and origin are permitted. */
  open?(app: App): void;
  /** OpenAPI path items. */
  readonly paths?: Readonly<Record<string, object>>;
  /** Another shape for every error under a path. */
  readonly errorBody?: { readonly prefix: string; of(error: HttpError): unknown };
  close?(): unknown;
}

/** One stretch of a run in this process, from its start or resume until it stops. */
export interface Job extends Pick<ResumeOptions, "resolutions"> {
  /** The one that is served under the definition's id. */
  readonly agent: RunAgent;
  /** The very object of `agent`, unless the run goes on under another. */
  readonly definition: AgentDefinition;
  /** Absent for a new run. */
  readonly run?: Run;
}

export type Advance = (
  agent: RunAgent,
  hooks?: Pick<ResumeOptions, "beforeNode">,
) => Promise<unknown>;

/** What the `ditto` command adds to a server. */
export interface Embedding {
  readonly extensions: readonly Extension[];
  /** More metadata for a new run of this Agent. */
  metadataOf(agentId: string): object;
  /** Calls `advance` with an Agent that has the job's definition. */
  conduct(job: Job, advance: Advance): Promise<unknown>;
}
