/** What a Worker's handlers reach as `context.services`. */

import { nativeFetch } from "../backends/fetch.js";
import { core, nativeFunction } from "../bridge/index.js";
import { createHttpProvider, ProviderRegistry } from "../worker/infer/providers/index.js";
import { loadRuntimeConfig, loadRuntimeConfigFile, type RuntimeConfig } from "./config.js";
import { Sandbox, type SandboxExecutor, type SandboxPolicy } from "./sandbox/sandbox.js";

export interface RuntimeServiceOptions {
  /** Used as it is. Without it, `./ditto.yaml` (if there is one) and `process.env` are loaded. */
  readonly config?: RuntimeConfig;
  /** Replaces the providers of the config. */
  readonly providers?: ProviderRegistry;
  /** Replaces the whole policy of the config. */
  readonly sandbox?: SandboxPolicy;
  readonly sandboxExecutor?: SandboxExecutor;
}

/** The settings, model providers and permissions under which a handler runs. */
export interface RuntimeServices {
  readonly config: RuntimeConfig;
  readonly providers: ProviderRegistry;
  readonly sandbox: Sandbox;
}

/** Makes the services of a Runtime or of one Worker. They open nothing and need no closing. */
export function createRuntimeServices(options: RuntimeServiceOptions): RuntimeServices {
  const config = options.config ?? ambientConfig();
  const policy = options.sandbox ?? config.sandbox;
  const sandbox = new Sandbox(config.workspace, policy, options.sandboxExecutor);
  const providers = options.providers ?? configuredProviders(config, sandbox);
  return Object.freeze({ config, sandbox, providers });
}

const chosenTimeout = nativeFunction<(config: RuntimeConfig) => number | undefined>(
  core.config.chosenTimeout,
);

function configuredProviders(config: RuntimeConfig, sandbox: Sandbox): ProviderRegistry {
  const registry = new ProviderRegistry();
  const timeoutMs = chosenTimeout(config);
  const shared = {
    sandbox,
    ...(timeoutMs !== undefined && { timeoutMs }),
    ...(config.httpClient === "native" && { fetch: nativeFetch }),
  };
  for (const [name, entry] of Object.entries(config.providers)) {
    registry.register(name, createHttpProvider({ ...entry, ...shared }));
  }
  return registry;
}

function ambientConfig(): RuntimeConfig {
  try {
    return loadRuntimeConfigFile();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    return loadRuntimeConfig();
  }
}
