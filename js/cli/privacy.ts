/** Keeping what the command writes, and `.env`, from other users and out of Git. */

import { spawnSync } from "node:child_process";
import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export const OWN_FOLDER = ".ditto";
export const OWNER_ONLY = 0o600;
const OWNER_ONLY_FOLDER = 0o700;

/** Makes the folder of a store. One that the user made stays as it is. */
export function makeFolderOf(file: string): void {
  const folder = dirname(file);
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const ignoreFile = join(folder, ".gitignore");
  if (basename(folder) !== OWN_FOLDER || existsSync(ignoreFile)) return;
  // Once only, so that a mode which is chosen later stays.
  addPatterns(ignoreFile, ["*"]);
  try {
    chmodSync(folder, OWNER_ONLY_FOLDER);
  } catch {
    // It belongs to another user, as a mounted volume may. The stores are private all the same.
  }
}

/** Adds to an ignore file the patterns that it does not mention, and tells whether there were any. */
export function addPatterns(file: string, patterns: readonly string[]): boolean {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const mentioned = text.split("\n").map((line) => line.trim().replace(/^!/, ""));
  const missing = patterns.filter((pattern) => !mentioned.includes(pattern));
  if (missing.length === 0) return false;
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  appendFileSync(file, (/(^|\n)$/.test(text) ? "" : end) + missing.join(end) + end);
  return true;
}

/** If Git would take `file`, lists it in this clone's own ignore file, which is never committed. */
export function excludeFromGit(file: string): void {
  // Windows looks for a program in the working folder first, so that is not the project's.
  const options = { cwd: dirname(process.execPath), encoding: "utf8" } as const;
  const git = (...words: string[]) => spawnSync("git", ["-C", process.cwd(), ...words], options);
  // Without Git or a repository the status is another, and there is nothing to do.
  if (git("check-ignore", "--quiet", "--", file).status !== 1) return;
  const exclusions = git("rev-parse", "--git-path", "info/exclude").stdout.trim();
  mkdirSync(dirname(exclusions), { recursive: true });
  addPatterns(exclusions, [basename(file)]);
}
