/**
 * The way to this package's rules, which are in the main package's addon (`src/workers/retrieval`).
 *
 * The error class lives here so that no bundler can keep a call to the addon, yet drop the line
 * that lets the addon raise it.
 */

import {
  core,
  defineError,
  type ExportFor,
  nativeFunction,
  nativeTask,
} from "@codesoul-co/ditto/internal";
import type {
  RetrievalExecutionContext,
  RetrievalSearchInput,
  RetrievalSearchOutput,
  RetrievalSearchProvider,
} from "./contracts.js";

export { core, nativeFunction, nativeTask };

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

type Search<Settings extends unknown[]> = (
  ...values: [...Settings, input: RetrievalSearchInput, context: RetrievalExecutionContext]
) => Promise<RetrievalSearchOutput>;

/** Makes providers whose `search` is an export, given `settings` and then its arguments. */
export function nativeProvider<Settings extends unknown[]>(
  target: ExportFor<Parameters<Search<Settings>>, ReturnType<Search<Settings>>, true>,
): (...settings: Settings) => RetrievalSearchProvider {
  const search = nativeTask<Search<Settings>>(target);
  return (...settings) => ({
    search: (input, context = {}) => search(...settings, input, context),
  });
}
