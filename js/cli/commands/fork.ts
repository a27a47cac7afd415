/** `ditto fork`. */

import { defineCommand, wholeNumber } from "../command.js";
import { Exit } from "../failure.js";
import { parseAssignments } from "../files.js";
import { boundariesOf } from "../journal.js";
import { showProblems } from "../problems.js";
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
    const copy = await withStore(options, async (store) => {
      const copy = await store.fork(id, changes);
      let state = {};
      for await (const boundary of boundariesOf(store, copy.id)) state = boundary.state;
      warnOfNewKeys(Object.keys(changes.update ?? {}), Object.keys(state));
      return copy;
    });
    if (options.json) stdout.json(copy);
    else {
      stdout.line(copy.id);
      for (const step of nextSteps(copy, storeWords(options))) stderr.line(step);
    }
    return Exit.Done;
  },
});

/** A state may gain keys, but more often one was mistyped, and the copy would run unchanged. */
function warnOfNewKeys(given: readonly string[], known: readonly string[]): void {
  const hint = known.length > 0 ? `it has: ${known.join(", ")}` : "it is empty";
  for (const key of given.filter((key) => !known.includes(key))) {
    const message = `the state had no key ${key}`;
    showProblems(stderr, [{ severity: "warning", code: "NEW_STATE_KEY", message, hint }]);
  }
}
