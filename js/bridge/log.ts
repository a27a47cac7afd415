/** Keeps track of the current span for `src/telemetry/log.rs`, when `DITTO_LOG` is set. */

import { builtin } from "../builtins.js";
import { addon } from "./addon.js";

export const logFilter = process.env.DITTO_LOG;

/** The number of the span of each async context. Without a filter, nothing is tracked. */
export const spans = logFilter
  ? new (builtin("node:async_hooks").AsyncLocalStorage)<number>()
  : undefined;

let entered = 0;

/** Tells the core which span a crossing belongs to, and returns the one before. */
export function enterSpan(span = spans?.getStore() ?? 0): number {
  const outer = entered;
  entered = span;
  if (span !== outer) addon.enterSpan(span);
  return outer;
}
