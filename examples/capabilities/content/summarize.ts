// Shortens a brief and notes to a few sentences.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("summarize");

if (import.meta.main) await main("summarize");
