import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { projectRoot, temporaryDirectory } from "./process.mjs";

export const fixtures = join(projectRoot, "__test__/fixtures");

/** An empty ESM project. `run` gives a program's output, and rejects with it if the program fails. */
export function emptyProject(t, variables) {
  const cwd = temporaryDirectory(t);
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  const env = { ...process.env, ...variables };
  const run = (program, ...values) =>
    promisify(execFile)(program, values, { cwd, env }).then(
      ({ stdout }) => stdout.trim(),
      ({ message, stdout }) => Promise.reject(new Error(message + stdout)),
    );
  return { cwd, run, installed: join(cwd, "node_modules/@codesoul-co/ditto") };
}

export function quickStart({ cwd, run, installed }) {
  cpSync(join(fixtures, "quickstart"), cwd, { recursive: true });
  cpSync(join(installed, "agent_example.json"), join(cwd, "agent.json"));
  return run(process.execPath, "app.mjs");
}
