/** `ditto init`. The build puts `js/cli/template` beside the command. */

import { constants, copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineCommand } from "../command.js";
import { Exit } from "../failure.js";
import { addPatterns } from "../privacy.js";
import { columns, stderr, stdout } from "../terminal.js";

const NEXT = [
  ["  ditto run agent.json --input-file input.json", "# needs no model"],
  ["  cp .env.example .env", "# then put your model and key in it"],
  ["  ditto chat chat.json", "# talks with the model, which has tools"],
];

export const init = defineCommand({
  summary: "Write a working project, and keep any file that is there",
  operands: ["[FOLDER]"],
  options: {},
  run([folder = "."], { json }) {
    const template = new URL("template/", import.meta.url);
    const outcome = { created: [] as string[], kept: [] as string[], updated: [] as string[] };
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(template).sort()) {
      // npm would leave a .gitignore out of the package, so `_` stands for the dot.
      const file = join(folder, name.replace(/^_/, "."));
      const source = new URL(name, template);
      let fate: keyof typeof outcome = copyIfAbsent(source, file) ? "created" : "kept";
      if (name === "_gitignore") {
        const patterns = readFileSync(source, "utf8").trim().split(/\s+/);
        if (addPatterns(file, patterns)) fate = "updated";
      }
      outcome[fate].push(file);
      if (!json) stdout.line(`${fate.padEnd(7)} ${file}`);
    }
    if (json) stdout.json(outcome);
    else {
      stderr.line(`\nNext${folder === "." ? "" : `, in ${folder}`}:\n${columns(NEXT)}`);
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
