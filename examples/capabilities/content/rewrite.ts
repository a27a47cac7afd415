// Rewrites a draft in a formal tone, with the same facts.

import { main } from "./cli.ts";
import { runnerOf } from "./shared.ts";

export const run = runnerOf("rewrite");

if (import.meta.main) await main("rewrite");
