/** `ditto check`. */

import { defineCommand } from "../command.js";
import { Exit } from "../failure.js";
import { readSource } from "../files.js";
import { showProblems } from "../problems.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { memoryPath } from "../store.js";
import { counted, stdout } from "../terminal.js";

export const check = defineCommand({
  summary: "Find the problems of a definition, ditto.yaml and the environment",
  operands: ["FILE"],
  options: PROJECT_OPTIONS,
  async run([file], options) {
    const checks = {
      definition: () => readSource(file),
      hasOtherHost: true,
      warnsOfFailures: true,
      memoryFile: memoryPath({}),
    };
    const problems = await withProject(options, checks, (project) => project.problems);
    if (options.json) stdout.json({ problems });
    else {
      showProblems(stdout, problems);
      stdout.line(problems.length > 0 ? counted(problems.length, "problem") : "No problems");
    }
    return problems.length > 0 ? Exit.Failed : Exit.Done;
  },
});
