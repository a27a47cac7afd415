/** A report as one file. All that comes from the run is in its JSON, and none of it in its markup. */

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { CommandError } from "../failure.js";
import { type Masks, pack } from "./packing.js";
import type { Recording, Report } from "./recording.js";

/** Half of the longest string that Node.js and Chromium can hold. */
const MAX_DATA_LENGTH = 256 * 2 ** 20;
/** V8 hashes a longer string by its length alone, which would make a Map of them slow. */
const MAX_KEY_LENGTH = 16_000;

export function html(report: Report, masks: Masks): string {
  const [script, style] = [built("report-page.js"), built("report-page.css")];
  const policy = `default-src 'none'; script-src '${digest(script)}'; style-src '${digest(style)}'`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ditto run</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<div id="root"></div>
<noscript>This report needs JavaScript. It loads nothing from the network.</noscript>
<script type="application/json" id="report">${packed(report, masks)}</script>
<script>${script}</script>
<!-- The script above holds these libraries.

${built("report-page-notices.txt")}
-->
`;
}

/** What `unpack` reads, as JSON that may stand in a script element. */
export function packed(report: Pick<Recording, "run">, masks?: Masks): string {
  const entries = pack(
    report,
    (text) => (text.length > MAX_KEY_LENGTH ? digest(text) : text),
    masks,
  );
  let length = 0;
  const escaped = entries.map((entry) => {
    // These are the two sequences that can end a script element, or keep it from ending.
    const text = entry.replace(/<(?=[/!])/g, "\\u003c");
    length += text.length;
    if (length <= MAX_DATA_LENGTH) return text;
    throw new CommandError(
      `run ${report.run.id} holds more than 256 Mi characters, which is too much for one page`,
      "read it with store.calls(id) of openRunStore",
    );
  });
  return `[${escaped.join(",")}]`;
}

/** The build puts the page's files beside the command. */
const built = (name: string) => readFileSync(new URL(name, import.meta.url), "utf8");

const digest = (text: string) => `sha256-${createHash("sha256").update(text).digest("base64")}`;
