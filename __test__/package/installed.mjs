// Projects outside the checkout that have the built package, and tools from the registry.

import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "../support/process.mjs";
import { addQuickStart, emptyProject } from "../support/project.mjs";

export const MAIN = "@codesoul-co/ditto";
export const system = `${process.platform}-${process.arch}`;

const libc = process.report.getReport().header.glibcVersionRuntime ? "glibc" : "musl";

/** The folder of `npm/` that is for this machine. */
export const here = process.platform === "linux" ? `${system}-${libc}` : system;

/** It has the quick start. With `isRelease`, the binary is in a platform package. */
export async function projectWithTools(t, tools, { isRelease = false } = {}) {
  const project = emptyProject(t, { NEXT_TELEMETRY_DISABLED: "1" });
  const { cwd, run } = project;
  if (isRelease) {
    const name = `ditto.${system}.node`;
    cpSync(join(projectRoot, "dist", name), join(cwd, "binaries", here, name));
    await run(process.execPath, join(projectRoot, "scripts/pack.mjs"), "binaries", ".");
  } else {
    await run("npm", "pack", "--ignore-scripts", projectRoot);
  }
  const wanted = new RegExp(`^codesoul-co-ditto-(${here}-)?\\d.*\\.tgz$`);
  const tarballs = readdirSync(cwd).flatMap((name) => (wanted.test(name) ? `./${name}` : []));
  await run("npm", "add", "--prefer-offline", "--ignore-scripts", ...tarballs, ...tools);
  addQuickStart(project);
  return {
    ...project,
    tool: (name, ...values) => run(join(cwd, "node_modules/.bin", name), ...values),
  };
}
