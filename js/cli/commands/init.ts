/** `ditto init`. The build puts `js/cli/template` beside the command. */

import { constants, copyFileSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { defineCommand } from "../command.js";
import { Exit } from "../failure.js";
import { commandLine, stderr, stdout } from "../terminal.js";

export const init = defineCommand({
  summary: "Write a working project, and keep any file that is there",
  operands: ["[FOLDER]"],
  options: {},
  run([folder = "."], { json }) {
    const template = new URL("template/", import.meta.url);
    const outcome = { created: [] as string[], kept: [] as string[] };
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(template).sort()) {
      // npm would leave a .gitignore out of the package, so `_` stands for the dot.
      const file = join(folder, name.replace(/^_/, "."));
      const fate = copyIfAbsent(new URL(name, template), file) ? "created" : "kept";
      outcome[fate].push(file);
      if (!json) stdout.line(`${fate.padEnd(7)} ${file}`);
    }
    if (json) stdout.json(outcome);
    else {
      const next = commandLine("run", "agent.json", "--input-file", "input.json");
      stderr.line(`Next${folder === "." ? "" : `, in ${folder}`}: ${next}`);
    }
    return Exit.Done;
  },
});

function copyIfAbsent(from: URL, to: string): boolean {
  try {
    copyFileSync(from, to, constants.COPYFILE_EXCL);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
