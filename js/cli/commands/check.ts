/** `ditto check`. */

import { defineCommand } from "../command.js";
import { Exit } from "../failure.js";
import { readSource } from "../files.js";
import { ownHostOf } from "../host.js";
import { showProblems } from "../problems.js";
import { NAMED_HOST_OPTION, PROJECT_OPTIONS, withProject } from "../project.js";
import { memoryPath } from "../store.js";
import { commandLine, counted, stderr, stdout } from "../terminal.js";

export const check = defineCommand({
  summary: "Find the problems of a definition, ditto.yaml and the environment",
  operands: ["FILE"],
  options: { ...PROJECT_OPTIONS, host: NAMED_HOST_OPTION },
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
      // Checking someone else's files runs none of their code unasked.
      const host = options.host === undefined && ownHostOf(file);
      if (host)
        stderr.line(`To check its tools too: ${commandLine("check", file, "--host", host)}`);
    }
    return problems.length > 0 ? Exit.Failed : Exit.Done;
  },
});
