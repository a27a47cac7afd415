/** The read-only command tools. `src/workers/interaction/commands` defines and runs them. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { JsonObject, ToolDefinition } from "../../contracts/index.js";
import { fileSystem } from "../../runtime/sandbox/file-system.js";
import type { Sandbox } from "../../runtime/sandbox/index.js";
import type { RegisteredTool, ToolExecutionOutcome } from "./tools.js";

export interface ReadOnlyCommandToolOptions {
  /** Lines kept of stdout, and of stderr. Defaults to 1,000. */
  readonly maxEntries?: number;
  /** UTF-8 bytes kept of stdout. Defaults to 65,536. */
  readonly maxOutputBytes?: number;
  /** UTF-8 bytes kept of stderr. Defaults to 8,192. */
  readonly maxErrorBytes?: number;
  /** Denies a path whose symlinks, on this host, lead out of the workspace. Defaults to true. */
  readonly confineSymlinks?: boolean;
}

const definitions = nativeFunction<(options: ReadOnlyCommandToolOptions) => ToolDefinition[]>(
  core.interaction.commandDefinitions,
);
const check = nativeFunction<(name: string, args: JsonObject) => void>(
  core.interaction.checkCommand,
);
const run = nativeTask<
  (
    name: string,
    args: JsonObject,
    options: ReadOnlyCommandToolOptions,
    disk: typeof fileSystem,
    sandbox: Sandbox,
    signal: AbortSignal | undefined,
  ) => Promise<ToolExecutionOutcome>
>(core.interaction.runCommand);

/**
 * `grep`, `ls`, `cat`, `find`, `head`, `tail`, `wc`, `sort`, `uniq`, `cut`, `stat`, `file`, `du`
 * and `pwd` as tools. Each needs its `tools` permission, `execute`, and a Sandbox executor.
 */
export function createReadOnlyCommandTools(
  options: ReadOnlyCommandToolOptions = {},
): readonly RegisteredTool[] {
  const fixed = { ...options };
  const tool = (definition: ToolDefinition): RegisteredTool => ({
    ...definition,
    validate: (args) => check(definition.name, args),
    execute: (args, context) =>
      run(definition.name, args, fixed, fileSystem, context?.services?.sandbox, context?.signal),
  });
  return Object.freeze(definitions(fixed).map(tool));
}
