/** An MCP file: `src/check/mcp_file.rs` reads it, and this fills in what the process knows. */

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { core, nativeFunction } from "../bridge/index.js";
import { parseEnvFile } from "../env-file.js";
import type { McpServerOptions } from "../worker/interaction/mcp.js";

interface Problem {
  readonly message: string;
  readonly line?: number;
  readonly column?: number;
}

export interface Launch {
  readonly command?: string;
  readonly args?: string[];
  readonly env?: Record<string, string>;
  readonly envFile?: string;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Record<string, string>;
}

export interface McpEntry {
  readonly name: string;
  readonly launch: Launch;
  readonly isSse: boolean;
  readonly options: McpServerOptions;
  readonly timeoutMs?: number;
  readonly problems: readonly Problem[];
}

export interface McpFile {
  /** Those that leave no server usable. */
  readonly problems: readonly Problem[];
  readonly servers: readonly McpEntry[];
  /** What VS Code would ask its user for, as it is written. */
  readonly inputs?: unknown;
}

export const parseMcpFile = nativeFunction<(text: string) => McpFile>(core.check.mcpFile);

export function readText(file: string): string {
  const bytes = readFileSync(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file} is not UTF-8 text: save it with the encoding UTF-8`);
  }
}

export function throwFirst([problem]: readonly Problem[], file: string | undefined): void {
  if (!problem) return;
  const place = file === undefined ? "" : `${file}:${problem.line}:${problem.column}: `;
  throw new Error(place + problem.message);
}

/** A shorter value would be found in a message by chance. */
const MIN_SECRET_LENGTH = 8;

/** The values of `${...}`, by which a file need hold no secret. */
export class Variables {
  readonly #env: Readonly<Record<string, string | undefined>>;
  readonly #inputs: readonly ({ id?: unknown; default?: unknown } | null)[];
  readonly #predefined: Map<string, string>;
  /** Each value that was taken from the environment, and how the file spells it. */
  readonly #used = new Map<string, string>();

  constructor(file: string | undefined, inputs: unknown, env = process.env) {
    const workspace = workspaceOf(file);
    this.#env = env;
    this.#inputs = Array.isArray(inputs) ? inputs : [];
    this.#predefined = new Map([
      ["workspaceFolder", workspace],
      ["workspaceFolderBasename", basename(workspace)],
      ["userHome", homedir()],
      ["pathSeparator", sep],
      ["/", sep],
    ]);
  }

  /** @throws if a variable is not set, or the `envFile` cannot be read. */
  fill(launch: Launch): Launch {
    const variable = /\$\{(?:(env:)?(\w+|\/)(?::-([^}]*))?|input:([^}]+))\}/g;
    const lookUp = (written: string, scope?: string, name = "", fallback?: string, id?: string) => {
      if (id !== undefined) return this.#input(written, id);
      return (!scope && this.#predefined.get(name)) || this.#variable(written, name, fallback);
    };
    const filled: Launch = JSON.parse(JSON.stringify(launch), (_, value) =>
      typeof value === "string" ? value.replace(variable, lookUp) : value,
    );
    if (filled.envFile === undefined) return filled;
    return { ...filled, env: { ...parseEnvFile(readText(filled.envFile)), ...filled.env } };
  }

  /** `message`, with the variables in place of their values. */
  hide(message: string): string {
    let hidden = message;
    for (const [value, written] of this.#used) hidden = hidden.split(value).join(written);
    return hidden;
  }

  /** Nobody is there to be asked, so `api-key` is read from `API_KEY`. */
  #input(written: string, id: string): string {
    const fallback = this.#inputs.find((input) => input?.id === id)?.default;
    const name = id.replace(/\W/g, "_").toUpperCase();
    return this.#variable(written, name, typeof fallback === "string" ? fallback : undefined);
  }

  #variable(written: string, name: string, fallback: string | undefined): string {
    const set = Object.hasOwn(this.#env, name) ? this.#env[name] : undefined;
    const value = set || (fallback ?? set);
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    if (set && set.length >= MIN_SECRET_LENGTH) this.#used.set(set, written);
    return value;
  }
}

/** An editor keeps a project's file in a folder of its own, and a user's under the home folder. */
function workspaceOf(file: string | undefined): string {
  const folder = dirname(resolve(file ?? "mcp.json"));
  const isOfProject = /^\.(vscode|cursor)$/.test(basename(folder)) && dirname(folder) !== homedir();
  return isOfProject ? dirname(folder) : process.cwd();
}
