// Translates a brief into Simplified Chinese.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("translate");

if (import.meta.main) await main("translate");
