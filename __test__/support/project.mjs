import { execFile } from "node:child_process";
import { cpSync, lstatSync, mkdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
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

export function addQuickStart({ cwd, installed }) {
  cpSync(join(fixtures, "quickstart"), cwd, { recursive: true });
  cpSync(join(installed, "agent_example.json"), join(cwd, "agent.json"));
}

export function quickStart(project) {
  addQuickStart(project);
  return project.run(process.execPath, "app.mjs");
}

/** A new project of only the files that a tracer finds from the quick start, as a function has. */
export async function tracedCopy(t, project) {
  const { nodeFileTrace } = await import("@vercel/nft");
  const base = project.cwd;
  addQuickStart(project);
  const { fileList } = await nodeFileTrace([join(base, "app.mjs")], { base, processCwd: base });
  const copy = emptyProject(t);
  for (const file of new Set([...fileList, "agent.json"])) {
    const [from, to] = [join(base, file), join(copy.cwd, file)];
    mkdirSync(dirname(to), { recursive: true });
    if (lstatSync(from).isSymbolicLink()) symlinkSync(readlinkSync(from), to);
    else cpSync(from, to);
  }
  return copy;
}
