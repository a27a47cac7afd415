/** `ditto fork`. */

import { defineCommand, wholeNumber } from "../command.js";
import { Exit } from "../failure.js";
import { parseAssignments } from "../files.js";
import { nextSteps } from "../run/outcome.js";
import { ID_OPTION, newId, STORE_OPTION, storeWords, withStore } from "../store.js";
import { stderr, stdout } from "../terminal.js";

export const fork = defineCommand({
  summary: "Copy a run as it was at a boundary, to resume with another state",
  operands: ["ID"],
  options: {
    at: { value: "N", help: "The boundary after this many Graphs (default: the last)" },
    set: { value: "KEY=JSON", multiple: true, help: "A new value for a key of the state" },
    ...ID_OPTION,
    ...STORE_OPTION,
  },
  async run([id], options) {
    const { at, set } = options;
    const changes = {
      id: newId(options),
      ...(at !== undefined && { iteration: wholeNumber("at", at) }),
      ...(set && { update: Object.fromEntries(parseAssignments("set", set)) }),
    };
    const copy = await withStore(options, (store) => store.fork(id, changes));
    if (options.json) stdout.json(copy);
    else {
      stdout.line(copy.id);
      for (const step of nextSteps(copy, storeWords(options))) stderr.line(step);
    }
    return Exit.Done;
  },
});
