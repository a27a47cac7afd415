/** The files that a run was started with, kept in its metadata so that `resume` needs only its id. */

import { dirname, relative, resolve } from "node:path";
import type { Run } from "../../backends/index.js";
import { PROJECT_OPTIONS, type ProjectFiles } from "../project.js";

/** Paths are kept relative to the store, so they hold from any folder, and if the project moves. */
export function metadataOf(files: ProjectFiles, store: string): unknown {
  return { cli: mapped(files, (path) => relative(dirname(store), path)) };
}

export function filesOf(run: Run, store: string): ProjectFiles {
  const files = (run.metadata as { cli?: ProjectFiles } | null | undefined)?.cli ?? {};
  return mapped(files, (path) => relative(".", resolve(dirname(store), path)));
}

function mapped(files: ProjectFiles, change: (path: string) => string): ProjectFiles {
  const given = Object.entries(files).filter(([option]) => option in PROJECT_OPTIONS);
  return Object.fromEntries(given.map(([option, path]) => [option, change(path)]));
}
