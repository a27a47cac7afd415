/** Loads a `RuntimeConfig`. `src/config` has the rules; this file reads the disk and freezes. */

import { core, nativeFunction } from "../bridge/index.js";
import { builtin } from "../builtins.js";
import { deepFreeze } from "../values.js";
import type { MemoryDefaults } from "../worker/memory/index.js";
import type { SandboxPolicy } from "./sandbox/sandbox.js";
import type {
  ContextSettings,
  ExecutionSettings,
  InferSettings,
  InteractionSettings,
  ReactSettings,
  RetrievalSettings,
  RuntimeSettings,
} from "./settings.js";

export type { InferSettings, RuntimeSettings };

export interface ModelSelection {
  readonly provider: string;
  readonly model: string;
}

/** How a provider repeats a request that got no successful response. */
export interface RetryOptions {
  /** The first attempt included: 1 to 100. */
  readonly maxAttempts: number;
  /** The longest wait before the first retry, doubled for each later one. The default is 500. */
  readonly delayMs?: number;
  /** Caps every wait, also one that `Retry-After` asks for. The default is 30,000. */
  readonly maxDelayMs?: number;
}

/** A vendor whose protocol, URL and dialect are known. */
export type ProviderPreset =
  | "openai"
  | "azure"
  | "anthropic"
  | "gemini"
  | "deepseek"
  | "qwen"
  | "moonshot"
  | "mistral"
  | "groq"
  | "xai"
  | "openrouter"
  | "ollama"
  | "vllm"
  | "llama.cpp";

export interface ProviderConfig {
  readonly preset?: ProviderPreset;
  readonly kind: "openai-compatible" | "openai-responses" | "anthropic" | "gemini";
  readonly baseUrl: string;
  readonly apiKey?: string;
  /** For hosts to read. Requests name their own model. */
  readonly model?: string;
  readonly maxTokensField?: "max_tokens" | "max_completion_tokens";
  readonly providerOptions?: Readonly<Record<string, unknown>>;
  /** Off by default. */
  readonly retry?: RetryOptions;
  /** Calls at once; the others wait their turn. Unlimited when absent. */
  readonly concurrency?: number;
  /** Sent with every request. They replace the protocol's own of the same name. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Added to the URL of every request, such as Azure's `api-version`. */
  readonly query?: Readonly<Record<string, string>>;
}

/** Plain data, frozen at every depth. A group holds what was written, and no fallbacks. */
export interface RuntimeConfig {
  readonly environment: "development" | "test" | "production";
  /** An absolute path. */
  readonly workspace: string;
  readonly model: ModelSelection | undefined;
  readonly providers: Readonly<Record<string, ProviderConfig>>;
  /** The deadline of an INFER call, a configured provider's request, and a ReAct flow. */
  readonly timeoutMs: number;
  /** Present only if `timeoutMs` was written with its default value. It then binds `patient` calls too. */
  readonly timeoutIsChosen?: boolean;
  readonly maxTurns: number;
  readonly graphConcurrency: number;
  readonly loopMaxIterations: number;
  readonly infer: InferSettings;
  readonly context: ContextSettings;
  /** To be spread into the options of `createLocalSandboxExecutor`. */
  readonly sandboxExecution: ExecutionSettings;
  readonly interaction: InteractionSettings;
  readonly memory: MemoryDefaults;
  readonly retrieval: RetrievalSettings;
  readonly react: ReactSettings;
  /** The environment's policy. The one in force is `services.sandbox.policy`. */
  readonly sandbox: SandboxPolicy;
  /** Present only if it was written. */
  readonly httpClient?: "fetch" | "native";
}

type Draft = { -readonly [Key in keyof RuntimeConfig]: RuntimeConfig[Key] };
type Loader<Source> = (env: NodeJS.ProcessEnv, names: string[], source: Source) => Draft;

const fromSettings = nativeFunction<Loader<RuntimeSettings>>(core.config.fromSettings);
const fromYaml = nativeFunction<Loader<string>>(core.config.fromYaml);

/**
 * Combines `env` with settings given as an object. It reads no file.
 * @throws on the first unknown key or invalid value.
 */
export function loadRuntimeConfig(
  env: NodeJS.ProcessEnv = process.env,
  settings: RuntimeSettings = {},
): RuntimeConfig {
  return load(fromSettings, env, settings);
}

/**
 * Combines a YAML file of settings with `env`.
 * @throws as `loadRuntimeConfig` does, and if the file is missing or malformed.
 */
export function loadRuntimeConfigFile(
  path = "ditto.yaml",
  env: NodeJS.ProcessEnv = process.env,
): RuntimeConfig {
  return load(fromYaml, env, builtin("node:fs").readFileSync(path, "utf8"));
}

function load<Source>(loader: Loader<Source>, env: NodeJS.ProcessEnv, source: Source) {
  // On `process.env`, `Object.keys` would ask the operating system about each name again.
  const config = loader(env, Object.getOwnPropertyNames(env), source);
  config.workspace = builtin("node:path").resolve(config.workspace);
  Object.setPrototypeOf(config.providers, null);
  for (const provider of Object.values(config.providers)) {
    Object.defineProperty(provider, INSPECT, { value: withoutSecrets });
  }
  return deepFreeze(config);
}

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** What `console.log` shows of a provider. */
function withoutSecrets(this: object): object {
  const shown = ([key, value]: [string, unknown]) =>
    ["apiKey", "headers", "query"].includes(key) ? [key, "[redacted]"] : [key, value];
  return Object.fromEntries(Object.entries(this).map(shown));
}
