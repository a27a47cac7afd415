/** Starts real processes on this host. `src/sandbox/command.rs` decides which. */

import { onAbort } from "../../abort/listeners.js";
import { core, nativeFunction } from "../../bridge/index.js";
import { builtin } from "../../builtins.js";
import { killTree } from "./process-tree.js";
import type { CommandResult, SandboxCommand, SandboxExecutor } from "./sandbox.js";

export interface LocalSandboxExecutorOptions {
  /** Executable names or absolute paths, matched literally. */
  readonly commands: readonly string[];
  /** Defaults to 5,000. */
  readonly timeoutMs?: number;
  /** For stdout and stderr together. Defaults to 65,536. */
  readonly maxOutputBytes?: number;
  /** Laid over `PATH=/usr/bin:/bin`. Nothing is inherited. */
  readonly env?: Readonly<Record<string, string>>;
}

type Settings = Required<LocalSandboxExecutorOptions>;

const localSettings = nativeFunction<(options: LocalSandboxExecutorOptions) => Settings>(
  core.sandbox.localSettings,
);
const admit = nativeFunction<
  (enabled: readonly string[], command: SandboxCommand, signal?: AbortSignal) => SandboxCommand
>(core.sandbox.admit);

/** An executor that runs the listed programs without a shell, within a time and output limit. */
export function createLocalSandboxExecutor(options: LocalSandboxExecutorOptions): SandboxExecutor {
  const settings = localSettings(options);
  return Object.freeze<SandboxExecutor>({
    run: async (command, { workspace, signal }) =>
      supervise(admit(settings.commands, command, signal), settings, workspace, signal),
  });
}

/** Settles only once the child has been reaped. The first failure is the one reported. */
function supervise(
  { command, args }: SandboxCommand,
  { env, timeoutMs, maxOutputBytes }: Settings,
  cwd: string,
  signal: AbortSignal | undefined,
): Promise<CommandResult> {
  return new Promise((resolve, reject) => {
    const child = builtin("node:child_process").spawn(programOf(command, env.PATH), args, {
      cwd,
      // Node passes its coverage directory on unless the key is present.
      env: { NODE_V8_COVERAGE: undefined, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    let failure: { reason: unknown } | undefined;
    const stop = (reason: unknown) => {
      if (failure) return;
      failure = { reason };
      // Once it has been reaped, its id may be another's.
      if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) {
        killTree(child.pid);
      }
      // A daemon that it started may hold the pipes open for ever. They are missing if descriptors ran out.
      for (const pipe of child.stdio ?? []) pipe?.destroy();
    };
    child.on("error", stop);

    let bytes = 0;
    const collect = (pipe: NodeJS.ReadableStream | undefined) => {
      const chunks: Buffer[] = [];
      pipe?.on("error", stop).on("data", (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > maxOutputBytes) stop(new Error("Command output exceeds maxOutputBytes"));
        else chunks.push(chunk);
      });
      return () => Buffer.concat(chunks).toString();
    };
    const stdout = collect(child.stdout);
    const stderr = collect(child.stderr);

    const expire = () => stop(new DOMException("Command timed out", "TimeoutError"));
    const timer = setTimeout(expire, timeoutMs);
    const stopListening = onAbort(signal, () => stop(signal?.reason));
    child.on("close", (exitCode, killedBy) => {
      clearTimeout(timer);
      stopListening();
      if (failure) reject(failure.reason);
      else if (exitCode === null) reject(new Error(`Command terminated by ${killedBy}`));
      else resolve({ stdout: stdout(), stderr: stderr(), exitCode });
    });
  });
}

/**
 * Windows looks for a bare name in the working directory first, where a model may have written a
 * program of that name. So there the name is looked up here, in the PATH alone.
 */
function programOf(command: string, folders = ""): string {
  const { delimiter, isAbsolute, join } = builtin("node:path");
  if (process.platform !== "win32" || isAbsolute(command)) return command;
  const names = /\.(com|exe)$/i.test(command) ? [command] : [`${command}.com`, `${command}.exe`];
  const found = folders
    .split(delimiter)
    .map((folder) => folder.replaceAll('"', ""))
    .filter(isAbsolute)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(builtin("node:fs").existsSync);
  if (found) return found;
  throw Object.assign(new Error(`spawn ${command} ENOENT`), { code: "ENOENT", path: command });
}
