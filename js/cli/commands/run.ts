/** `ditto run`. */

import type { AgentDefinition } from "../../index.js";
import { defineCommand } from "../command.js";
import { UsageError } from "../failure.js";
import { parseArgument, parseJson, readSource, readStdin } from "../files.js";
import { withOwnHost } from "../host.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { ADVANCE_OPTIONS, advance, requireSound } from "../run/advance.js";
import { metadataOf } from "../run/remembered.js";
import { ID_OPTION, memoryPath, newId, USER_OPTION, userOf, withNewStore } from "../store.js";

export const run = defineCommand({
  summary: "Run a definition, and record the run",
  operands: ["FILE"],
  options: {
    input: { value: "JSON", short: "i", help: "The input (default: stdin if it is piped, or {})" },
    "input-file": { value: "FILE", help: "A file with the input, or - for stdin" },
    ...PROJECT_OPTIONS,
    ...ID_OPTION,
    ...USER_OPTION,
    ...ADVANCE_OPTIONS,
  },
  async run([file], options) {
    const [source, files] = [readSource(file), withOwnHost(options, file)];
    const named = { id: newId(options), ...userOf(options), metadata: metadataOf(files) };
    const input = await readInput(options.input, options["input-file"]);
    const checks = { definition: () => source, memoryFile: memoryPath(options) };
    return withProject(files, checks, (project) => {
      requireSound(project);
      const definition = parseJson(source) as AgentDefinition;
      return withNewStore(options, (store) =>
        advance(
          {
            store,
            project,
            definition,
            source,
            begin: (agent) => store.create(agent, input, named),
          },
          options,
        ),
      );
    });
  },
});

async function readInput(text: string | undefined, file: string | undefined): Promise<unknown> {
  if (text !== undefined && file !== undefined) {
    throw new UsageError("give --input or --input-file, not both");
  }
  if (text?.endsWith(".json"))
    throw new UsageError("--input takes JSON", "for a file, use --input-file");
  if (text !== undefined) return parseArgument("--input", text);
  if (file !== undefined) return parseJson(file === "-" ? await readStdin() : readSource(file));
  const piped = process.stdin.isTTY ? undefined : await readStdin();
  return piped?.text.trim() ? parseJson(piped) : {};
}
