/** The way to this package's rules, which are in the main package's addon (`src/workers/retrieval`). */

import { core, type ExportFor, nativeFunction, nativeTask } from "@codesoul-co/ditto/internal";
import type {
  RetrievalExecutionContext,
  RetrievalSearchInput,
  RetrievalSearchOutput,
  RetrievalSearchProvider,
} from "./contracts.js";

export { RetrievalError } from "@codesoul-co/ditto/internal";
export { core, nativeFunction, nativeTask };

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
