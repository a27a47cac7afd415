// Writes a fact sheet in which every claim cites a line of a source.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("cite");

if (import.meta.main) await main("cite");
