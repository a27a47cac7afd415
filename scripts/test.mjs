// Runs every `*.test.mjs` under __test__, or those whose path contains one of the arguments.
// Node 20 cannot take a glob, and would run the support files as tests if given the folder.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

const filters = process.argv.slice(2);
const files = readdirSync("__test__", { recursive: true })
  .filter((name) => name.endsWith(".test.mjs") && !name.includes("node_modules"))
  .filter((name) => filters.length === 0 || filters.some((filter) => name.includes(filter)))
  .map((name) => join("__test__", name));
if (files.length === 0) throw new Error(`No test file matches ${filters.join(" or ")}`);

const options = ["--test", "--test-reporter=spec", "--test-concurrency=2"];
process.exit(spawnSync(process.execPath, [...options, ...files], { stdio: "inherit" }).status ?? 1);
