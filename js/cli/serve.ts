/** A server for some definitions, from loading them until it has drained. */

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { RunStore } from "../backends/index.js";
import type { Extension } from "../server/context.js";
import type { AgentServer, AgentServerOptions } from "../server/index.js";
import { type Given, wholeNumber } from "./command.js";
import { CommandError, Exit, messageOf, UsageError } from "./failure.js";
import type { Host } from "./host.js";
import { isError, ProblemsError, showProblems } from "./problems.js";
import { PROJECT_OPTIONS } from "./project.js";
import { interruptSignal } from "./run/interrupt.js";
import { problemOf } from "./run/outcome.js";
import { ServedFiles } from "./served.js";
import { memoryPath, STORE_OPTION, withNewStore } from "./store.js";
import { printable, stderr, stdout } from "./terminal.js";

export const SERVE_OPTIONS = {
  port: { value: "N", help: "The port, or 0 for any that is free (default: 4000)" },
  listen: { value: "ADDRESS", help: "Where to listen, such as 0.0.0.0 (default: 127.0.0.1)" },
  origin: {
    value: "URL",
    multiple: true,
    help: "The origin of a page that may call it, or of a proxy in front of it",
  },
  retention: { value: "DAYS", help: "Delete finished runs after this time (default: never)" },
  ...PROJECT_OPTIONS,
  ...STORE_OPTION,
} as const;

type Options = Given<typeof SERVE_OPTIONS>;

/** What a command that builds on the server changes. */
export interface ServeSetup {
  /** Whether a file with errors is merely not served. */
  readonly toleratesInvalid?: boolean;
  /** More routes. Only the token opens such a server, whatever the host module says. */
  extend?(served: ServedFiles, store: RunStore): Extension;
  readonly limits?: AgentServerOptions["limits"];
  /** `token` is absent if the host module authenticates. */
  announce?(url: string, token: string | undefined): void;
}

/** What a client that has its answer, or a tool that ignores its signal, is still waited for. */
const [LINGER_MS, LEAVE_MS] = [1000, 3000];

export async function serveFiles(
  files: readonly string[],
  options: Options,
  setup: ServeSetup = {},
): Promise<Exit> {
  const port = wholeNumber("port", options.port ?? "4000");
  if (port > 65535) throw new UsageError("--port is at most 65535");
  // An empty address, as of a variable that was not set, would mean all of them.
  const { listen: address = "127.0.0.1", retention } = options;
  if (address.trim() === "") throw new UsageError("--listen is empty");
  if (retention !== undefined && !/^\d+(\.\d+)?$/.test(retention))
    throw new UsageError(`--retention takes a number of days, not "${retention}"`);

  return ServedFiles.lend(files, options, { memoryFile: memoryPath(options) }, async (served) => {
    readAll(served, setup);
    const signal = interruptSignal(options.json ?? false);
    const { createServer } = await import("node:http");
    const { createAgentServer } = await import("../server/index.js");
    const agents = await served.start(signal);
    return withNewStore(options, async (store) => {
      const own = setup.extend
        ? { limits: setup.limits }
        : serverOptionsOf(served.projects.map(({ host }) => host));
      const chosenToken = own.token || process.env.DITTO_SERVER_TOKEN;
      const madeToken =
        own.authenticate || chosenToken ? undefined : randomBytes(24).toString("base64url");
      const token = chosenToken || madeToken;
      const origins = [...(own.origins ?? []), ...(options.origin ?? [])];
      const extensions = setup.extend ? [setup.extend(served, store)] : [];

      // A second server in this folder is to fail here, before it has taken up any run.
      const http = await listen(createServer({ keepAliveTimeout: 65_000 }), port, address);
      const bound = http.address() as AddressInfo;
      const host = bound.family === "IPv6" ? `[${bound.address}]` : bound.address;
      let server: AgentServer | undefined;
      try {
        server = createAgentServer({
          hosts: /^(127\.|\[::1\])/.test(host) ? localNames(host, origins) : undefined,
          onError: showError,
          ...own,
          ...(retention !== undefined && { retentionMs: Number(retention) * 86_400_000 }),
          ...{ agents, store, token, origins },
          embedding: {
            extensions,
            metadataOf: (id) => served.metadataOf(id),
            conduct: (job, advance) => served.conduct(store, job, advance),
          },
        });
        http.on("request", server.listener);
        const url = `http://${host}:${bound.port}${own.basePath ?? ""}`;
        const ids = agents.map(({ compiled }) => compiled.definition.id);
        if (setup.announce) setup.announce(url, token);
        else if (options.json) stdout.json({ url, agents: ids, token: madeToken });
        else announce(url, ids, madeToken);
        if (!signal.aborted) await once(signal, "abort");
        return Exit.Done;
      } finally {
        await server?.close();
        await stopListening(http);
        setTimeout(() => process.exit(), LEAVE_MS).unref();
      }
    });
  });
}

function readAll(served: ServedFiles, { toleratesInvalid }: ServeSetup): void {
  // Projects share their settings, and so the problems of those.
  const ofProjects = served.projects.flatMap(({ problems }) => problems);
  const common = [...new Map(ofProjects.map((it) => [JSON.stringify(it), it])).values()];
  const problems = [...served.all.flatMap((it) => served.read(it)), ...common];
  const told = toleratesInvalid ? common : problems;
  if (told.some(isError)) throw new ProblemsError(told);
  showProblems(stderr, told);
}

function serverOptionsOf(hosts: readonly Host[]): NonNullable<Host["server"]> {
  if (hosts.some((host) => "authenticate" in host))
    throw new CommandError("a host module exports authenticate", "export it within `server`");
  const [first = {}, second] = new Set(hosts.flatMap(({ server }) => server ?? []));
  if (second) throw new CommandError("two host modules export `server`", "keep it in one of them");
  return first;
}

function localNames(host: string, origins: readonly string[]): string[] {
  const ofOrigins = origins.filter((it) => URL.canParse(it)).map((it) => new URL(it).host);
  return ["localhost", "127.0.0.1", "[::1]", host, ...ofOrigins.filter(Boolean)];
}

async function listen(http: Server, port: number, address: string): Promise<Server> {
  try {
    await once(http.listen({ port, host: address, backlog: 4096 }), "listening");
    return http;
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (isTaken) throw new CommandError(`port ${port} is in use`, "choose another with --port");
    throw new CommandError(`cannot listen on ${address}: ${messageOf(error)}`);
  }
}

async function stopListening(http: Server): Promise<void> {
  const timer = setTimeout(() => http.closeAllConnections(), LINGER_MS);
  await once(http.close(), "close");
  clearTimeout(timer);
}

function announce(url: string, ids: readonly string[], madeToken: string | undefined): void {
  stdout.line(printable(`Serving ${ids.join(", ")} at ${url}`));
  if (madeToken === undefined) return;
  stdout.line(`Token: ${madeToken}`);
  stderr.line(
    "Send it as the header Authorization: Bearer TOKEN. To keep one, set DITTO_SERVER_TOKEN.",
  );
}

const showError: AgentServerOptions["onError"] & {} = (error, { runId }) => {
  const problem = problemOf(error, undefined);
  const message = runId === undefined ? problem.message : `run ${runId}: ${problem.message}`;
  showProblems(stderr, [{ ...problem, message }]);
};
