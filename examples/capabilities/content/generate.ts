// Writes an announcement from a brief and notes.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("generate");

if (import.meta.main) await main("generate");
