/** `ditto resume`. */

import { defineCommand } from "../command.js";
import { CommandError } from "../failure.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { ADVANCE_OPTIONS, advance, requireSound } from "../run/advance.js";
import { DECISION_OPTIONS, decisionsOf } from "../run/decisions.js";
import { returnToStart } from "../run/remembered.js";
import { memoryPath, withStore } from "../store.js";

export const resume = defineCommand({
  summary: "Carry a run on, with the files that it was started with",
  operands: ["ID"],
  options: { ...DECISION_OPTIONS, ...PROJECT_OPTIONS, ...ADVANCE_OPTIONS },
  run: ([id], options) =>
    withStore(options, async (store) => {
      const run = await store.get(id);
      // Its calls in progress would look like ones to ask about.
      if (run.status === "running") throw new CommandError(`another process is running ${id}`);
      const decisions = decisionsOf(run, options);
      const memoryFile = memoryPath(options);
      return withProject(returnToStart(run, options), { memoryFile }, (project) => {
        requireSound(project);
        const { definition } = run;
        return advance({ store, project, definition, decisions, begin: async () => run }, options);
      });
    }),
});
