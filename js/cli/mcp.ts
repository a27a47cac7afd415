/** The file of `--mcp`, and what a definition asks of its servers. */

import type { AgentDefinition, RuntimeConfig } from "../index.js";
import { core, nativeFunction } from "../internal/index.js";
import { readSource } from "./files.js";
import { foundIn, type Problem, type Source } from "./problems.js";
import { MCP } from "./run/tool-call.js";

interface Checked {
  readonly problems: Problem[];
  readonly servers: readonly { readonly name: string; readonly problems: Problem[] }[];
}

export type McpFile = Source & Checked;

/** The fields of any kind of node that may tell of a server. */
interface Node {
  readonly type?: string;
  readonly input?: { readonly operation?: unknown; readonly server?: unknown } | null;
  readonly tools?: readonly unknown[];
  readonly timeoutMs?: number;
}

const checkFile = nativeFunction<(text: string) => Checked>(core.check.mcpFile);

/** Its `problems` are those that leave no server usable. */
export function readMcpFile(file: string): McpFile {
  const source = readSource(file);
  const { problems, servers } = checkFile(source.text);
  return { ...source, problems: foundIn(source, problems), servers };
}

/** What is wrong with an entry is only a warning, unless the definition names that server. */
export function entryProblems(file: McpFile, definition: AgentDefinition | undefined): Problem[] {
  const named = definition ? nodesOf(definition).flatMap(serversOf) : [];
  const ofEntries = file.servers.flatMap(({ name, problems }) =>
    named.includes(name)
      ? problems
      : problems.map((it) => ({ ...it, severity: "warning" as const })),
  );
  return foundIn(file, ofEntries);
}

/** A server that an expression picks is not known before the run. */
export function isSureToUse(definition: AgentDefinition, server: string): boolean {
  const listsAll = ({ type, input }: Node) =>
    type === MCP && input?.operation === "discover" && input.server === undefined;
  return nodesOf(definition).some((node) => listsAll(node) || serversOf(node).includes(server));
}

/** `runtime.timeoutMs`, unless a node that may call a server is willing to wait longer. */
export function mcpTimeoutMs(definition: AgentDefinition, config: RuntimeConfig): number {
  return nodesOf(definition)
    .filter((node) => node.type === MCP || serversOf(node).length > 0)
    .reduce((longest, { timeoutMs = 0 }) => Math.max(longest, timeoutMs), config.timeoutMs);
}

function nodesOf({ graphs }: AgentDefinition): Node[] {
  return Object.values(graphs).flatMap(({ nodes }) => nodes as readonly Node[]);
}

function serversOf({ type, input, tools = [] }: Node): unknown[] {
  if (type === MCP) return [input?.server];
  const qualified = tools.filter((it): it is string => typeof it === "string" && it.includes("/"));
  return qualified.map((name) => name.slice(0, name.indexOf("/")));
}
