/** The shape of `ditto.yaml`. `src/config/settings.rs` holds the ranges. */

import type { ContextPolicy } from "../worker/context/index.js";
import type { InferSettings } from "../worker/infer/types.js";
import type { MemoryDefaults } from "../worker/memory/index.js";
import type { ProviderConfig } from "./config.js";

type Integers<Key extends string> = { readonly [K in Key]?: number };

export type { InferSettings };

export interface ContextSettings {
  readonly policy?: Partial<ContextPolicy>;
  readonly cache?: { readonly ttlMs?: number; readonly keyPrefix?: string };
  readonly localCache?: Integers<"ttlMs" | "maxEntries">;
  readonly queue?: Integers<"maxPending">;
}

export interface InteractionSettings {
  readonly commands?: Integers<"maxEntries" | "maxOutputBytes" | "maxErrorBytes">;
  readonly webSearch?: Integers<"timeoutMs" | "maxResponseBytes">;
}

export interface RetrievalSettings {
  readonly searchLimit?: number;
  readonly embedding?: Integers<"batchSize" | "dimensions">;
  readonly hybrid?: Integers<"candidateLimit" | "rrfK">;
  readonly rerank?: Integers<"candidateLimit">;
}

export type ExecutionSettings = Integers<"timeoutMs" | "maxOutputBytes">;
export type ReactSettings = Integers<"maxActionCalls" | "maxTotalTokens">;

export interface ProviderSettings
  extends Pick<ProviderConfig, "retry" | "concurrency" | "headers" | "query"> {
  /** For `openai-compatible` providers only. */
  readonly maxTokensField?: "max_tokens" | "max_completion_tokens";
  /** Extra fields for the vendor's request. */
  readonly options?: Readonly<Record<string, unknown>>;
}

/** Behaviour defaults. Credentials, endpoints and permissions belong in the environment. */
export interface RuntimeSettings {
  readonly runtime?: {
    readonly timeoutMs?: number;
    readonly maxTurns?: number;
    readonly graphConcurrency?: number;
    readonly loopMaxIterations?: number;
    /** What the configured providers send their requests with. The default is the global `fetch`. */
    readonly httpClient?: "fetch" | "native";
    readonly react?: ReactSettings;
    readonly sandbox?: ExecutionSettings;
  };
  readonly workers?: {
    readonly infer?: InferSettings;
    readonly context?: ContextSettings;
    readonly interaction?: InteractionSettings;
    readonly memory?: MemoryDefaults;
    readonly retrieval?: RetrievalSettings;
  };
  readonly shared?: { readonly providers?: Readonly<Record<string, ProviderSettings>> };
}
