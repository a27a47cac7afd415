/** `ditto.yaml`, `.env` and the environment. */

import { loadRuntimeConfig, loadRuntimeConfigFile, type RuntimeConfig } from "../index.js";
import { core, ENV_ENTRY, nativeFunction, parseEnvFile } from "../internal/index.js";
import { isThere, readSource } from "./files.js";
import { foundIn, linesOf, type Problem, type Source } from "./problems.js";

export interface ConfigFiles {
  readonly config?: string;
  readonly env?: string;
}

const checkConfig = nativeFunction<
  (
    env: NodeJS.ProcessEnv,
    names: string[],
    settings: string,
  ) => [inSettings: Problem[], inEnvironment: Problem[]]
>(core.check.config);

/** A file that the user names must exist, and the usual one need not. */
function chosen(given: string | undefined, usual: string): string | undefined {
  return given ?? (isThere(usual) ? usual : undefined);
}

/** Adds the variables of `.env` to the process's, and gives the problems of both files. */
export function prepareConfig({ config, env }: ConfigFiles): Problem[] {
  const [envFile, settingsFile] = [chosen(env, ".env"), chosen(config, "ditto.yaml")];
  const variables = envFile === undefined ? undefined : readSource(envFile);
  const place = variables && addVariables(variables);
  const settings = settingsFile === undefined ? { file: "", text: "{}" } : readSource(settingsFile);
  const [inSettings, inEnvironment] = checkConfig(
    process.env,
    Object.keys(process.env),
    settings.text,
  );
  return [
    ...foundIn(settings, inSettings),
    ...(variables ? idleLines(variables) : []),
    ...inEnvironment.map((it) => place?.(it) ?? it),
  ];
}

/** To be called once `prepareConfig` has found no error. */
export function loadConfig({ config }: ConfigFiles): RuntimeConfig {
  const file = chosen(config, "ditto.yaml");
  return file === undefined ? loadRuntimeConfig() : loadRuntimeConfigFile(file);
}

/** The name on a line of `.env`. Node.js would also take `set NAME` or `$env:NAME` for one. */
const ASSIGNED = /^[ \t]*(?:export +)?([\p{L}\p{N}_.-]+)[ \t]*=/u;

/** A variable that is set already wins. Gives a way to find the line of one that was added. */
function addVariables(source: Source): (problem: Problem) => Problem | undefined {
  const lines = linesOf(source);
  const written = Object.entries(parseEnvFile(source.text));
  const added = new Map(written.filter(([name]) => process.env[name] === undefined));
  Object.assign(process.env, Object.fromEntries(added));
  const names = lines.map((line) => ASSIGNED.exec(line)?.[1]);
  return (problem) => {
    const { variable } = problem;
    if (variable === undefined || !added.has(variable) || !names.includes(variable))
      return undefined;
    // Any value here may be a secret.
    const place = { line: names.lastIndexOf(variable) + 1, column: 1, source: `${variable}=…` };
    return { ...problem, file: source.file, ...place, sourceOffset: 0 };
  };
}

const MAX_IDLE_LINES = 20;

/** Lines such as `NAME: value` and `set NAME=value`, which are not quoted, since they may hold a secret. */
function idleLines(source: Source): Problem[] {
  const blanked = (entry: string) =>
    ASSIGNED.test(entry) || /^\s*#/.test(entry) ? entry.replace(/[^\n]+/g, "") : entry;
  const rest = linesOf(source).join("\n").replace(ENV_ENTRY, blanked).split("\n");
  const numbers = rest.flatMap((text, index) => (text.trim() ? [index + 1] : []));
  return numbers.slice(0, MAX_IDLE_LINES).map((line) => ({
    severity: "warning",
    code: "IDLE_LINE",
    message: "this line sets nothing",
    hint: "write NAME=value, or begin a comment with #",
    file: source.file,
    line,
    column: 1,
  }));
}
