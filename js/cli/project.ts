/** All that a run is made from, read and checked together. */

import { type AgentDefinition, loadRuntimeConfig, type RuntimeConfig } from "../index.js";
import type { Given } from "./command.js";
import { loadConfig, prepareConfig } from "./config.js";
import { definitionProblems, failureWarnings } from "./definition.js";
import { type Host, loadHost } from "./host.js";
import { entryProblems, type McpFile, readMcpFile } from "./mcp.js";
import { isError, type Problem, ProblemsError, type Source } from "./problems.js";
import { Workers } from "./workers.js";

export const PROJECT_OPTIONS = {
  host: {
    value: "MODULE",
    help: "Your tools and Workers, or none (default: X.host.mjs beside X.json)",
  },
  mcp: { value: "FILE", help: "A file of MCP servers, as editors save it" },
  config: { value: "FILE", help: "The settings (default: ditto.yaml, if there is one)" },
  env: { value: "FILE", help: "Variables to add (default: .env, if there is one)" },
} as const;

/** For a command that loads no module unless it is named. */
export const NAMED_HOST_OPTION = { value: "MODULE", help: "Your tools and Workers" } as const;

export type ProjectFiles = Omit<Given<typeof PROJECT_OPTIONS>, "json">;

export interface Project {
  readonly config: RuntimeConfig;
  readonly host: Host;
  readonly workers: Workers;
  readonly mcpFile: McpFile | undefined;
  /** The rest is fit to run only if none of these is an error. */
  readonly problems: readonly Problem[];
  /** The problems of a further definition, and of the MCP servers that it names. */
  check(source: Source): Problem[];
}

export interface ProjectOptions {
  /** Reads the definition, if that is to be checked too. */
  readonly definition?: () => Source;
  /** Whether the definition may be meant for Workers that are not here. */
  readonly hasOtherHost?: boolean;
  /** A run tells only of the failures that happen. */
  readonly warnsOfFailures?: boolean;
  /** A path, or the URL of a Postgres. */
  readonly memoryFile: string;
}

/** Lends `use` the project, and closes its Memory and its host afterwards. */
export async function withProject<T>(
  files: ProjectFiles,
  options: ProjectOptions,
  use: (project: Project) => T | Promise<T>,
): Promise<T> {
  const inConfig = problemsOf(() => prepareConfig(files));
  // With nothing set, the rest can still be checked. A host could not rely on such a config.
  const isConfigured = !inConfig.some(isError);
  const config = isConfigured ? loadConfig(files) : loadRuntimeConfig({});
  const host: Host =
    files.host !== undefined && isConfigured ? await loadHost(files.host, config) : {};
  const workers = new Workers(config, host, options.memoryFile);
  const isComplete = files.host === undefined ? !options.hasOtherHost : isConfigured;
  let mcpFile: McpFile | undefined;
  const inMcp = problemsOf(() => {
    if (files.mcp !== undefined) mcpFile = readMcpFile(files.mcp);
    return mcpFile?.problems ?? [];
  });
  const offer = {
    ...workers.offer(isComplete, mcpFile?.servers.map(({ name }) => name) ?? []),
    // What a faulty file was meant to supply is not known.
    ...((!isConfigured || inMcp.some(isError)) && { supplies: {} }),
  };
  let definition: AgentDefinition | undefined;
  const inDefinition = problemsOf(() => {
    const source = options.definition?.();
    if (!source) return [];
    const found = definitionProblems(source, offer);
    const isSound = !found.some(isError);
    if (isSound && files.mcp !== undefined) definition = JSON.parse(source.text);
    return options.warnsOfFailures && isSound ? [...found, ...failureWarnings(source)] : found;
  });
  const inEntries = mcpFile ? entryProblems(mcpFile, definition) : [];
  const problems = [...inDefinition, ...inConfig, ...inMcp, ...inEntries];
  const check = (source: Source) => {
    const found = definitionProblems(source, offer);
    if (!mcpFile || found.some(isError)) return found;
    return [...found, ...entryProblems(mcpFile, JSON.parse(source.text)).filter(isError)];
  };
  try {
    return await use({ config, host, workers, mcpFile, problems, check });
  } finally {
    await workers.close();
    await host.close?.();
  }
}

/** A file that cannot be read is one problem among the others. */
function problemsOf(check: () => readonly Problem[]): readonly Problem[] {
  try {
    return check();
  } catch (error) {
    if (error instanceof ProblemsError) return error.problems;
    throw error;
  }
}
