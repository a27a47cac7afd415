// Turns plain text into Markdown, HTML and JSON, with no word changed.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("convert");

if (import.meta.main) await main("convert");
