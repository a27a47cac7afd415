/** `ditto check`. */

import { defineCommand } from "./command.js";
import { Exit } from "./failure.js";
import { readDefinition } from "./files.js";
import { stdout } from "./terminal.js";

export const check = defineCommand({
  summary: "Find the problems of a definition",
  operands: ["FILE"],
  options: {},
  run([file], { json }) {
    readDefinition(file);
    if (json) stdout.json({ problems: [] });
    else stdout.line("No problems");
    return Exit.Done;
  },
});
