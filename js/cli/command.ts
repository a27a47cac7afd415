/** What a command declares, and how its arguments and its help follow from that. */

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Exit, UsageError } from "./failure.js";
import { columns, stdout } from "./terminal.js";

export interface Option {
  /** What the help calls its value. An option without one is a flag. */
  readonly value?: string;
  readonly multiple?: true;
  readonly short?: string;
  readonly help: string;
}

type Options = Readonly<Record<string, Option>>;

/** The values that the options were given. */
export type Given<Declared extends Options> = {
  readonly [Name in keyof Declared]?: Declared[Name] extends { value: string }
    ? Declared[Name] extends { multiple: true }
      ? string[]
      : string
    : boolean;
} & { readonly json?: boolean };

type Operands<Names extends readonly string[]> = {
  readonly [At in keyof Names]: Names[At] extends `[${string}]` ? string | undefined : string;
};

export interface Command<
  Names extends readonly string[] = readonly string[],
  Declared extends Options = Options,
> {
  readonly summary: string;
  /** As the help shows them: `FILE` is required, `[FILE]` is not, and `FILE...` may be several. */
  readonly operands: Names;
  /** Besides `--json` and `--help`, which every command has. */
  readonly options: Declared;
  /** To fail with a message, throw. */
  run(operands: Operands<Names>, options: Given<Declared>): Exit | Promise<Exit>;
}

/** Gives `run` the types of what is declared beside it. */
export function defineCommand<
  const Names extends readonly string[],
  const Declared extends Options,
>(command: Command<Names, Declared>): Command {
  return command as unknown as Command;
}

const COMMON: Options = {
  json: { help: "Print the outcome as JSON, and no progress" },
  help: { short: "h", help: "Show this help" },
};

/** Runs the command that `args` name. */
export async function dispatch(
  commands: Readonly<Record<string, Command>>,
  args: readonly string[],
): Promise<Exit> {
  const [name, ...rest] = args;
  if (name === "help" && rest[0]) return dispatch(commands, [rest[0], "--help"]);
  if (name === undefined || ["help", "--help", "-h"].includes(name)) return show(help(commands));
  if (name === "--version" || name === "-v") return show(version());

  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (!command) throw new UsageError(`unknown command "${name}"`, "see: ditto --help");
  const { positionals, values } = parse(name, command, rest);
  if (values.help) return show(helpOf(name, command));
  const missing = command.operands.slice(positionals.length).find((it) => !it.startsWith("["));
  const takesMore = command.operands.at(-1)?.endsWith("...");
  const extra = takesMore ? undefined : positionals[command.operands.length];
  const usage = `usage: ${usageOf(name, command)}`;
  if (missing) throw new UsageError(`${missing.replace("...", "")} is missing`, usage);
  if (extra !== undefined) throw new UsageError(`unexpected argument "${extra}"`, usage);
  return command.run(positionals, values as Given<Options>);
}

function parse(name: string, command: Command, args: string[]) {
  const options = Object.entries({ ...command.options, ...COMMON }).map(
    ([key, { value, help: _, ...rest }]) =>
      [key, { type: value ? "string" : "boolean", ...rest }] as const,
  );
  try {
    return parseArgs({ args, options: Object.fromEntries(options), allowPositionals: true });
  } catch (error) {
    // The rest of Node's message is about operands that begin with a dash.
    const message = (error as Error).message.replace(/\. To specify a positional.*/s, "");
    throw new UsageError(message, `see: ditto ${name} --help`);
  }
}

export function wholeNumber(option: string, text: string): number {
  if (!/^\d{1,15}$/.test(text))
    throw new UsageError(`--${option} takes a whole number, not "${text}"`);
  return Number(text);
}

function show(text: string): Exit {
  stdout.line(text);
  return Exit.Done;
}

export function version(): string {
  return JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;
}

function usageOf(name: string, command: Command): string {
  return ["ditto", name, ...command.operands, "[options]"].join(" ");
}

function help(commands: Readonly<Record<string, Command>>): string {
  const rows = Object.entries(commands).map(([name, { operands, summary }]) => [
    `  ${[name, ...operands].join(" ")}`,
    summary,
  ]);
  return [
    "Check, run, resume and debug an agent.json.",
    "Usage: ditto COMMAND [options]",
    `Commands:\n${columns(rows)}`,
    "For a command's options: ditto COMMAND --help",
    "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 waiting for a decision, 130 and 143 interrupted",
  ].join("\n\n");
}

function helpOf(name: string, command: Command): string {
  const rows = Object.entries({ ...command.options, ...COMMON }).map(([key, option]) => [
    `  ${option.short ? `-${option.short},` : "   "} --${key} ${option.value ?? ""}`.trimEnd(),
    option.help,
  ]);
  return `${command.summary}.\n\nUsage: ${usageOf(name, command)}\n\nOptions:\n${columns(rows)}`;
}
