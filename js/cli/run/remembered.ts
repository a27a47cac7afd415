/** How a run was started, kept in its metadata so that `resume` needs only its id. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Run } from "../../backends/index.js";
import { parseEnvFile } from "../../internal/index.js";
import { isThere, readSource } from "../files.js";
import { announceHost } from "../host.js";
import { PROJECT_OPTIONS, type ProjectFiles } from "../project.js";

interface Start {
  readonly folder: string;
  /** As they were given, so a project that has moved still finds its own. */
  readonly files: ProjectFiles;
}

export function metadataOf(options: ProjectFiles): { cli: Start } {
  return { cli: { folder: process.cwd(), files: filesIn(options) } };
}

/** A run that a host program made has neither. */
function startOf(run: Run): Partial<Start> {
  return (run.metadata as { cli?: Start } | null | undefined)?.cli ?? {};
}

/**
 * Gives the run's files, less those that `options` replace. A store that is named may be anywhere,
 * so the process then enters the run's folder, on which `.env`, tools and MCP servers depend.
 */
export function returnToStart(run: Run, options: ProjectFiles & { store?: string }): ProjectFiles {
  const { folder, files } = startOf(run);
  if (options.host === undefined && files?.host) announceHost(files.host, "the run began with it");
  if (options.store === undefined || folder === undefined || !existsSync(folder)) {
    return { ...files, ...filesIn(options) };
  }
  const named = Object.entries(filesIn(options)).map(([option, path]) => [option, resolve(path)]);
  process.chdir(folder);
  return { ...files, ...Object.fromEntries(named) };
}

/** Those of this folder's `.env`, and of the file that the run was started with. */
export function variablesOf(run: Run): Record<string, string>[] {
  const { folder = ".", files } = startOf(run);
  const found = [".env", resolve(folder, files?.env ?? ".env")].filter(isThere);
  return [...new Set(found.map((file) => resolve(file)))].map((file) =>
    parseEnvFile(readSource(file).text),
  );
}

function filesIn(options: ProjectFiles): ProjectFiles {
  return Object.fromEntries(Object.entries(options).filter(([name]) => name in PROJECT_OPTIONS));
}
