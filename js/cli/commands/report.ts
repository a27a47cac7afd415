/** `ditto report`. */

import { chmodSync, writeFileSync } from "node:fs";
import { variableMask, withSafeFailure } from "../../internal/index.js";
import { defineCommand } from "../command.js";
import { CommandError, Exit, messageOf } from "../failure.js";
import { excludeFromGit, OWNER_ONLY } from "../privacy.js";
import { html } from "../report/html.js";
import { recordingOf } from "../report/recording.js";
import { variablesOf } from "../run/remembered.js";
import { STORE_OPTION, storeWords, withStore } from "../store.js";
import { commandLine, stdout } from "../terminal.js";

const MAX_NAME_LENGTH = 100;

export const report = defineCommand({
  summary: "Write a run as one HTML page",
  operands: ["ID"],
  options: {
    out: { value: "FILE", short: "o", help: "The page (default: report-ID.html)" },
    ...STORE_OPTION,
  },
  async run([id], options) {
    const recorded = await withStore(options, (store) =>
      Promise.all([store.get(id), store.calls(id), store.boundaries(id)]),
    );
    const resume = commandLine("resume", id, ...storeWords(options));
    const text = variableMask(process.env, ...variablesOf(recorded[0]));
    const page = html({ ...recordingOf(...recorded), resume }, { text, object: withSafeFailure });
    const file = options.out ?? fileNameOf(id);
    try {
      writeFileSync(file, page, { mode: OWNER_ONLY });
      // A place that the user named may be meant for sharing.
      if (options.out === undefined) {
        chmodSync(file, OWNER_ONLY);
        excludeFromGit(file);
      }
    } catch (error) {
      throw new CommandError(`the page cannot be written: ${messageOf(error)}`);
    }
    if (options.json) stdout.json({ file });
    else stdout.line(file);
    return Exit.Done;
  },
});

/** An id may be any text, such as a path. */
function fileNameOf(id: string): string {
  return `report-${id.replace(/[^\p{L}\p{N}_.-]/gu, "_").slice(0, MAX_NAME_LENGTH)}.html`;
}
