/** `ditto ingest`. */

import { statSync } from "node:fs";
import type { IngestReport } from "../../backends/index.js";
import { Sandbox } from "../../index.js";
import { COLLECTION_NAME, EMBEDDING_HINT, toolName } from "../collections.js";
import { defineCommand } from "../command.js";
import { CommandError, Exit, UsageError } from "../failure.js";
import { PROJECT_OPTIONS, withProject } from "../project.js";
import { requireSound } from "../run/advance.js";
import { memoryPath, STORE_OPTION } from "../store.js";
import { counted, printable, stderr, stdout } from "../terminal.js";

const MAX_SKIPPED_SHOWN = 10;

export const ingest = defineCommand({
  summary: "Make a folder's text and Markdown searchable by Agents",
  operands: ["FOLDER"],
  options: {
    collection: { value: "NAME", help: "Its tool is search_NAME (default: documents)" },
    replace: { help: "Let FOLDER take the place of the folder that the collection holds" },
    config: PROJECT_OPTIONS.config,
    env: PROJECT_OPTIONS.env,
    ...STORE_OPTION,
  },
  run([folder], options) {
    const { collection: name = "documents", replace } = options;
    if (!COLLECTION_NAME.test(name)) {
      throw new UsageError("--collection takes up to 50 lower-case letters, digits, _ and -");
    }
    // A mistyped path is not to leave an empty collection, and its tool, behind.
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new CommandError(`there is no folder at ${folder}`);
    }
    return withProject(options, { memoryFile: memoryPath(options) }, async (project) => {
      requireSound(project);
      const { config, workers } = project;
      const collection = workers.collections.open(name);
      const report = await collection.ingest(folder, { replace }).catch(withHint);
      if (options.json) stdout.json(report);
      else {
        show(report);
        if (!workers.collections.embeds) {
          stderr.line(
            `Passages are found by their words. For their meaning too, ${EMBEDDING_HINT}.`,
          );
        }
        const isAllowed = new Sandbox(config.workspace, config.sandbox).allows(
          "tools",
          toolName(name),
        );
        const permission = isAllowed ? "" : ", once DITTO_SHARED_SANDBOX_ALLOW_TOOLS lists it";
        stderr.line(`Agents can use the tool ${toolName(name)}${permission}.`);
      }
      return report.failed.length > 0 ? Exit.Failed : Exit.Done;
    });
  },
});

function withHint(error: Error & { code?: string }): never {
  if (error.code === "OTHER_FOLDER") {
    throw new CommandError(error.message, "give --collection NAME for a new one, or --replace");
  }
  const hint = "check the server and the variables DITTO_WORKER_RETRIEVAL_EMBEDDING_*";
  throw error.name === "RetrievalError" ? new CommandError(error.message, hint) : error;
}

function show({ added, changed, removed, unchanged, skipped, failed }: IngestReport): void {
  for (const { source, reason } of failed) stderr.line(printable(`error: ${source} ${reason}`));
  if (skipped.length > 0) {
    const names = skipped.slice(0, MAX_SKIPPED_SHOWN).join(", ");
    const more = skipped.length > MAX_SKIPPED_SHOWN ? ", …" : "";
    stderr.line(printable(`Skipped, as links or not text or Markdown: ${names}${more}`));
  }
  const rest = `${changed.length} changed, ${removed.length} removed, ${unchanged} unchanged`;
  stdout.line(`${counted(added.length, "file")} added, ${rest}, ${failed.length} failed`);
}
