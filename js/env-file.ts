/** Files of `NAME=value` lines. */

import { parseEnv } from "node:util";

/** An assignment, with its value if that is quoted, which may go on over lines; or any other line. */
export const ENV_ENTRY = /(?:[^\n#=]*=[ \t]*(?:"[^"]*"|'[^']*'|`[^`]*`))?[^\n]*/g;

const IS_ASSIGNMENT = /^[^#=]+=/;

/** Node's parser silently loses the variable after a line without `=` (20), or after `NAME= ` (24). */
export function parseEnvFile(text: string): Record<string, string> {
  const kept = (entry: string) => (IS_ASSIGNMENT.test(entry) ? entry.trim() : "");
  return parseEnv(text.replace(/\r\n?/g, "\n").replace(ENV_ENTRY, kept)) as Record<string, string>;
}
