/** The module that `--host` names. */

import { Console } from "node:console";
import { existsSync } from "node:fs";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import type {
  AgentRunOptions,
  CreateAgentOptions,
  RegistrableTool,
  RuntimeConfig,
} from "../index.js";
import type { AgentServerOptions } from "../server/index.js";
import { CommandError, messageOf } from "./failure.js";
import { printable, stderr } from "./terminal.js";

/** Besides these, it may have any option of `createAgent`. */
export interface Host extends Partial<CreateAgentOptions>, Pick<AgentRunOptions, "beforeNode"> {
  readonly tools?: readonly RegistrableTool[];
  /** For `ditto serve`. */
  readonly server?: Omit<AgentServerOptions, "agents" | "store">;
  /** Awaited when the command ends. */
  close?(): unknown;
}

const NO_HOST = "none";

const SHAPE =
  "export `tools` (an array) and `workers` (by key), or by default such an object or a function that gives it";

/** The module beside a definition that is its host unless another is named: `chat.host.mjs` for `chat.json`. */
export function ownHostOf(definition: string): string | undefined {
  const file = `${definition.replace(/\.json$/i, "")}.host.mjs`;
  return existsSync(file) ? file : undefined;
}

export function withOwnHost<Files extends { readonly host?: string }>(
  files: Files,
  definition: string,
): Files {
  const host = files.host === undefined && ownHostOf(definition);
  if (!host) return files;
  announceHost(host, `it lies beside ${definition}`);
  return { ...files, host };
}

/** Code that the command line does not name never runs untold, not even with `--quiet` or `--json`. */
export function announceHost(file: string, reason: string): void {
  const text = `Loading ${file}, since ${reason}. To leave it out: --host ${NO_HOST}`;
  if (file !== NO_HOST) stderr.line(stderr.paint("dim", printable(text)));
}

export async function loadHost(file: string, config: RuntimeConfig): Promise<Host> {
  if (file === NO_HOST) return {};
  if (!existsSync(file)) throw new CommandError(`the host module ${file} does not exist`);
  keepStdoutForResults();
  let host: Host;
  try {
    const module = await import(pathToFileURL(file).href);
    const exported = module.default ?? module;
    host = typeof exported === "function" ? await exported({ config }) : exported;
  } catch (error) {
    const missing = /^Cannot find package '([^']+)'/.exec(messageOf(error))?.[1];
    const hint = missing ? `npm install ${missing}` : originOf(error);
    throw new CommandError(`the host module ${file} failed: ${messageOf(error)}`, hint);
  }
  const problem = flawOf(host);
  if (problem) throw new CommandError(`the host module ${file} ${problem}`, SHAPE);
  return host;
}

function flawOf(host: Host): string | undefined {
  if (typeof host !== "object" || host === null || Object.keys(host).length === 0) {
    return "exports nothing";
  }
  if (!Array.isArray(host.tools ?? [])) return "has `tools` that are not an array";
  if (Array.isArray(host.workers)) return "has `workers` without keys";
  const stranger = Object.entries(host.workers ?? {}).find(
    ([, worker]) => !Array.isArray(worker && definitionOf(worker)?.capabilities),
  );
  return stranger && `has no Worker as workers.${stranger[0]}`;
}

export function definitionOf(worker: CreateAgentOptions["workers"][string]) {
  return typeof worker === "object" && "definition" in worker ? worker.definition : worker;
}

/** The innermost frame of an error's stack that is in the user's code. */
export function originOf(error: unknown): string | undefined {
  const ours = new URL(".", import.meta.url).href;
  const frames = error instanceof Error ? (error.stack?.match(/(?<=^ +)at .*:\d+.*/gm) ?? []) : [];
  const frame = frames.find((it) => !it.includes(ours) && !it.includes("node:"));
  return frame && `thrown ${frame}`;
}

/** What a host logs is not the result, and would spoil the JSON of `--json`. */
function keepStdoutForResults(): void {
  const log = new Writable({
    write(chunk, _encoding, done) {
      stderr.write(String(chunk));
      done();
    },
  });
  Object.assign(console, new Console(log));
}
