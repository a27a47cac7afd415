/** `ditto graph`. */

import { defineCommand } from "../command.js";
import { readDefinition } from "../definition.js";
import { Exit } from "../failure.js";
import { mermaid } from "../report/mermaid.js";
import { outlineOf } from "../report/outline.js";
import { stdout } from "../terminal.js";

export const graph = defineCommand({
  summary: "Print a definition as a Mermaid flowchart",
  operands: ["FILE"],
  options: {},
  run([file], { json }) {
    const flowchart = mermaid(outlineOf(readDefinition(file).definition));
    if (json) stdout.json({ mermaid: flowchart });
    else stdout.line(flowchart);
    return Exit.Done;
  },
});
