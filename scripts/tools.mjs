// Starts the programs of a build, and reads its manifests.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const manifestOf = (root) => JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

/** A tool that fails has said why, so this adds no stack trace. */
export function run(command, values, options) {
  const settings = { stdio: ["ignore", 2, 2], encoding: "utf8", maxBuffer: 1 << 28, ...options };
  const { status, stdout, error } = spawnSync(command, values, settings);
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
  return stdout;
}

export const outputOf = (command, values) => run(command, values, { stdio: ["ignore", "pipe", 2] });

/** Has the program `cargo` compile the library that Node.js loads, and gives its path. */
export function buildLibrary(cargo, profile, ...options) {
  const values = ["rustc", "--lib", "--crate-type=cdylib", "--profile", profile, ...options];
  return outputOf(cargo, [...values, "--message-format=json-render-diagnostics"])
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.crate_types.includes("cdylib")).filenames[0];
}
