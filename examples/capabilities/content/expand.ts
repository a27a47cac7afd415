// Keeps a draft's lead, and adds sections that rest on notes.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("expand");

if (import.meta.main) await main("expand");
