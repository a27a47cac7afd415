/** `ditto replay`. */

import { defineCommand } from "../command.js";
import { readDefinition } from "../definition.js";
import { Exit } from "../failure.js";
import { STORE_OPTION, withStore } from "../store.js";
import { counted, printable, stdout } from "../terminal.js";

export const replay = defineCommand({
  summary: "Run a definition against a recording, and show where it first differs",
  operands: ["ID", "[FILE]"],
  options: STORE_OPTION,
  async run([id, file], options) {
    const changed = file === undefined ? {} : { definition: readDefinition(file).definition };
    const outcome = await withStore(options, (store) => store.replay(id, changed));
    const calls = counted(outcome.callCount, "call");
    if (options.json) stdout.json(outcome);
    else if (outcome.difference) stdout.line(painted(outcome.difference.message));
    else stdout.line(`${file ?? "The recorded definition"} matches the run, over ${calls}`);
    return outcome.matches ? Exit.Done : Exit.Failed;
  },
});

function painted(diff: string): string {
  return printable(diff)
    .replace(/^ *- .*/gm, (line) => stdout.paint("red", line))
    .replace(/^ *\+ .*/gm, (line) => stdout.paint("green", line));
}
