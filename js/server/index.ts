/** `@codesoul-co/ditto/server`: Agents over HTTP. It is a host of the run store like any other. */

import type { Run } from "../backends/runs/types.js";
import { Agents } from "./agents.js";
import { createApp } from "./app.js";
import type { Extension, ServerContext } from "./context.js";
import { HttpError } from "./errors.js";
import { HeldRuns } from "./held.js";
import { readJson } from "./http.js";
import { listenerOf } from "./listener.js";
import type { AgentServer, AgentServerOptions, RouteGroup, ServerLimits } from "./options.js";
import { chat } from "./protocols/chat/index.js";
import { mcp } from "./protocols/mcp/index.js";
import { openai } from "./protocols/openai/index.js";
import { runs as runRoutes } from "./routes/runs.js";
import { threads } from "./routes/threads.js";
import { Runs } from "./runs.js";
import { Upkeep } from "./upkeep.js";

export type * from "./options.js";

const GROUPS: Record<RouteGroup, Extension> = { runs: runRoutes, threads, chat, openai, mcp };

const DEFAULT_LIMITS: ServerLimits = {
  bodyBytes: 4 << 20,
  runs: 1024,
  runsPerUser: 64,
  streams: 4096,
  streamsPerUser: 256,
};

/**
 * Serves Agents, and from now on takes up the served runs of the store that were cut off.
 *
 * @example
 * const server = createAgentServer({ agents: [agent], store: openRunStore("runs.sqlite") });
 * http.createServer(server.listener).listen(4000, "127.0.0.1");
 * @throws if an option is invalid, or there is neither a token nor `authenticate`.
 */
export function createAgentServer(options: AgentServerOptions): AgentServer {
  const { store, embedding, retentionMs, drainMs = 20_000, onError = log } = options;
  if (typeof store?.readEvents !== "function") throw new TypeError("store must be a run store");
  requireAtLeast(0, { drainMs, retentionMs: retentionMs ?? 0 });
  const limits = limitsOf(options);
  const report = (error: unknown, runId?: string) => {
    // A logger that fails must not take a run's bookkeeping, or the process, with it.
    (async () => onError(error, runId === undefined ? {} : { runId }))().catch(() => {});
  };

  const agents = new Agents(options.agents);
  const held = new HeldRuns(options, limits, report);
  const source = { store, held, hasStopped: (run: Run) => upkeep.hasStopped(run) };
  const runs: Runs = new Runs(source, agents, limits, embedding, report);
  const extensions = [...groupsOf(options), ...(embedding?.extensions ?? [])];
  const context: ServerContext = {
    agents,
    runs,
    limits,
    report,
    readJson: (c, schema) => readJson(c, limits, schema),
    HttpError,
  };
  const app = createApp(options, context, held, extensions);
  const carryOn = (run: Run) => runs.carryOn(run);
  const upkeep: Upkeep = new Upkeep({ store, held, agents, retentionMs, carryOn, report });

  const fetch = async (request: Request) => app.fetch(request);
  const close = async () => {
    await held.drain(Math.min(drainMs, 2 ** 31 - 1));
    await Promise.all([upkeep.stop(), ...extensions.map((it) => it.close?.())]);
  };
  let closing: Promise<void> | undefined;
  return { fetch, listener: listenerOf(app), close: () => (closing ??= close()) };
}

function log(error: unknown, { runId }: { readonly runId?: string }): void {
  // The other fields of an error often hold a whole request, with its headers.
  const text = error instanceof Error ? error.stack : String(error);
  console.error(`ditto: ${runId === undefined ? "" : `run ${runId}: `}${text}`);
}

function limitsOf({ limits }: AgentServerOptions): ServerLimits {
  const given = Object.entries(limits ?? {}).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    requireKnown("limits", name, DEFAULT_LIMITS);
    requireAtLeast(1, { [`limits.${name}`]: value });
  }
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };
}

/**
 * A user who logs in may only chat, unless the host says more. The other routes show the Agent's
 * instructions or inner threads, or let a client choose the input, write system messages and decide.
 */
function groupsOf({ routes, authenticate }: AgentServerOptions): Extension[] {
  const chosen: readonly string[] = routes ?? (authenticate ? ["chat"] : Object.keys(GROUPS));
  for (const name of chosen) requireKnown("routes", name, GROUPS);
  return Object.entries(GROUPS).map(([name, group]) =>
    chosen.includes(name) ? group : leftOut(name, group),
  );
}

function leftOut(name: string, { paths = {} }: Extension): Extension {
  const refuse = () => {
    const message = `This route is not served: the server's option routes does not list "${name}"`;
    throw new HttpError(404, "NOT_FOUND", message);
  };
  const patterns = Object.keys(paths).map((path) => path.replace(/\{(\w+)\}/g, ":$1"));
  return { routes: (app) => patterns.map((pattern) => app.all(pattern, refuse)) };
}

function requireKnown(option: string, name: string, known: object): void {
  if (Object.hasOwn(known, name)) return;
  throw new TypeError(`${option} has no "${name}", only ${Object.keys(known).join(", ")}`);
}

function requireAtLeast(least: number, numbers: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(numbers)) {
    if (typeof value !== "number" || !(value >= least))
      throw new TypeError(`${name} must be a number of at least ${least}`);
  }
}
