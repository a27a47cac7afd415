/**
 * The way to this package's rules, which are in the main package's addon (`src/workers/retrieval`).
 *
 * The error class lives here so that no bundler can keep a call to the addon, yet drop the line
 * that lets the addon raise it.
 */

import { defineError, nativeFunction, nativeTask } from "@codesoul-co/ditto/internal";
import type { RetrievalSearchProvider } from "./contracts.js";

export { nativeFunction, nativeTask };

/** What a provider throws to have its code and message reported by `RETRIEVAL.SEARCH`. */
export class RetrievalError extends Error {
  override readonly name = "RetrievalError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

defineError("RetrievalError", RetrievalError, (message, code) => new RetrievalError(code, message));

/** Makes providers whose `search` is the export `name`, given `settings` and then its arguments. */
export function nativeProvider<Settings extends unknown[]>(
  name: string,
): (...settings: Settings) => RetrievalSearchProvider {
  const search = nativeTask<(...values: unknown[]) => Promise<never>>(name);
  return (...settings) => ({
    search: (input, context = {}) => search(...settings, input, context),
  });
}
