/** `ditto prune`. */

import { defineCommand, wholeNumber } from "../command.js";
import { Exit, UsageError } from "../failure.js";
import { STATUS_OPTION, STORE_OPTION, statusOf, withStore } from "../store.js";
import { counted, stdout } from "../terminal.js";

const DAY_MS = 86_400_000;

export const prune = defineCommand({
  summary: "Delete completed runs, or the one ID, or those of a --status",
  operands: ["[ID]"],
  options: {
    "older-than": { value: "DAYS", help: "Only runs last changed before that" },
    keep: { value: "N", help: "Spare this many of the newest" },
    ...STATUS_OPTION,
    ...STORE_OPTION,
  },
  async run([id], options) {
    const { keep, "older-than": days } = options;
    const conditions = {
      ...(id !== undefined && { ids: [id] }),
      ...(keep !== undefined && { keep: wholeNumber("keep", keep) }),
      ...(days !== undefined && { before: Date.now() - wholeNumber("older-than", days) * DAY_MS }),
      ...statusOf(options),
    };
    if (Object.keys(conditions).length === 0) {
      throw new UsageError(
        "say which runs to delete",
        "for all that have completed: ditto prune --keep 0",
      );
    }
    const deleted = await withStore(options, async (store) => {
      // A mistyped id is an error, and not a condition that no run meets.
      if (id !== undefined) await store.get(id);
      return store.prune(conditions);
    });
    if (options.json) stdout.json({ deleted });
    else stdout.line(`Deleted ${counted(deleted.length, "run")}`);
    return Exit.Done;
  },
});
