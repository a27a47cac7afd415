/** The `Sandbox` class. Its rules are in `src/sandbox`. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import { builtin } from "../../builtins.js";
import { PermissionDeniedError } from "../../errors.js";
import { fileSystem } from "./file-system.js";

export type PermissionKind = "tools" | "mcp" | "skills" | "network";

/** Whatever is absent is denied. In a list, `*` as a whole entry grants every name. */
export interface SandboxPolicy {
  readonly tools?: readonly string[];
  /** Names of MCP servers. */
  readonly mcp?: readonly string[];
  readonly skills?: readonly string[];
  /** Origins, spelled exactly as `new URL(url).origin` spells them. */
  readonly network?: readonly string[];
  readonly read?: boolean;
  readonly write?: boolean;
  readonly execute?: boolean;
}

export interface SandboxCommand {
  readonly command: string;
  readonly args: readonly string[];
}

// Not an interface, which TypeScript would refuse where JSON is wanted.
export type CommandResult = {
  stdout: string;
  stderr: string;
  exitCode: number;
};

/** Runs commands for a `Sandbox`: on this host, in a container, or anywhere else. */
export interface SandboxExecutor {
  run(
    command: SandboxCommand,
    options: { workspace: string; signal?: AbortSignal },
  ): Promise<CommandResult>;
}

type Method<Values extends unknown[], T> = (
  disk: typeof fileSystem,
  sandbox: Sandbox,
  ...values: [...Values, signal: AbortSignal | undefined]
) => Promise<T>;

const copyPolicy = nativeFunction<
  (policy: SandboxPolicy) => [copy: SandboxPolicy, lists: PermissionKind[]]
>(core.sandbox.copyPolicy);
const grants = nativeFunction<(list: readonly string[]) => string[] | undefined>(
  core.sandbox.grants,
);
const readText = nativeTask<Method<[path: string], string>>(core.sandbox.readText);
const writeText = nativeTask<Method<[path: string, content: unknown], void>>(
  core.sandbox.writeText,
);
const run = nativeTask<Method<[command: SandboxCommand], CommandResult>>(core.sandbox.run);

type Grant = Pick<ReadonlySet<string>, "has">;

const EVERY_NAME: Grant = { has: () => true };
/** Every tool call asks, so what the core made of a list that cannot change is kept. */
const knownGrants = new WeakMap<readonly string[], Grant>();

function grantOf(list: readonly string[]): Grant {
  const names = grants(list);
  const grant = names ? new Set(names) : EVERY_NAME;
  if (Object.isFrozen(list)) knownGrants.set(list, grant);
  return grant;
}

/** A cooperative permission guard. It restrains code that asks it, and isolates nothing. */
export class Sandbox {
  /** Absolute, with symlinks unresolved. */
  readonly workspace: string;
  /** A frozen copy of the policy given. */
  readonly policy: SandboxPolicy;
  readonly executor?: SandboxExecutor | undefined;

  constructor(workspace: string, policy: SandboxPolicy = {}, executor?: SandboxExecutor) {
    const [copy, lists] = copyPolicy(policy);
    for (const kind of lists) Object.freeze(copy[kind]);
    this.workspace = builtin("node:path").resolve(workspace);
    this.policy = Object.freeze(copy);
    this.executor = executor;
  }

  allows(kind: PermissionKind, name: string): boolean {
    const list = this.policy[kind];
    return Array.isArray(list) && (knownGrants.get(list) ?? grantOf(list)).has(name);
  }

  /** @throws PermissionDeniedError unless `allows(kind, name)`. */
  assert(kind: PermissionKind, name: string): void {
    if (!this.allows(kind, name)) throw new PermissionDeniedError(`${kind}:${name}`);
  }

  /** Reads a UTF-8 file whose real path is in the workspace. Needs `read`. */
  readText(path: string, signal?: AbortSignal): Promise<string> {
    return readText(fileSystem, this, path, signal);
  }

  /** Creates or replaces a file in an existing directory of the workspace. Needs `write`. */
  writeText(path: string, content: string, signal?: AbortSignal): Promise<void> {
    return writeText(fileSystem, this, path, content, signal);
  }

  /** Hands a command to the executor. Needs `execute`. */
  run(command: SandboxCommand, signal?: AbortSignal): Promise<CommandResult> {
    return run(fileSystem, this, command, signal);
  }
}
