/** `ditto resume`. */

import type { AgentDefinition } from "../../index.js";
import { defineCommand } from "../command.js";
import { CommandError } from "../failure.js";
import { parseJson, readSource } from "../files.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { ADVANCE_OPTIONS, advance, requireSound } from "../run/advance.js";
import { DECISION_OPTIONS, decisionsOf } from "../run/decisions.js";
import { returnToStart } from "../run/remembered.js";
import { memoryPath, withStore } from "../store.js";

export const resume = defineCommand({
  summary: "Carry a run on, with the files that it was started with, or under a corrected FILE",
  operands: ["ID", "[FILE]"],
  options: {
    ...DECISION_OPTIONS,
    ...PROJECT_OPTIONS,
    host: { value: "MODULE", help: "Your tools and Workers, or none (default: the run's own)" },
    ...ADVANCE_OPTIONS,
  },
  run: ([id, file], options) =>
    withStore(options, async (store) => {
      const run = await store.get(id);
      // Its calls in progress would look like ones to ask about.
      if (run.status === "running") throw new CommandError(`another process is running ${id}`);
      const decisions = decisionsOf(run, options);
      const source = file === undefined ? undefined : readSource(file);
      const checks = {
        memoryFile: memoryPath(options),
        ...(source && { definition: () => source }),
      };
      return withProject(returnToStart(run, options), checks, (project) => {
        requireSound(project);
        const definition = source ? (parseJson(source) as AgentDefinition) : run.definition;
        const changed = source && { source, allowChangedDefinition: true };
        const begin = async () => run;
        return advance({ store, project, definition, decisions, begin, ...changed }, options);
      });
    }),
});
