/** The servers that an `mcpServers` file lists. */

import { located, parseJson, readSource } from "./files.js";
import { ProblemsError } from "./problems.js";

export interface McpServer {
  readonly type?: string;
  readonly command?: string;
  readonly args?: string[];
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Record<string, string>;
  readonly disabled?: boolean;
}

const EXAMPLE = '{ "mcpServers": { "files": { "command": "node", "args": ["server.mjs"] } } }';

const isText = (value: unknown) => typeof value === "string";
const isScalar = (value: unknown) => typeof value !== "object";
const isList = (value: unknown) => Array.isArray(value) && value.every(isScalar);
const isTable = (value: unknown) =>
  !isScalar(value) && !Array.isArray(value) && Object.values(value as object).every(isScalar);

/** Other programs keep fields of their own in this file, so those are let be. */
const FIELDS: readonly [
  key: keyof McpServer,
  expected: string,
  fits: (value: unknown) => boolean,
][] = [
  ["type", "a string", isText],
  ["args", "a list of strings", isList],
  ["env", "an object of strings", isTable],
  ["cwd", "a string", isText],
  ["headers", "an object of strings", isTable],
  ["disabled", "true or false, without quotes", (value) => value === false],
];

export function readMcpServers(file: string): [name: string, server: McpServer][] {
  const source = readSource(file);
  const problem = (path: string, message: string) => ({
    ...located(source, { code: "INVALID_MCP_SERVER", path, message }),
    hint: `for example: ${EXAMPLE}`,
  });
  const parsed = parseJson(source) as { mcpServers?: Record<string, McpServer> } | null;
  const servers = parsed?.mcpServers;
  if (typeof servers !== "object" || servers === null || Array.isArray(servers)) {
    throw new ProblemsError([problem("/mcpServers", 'expected an object "mcpServers"')]);
  }
  const enabled = Object.entries(servers).filter(([, server]) => server?.disabled !== true);
  const problems = enabled.flatMap(([name, server]) => {
    const path = `/mcpServers/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    if (typeof (server?.command ?? server?.url) !== "string") {
      return [problem(path, 'expected a "command" with a list of "args", or a "url"')];
    }
    return FIELDS.filter(([key, , fits]) => server[key] != null && !fits(server[key])).map(
      ([key, expected]) => problem(`${path}/${key}`, `"${key}" must be ${expected}`),
    );
  });
  if (problems.length > 0) throw new ProblemsError(problems);
  return enabled;
}

/** Fills in `${NAME}` and `${NAME:-default}`, so that the file need hold no secret. */
export function expanded(server: McpServer): McpServer {
  const variable = (_: string, name: string, fallback: string | undefined) => {
    const value = process.env[name] || (fallback ?? process.env[name]);
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  };
  return JSON.parse(JSON.stringify(server), (_, value) =>
    typeof value === "string" ? value.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, variable) : value,
  );
}
