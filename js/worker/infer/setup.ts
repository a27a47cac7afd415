/** The options of INFER, and what one client or replica holds because of them. */

import { core, nativeFunction } from "../../bridge/index.js";
import type { RuntimeServices } from "../../runtime/services.js";
import type { Telemetry } from "../../runtime/telemetry.js";
import { type InferCacheProvider, InMemoryInferCache } from "./cache.js";
import { ProviderRegistry } from "./providers/registry.js";
import type { ModelProvider, ProviderResolver } from "./providers/types.js";
import type { TrajectoryStrategy } from "./strategy.js";
import type { InferSettings } from "./types.js";

/** What the client and the Worker both take. */
export interface SharedOptions {
  /** Used instead of the Runtime's. A registry is used live, and a map is copied. */
  readonly providers?: ProviderRegistry | Readonly<Record<string, ModelProvider>>;
  /** For requests that name no provider. */
  readonly defaultProvider?: string;
  /** Defaults to a private `InMemoryInferCache`. */
  readonly cache?: InferCacheProvider;
  /** Further strategies for TRAJECTORY. They shadow built-in ones of the same name. */
  readonly strategies?: Readonly<Record<string, TrajectoryStrategy>>;
  /** Used instead of the Runtime's `config.infer`. */
  readonly defaults?: InferSettings;
  /** The deadline of each call. Defaults to the Runtime's, else 30,000. */
  readonly timeoutMs?: number;
  /** With `false`, the `error` of a result has only `code` and `message`. */
  readonly errorDetails?: boolean;
}

/** Made and read by `src/workers/infer/setup.rs`. */
export type Setup = readonly [
  timeoutMs: unknown,
  provider: unknown,
  model: unknown,
  providers: unknown,
  generation: unknown,
  defaults: unknown,
  strategies: unknown,
  cache: unknown,
  errorDetails: unknown,
];

export const checkedOptions = nativeFunction<(options: SharedOptions) => SharedOptions>(
  core.infer.checkedOptions,
);
const resolve = nativeFunction<
  (
    options: SharedOptions,
    config: RuntimeServices["config"] | undefined,
    providers: ProviderResolver,
    cache: () => InferCacheProvider,
  ) => Setup
>(core.infer.resolve);

/** Makes a client's or replica's `Setup` for some services, and keeps it while they stay the same. */
export function setupFor(
  checked: SharedOptions,
  providers: SharedOptions["providers"],
  backend: InferCacheProvider | undefined,
): (services: RuntimeServices | undefined, telemetry?: Telemetry) => Setup {
  const own =
    providers &&
    (providers instanceof ProviderRegistry ? providers : new ProviderRegistry(providers));
  const cache = () => (backend ??= new InMemoryInferCache());
  let last:
    | { services: RuntimeServices | undefined; telemetry: Telemetry | undefined; setup: Setup }
    | undefined;
  return (services, telemetry) => {
    if (!last || last.services !== services || last.telemetry !== telemetry) {
      const registry = own ?? services?.providers ?? new ProviderRegistry();
      const providers: ProviderResolver = telemetry
        ? { get: (name) => telemetry.provider(registry.get(name), name) }
        : registry;
      last = { services, telemetry, setup: resolve(checked, services?.config, providers, cache) };
    }
    return last.setup;
  };
}
