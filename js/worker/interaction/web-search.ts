/** The `web_search` tool. `src/workers/interaction/web_search.rs` has its rules. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { JsonObject, ToolDefinition } from "../../contracts/index.js";
import type { Sandbox } from "../../runtime/sandbox/index.js";
import type { RegisteredTool, ToolExecutionOutcome } from "./tools.js";

export interface WebSearchResult {
  title: string;
  url: string;
  snippet: string;
}

export interface WebSearchCallOptions {
  readonly signal?: AbortSignal;
}

export interface WebSearchProvider {
  /** What the `network` permission must grant. */
  readonly origin: string;
  search(
    input: { query: string; limit: number },
    options?: WebSearchCallOptions,
  ): Promise<readonly WebSearchResult[]>;
}

export interface WebSearchToolOptions {
  readonly provider: WebSearchProvider;
}

const definition = nativeFunction<() => ToolDefinition>(core.interaction.searchDefinition);
const checkedOrigin = nativeFunction<(origin: string) => string>(core.interaction.searchOrigin);
const check = nativeFunction<(args: JsonObject) => void>(core.interaction.checkSearch);
const search = nativeTask<
  (
    provider: WebSearchProvider,
    origin: string,
    sandbox: Sandbox,
    args: JsonObject,
    signal: AbortSignal | undefined,
  ) => Promise<ToolExecutionOutcome>
>(core.interaction.search);

/** The tool `web_search`. It needs that `tools` permission, and `network` for the provider. */
export function createWebSearchTool({ provider }: WebSearchToolOptions): RegisteredTool {
  const origin = checkedOrigin(provider.origin);
  return {
    ...definition(),
    validate: (args) => check(args),
    execute: (args, context) =>
      search(provider, origin, context?.services?.sandbox, args, context?.signal),
  };
}
