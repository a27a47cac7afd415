/** The types that INFER's Nodes, its providers and the ReAct flow have in common. */

import type { Observation } from "../../contracts/shared.js";

export type { NodeResult, Observation } from "../../contracts/shared.js";

/** An image or a file, as base64 `data` or at a `url` that the vendor fetches. */
export type MediaPart = { type: "image" | "file"; mediaType: string; name?: string } & (
  | { data: string }
  | { url: string }
);

/** One turn of a conversation. An array holds `MessagePart`s, `MediaPart`s and a vendor's own parts. */
export interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string | unknown[];
  metadata?: Record<string, unknown>;
}

export interface ModelConfig {
  /** The name of a registered provider. */
  provider?: string;
  model: string;
  /** If given, it must equal the provider's URL. It never redirects a request. */
  endpoint?: string;
  /** Further fields of the request body. */
  providerOptions?: Record<string, unknown>;
  /** The vendor's own tools, such as its web search, in its format. They are sent after the actions. */
  vendorTools?: Record<string, unknown>[];
}

export interface GenerationConfig {
  temperature?: number;
  topP?: number;
  topK?: number;
  maxTokens?: number;
  stop?: string[];
  seed?: number;
  reasoningEffort?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  /** Has the prompt cached by the vendors that do so only when asked. */
  promptCache?: boolean;
}

export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  totalTokens?: number;
  reasoningTokens?: number;
  cachedInputTokens?: number;
  cacheWriteInputTokens?: number;
}

/** What a million tokens of a model cost. Both kinds of cached input default to `input`. */
export interface ModelPrice {
  readonly input: number;
  readonly output: number;
  readonly cachedInput?: number;
  readonly cacheWriteInput?: number;
}

/** Why a model server refused a request, or gave up on it. */
export interface ModelErrorDetails {
  /** The HTTP status. */
  status?: number;
  /** Present when the cause is one that a caller can act on. */
  category?:
    | "context_length"
    | "rate_limit"
    | "quota"
    | "authentication"
    | "content_filter"
    | "malformed_call"
    | "unavailable";
  /** How long the server asked the caller to wait. */
  retryAfterMs?: number;
  /** The code of a network fault, such as `ECONNREFUSED`. */
  cause?: string;
  /** In the vendor's own words, shortened and with secrets hidden. */
  vendor?: { code?: string; param?: string; requestId?: string; message?: string };
}

/** Where the ReAct flow sends an action. The model never sees it. */
export type ActionTarget =
  | { kind: "tool"; toolName?: string }
  | { kind: "mcp"; server: string; toolName: string }
  | { kind: "node"; node: string };

/** Something that a model may ask for. */
export interface ActionDescriptor {
  name: string;
  description?: string;
  inputSchema: Record<string, unknown>;
  /** Has the vendor hold the model's arguments to the schema. */
  strict?: boolean;
  target?: ActionTarget;
}

export interface ActionRequest {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** Only under `reportMistakes`. Do not make this call: send this text back as its result. */
  mistake?: string;
}

export interface ContextItem {
  id?: string;
  content: unknown;
  source?: string;
  score?: number;
}

export interface MemoryItem {
  id: string;
  content: unknown;
  score?: number;
  timestamp?: number;
}

export interface ReasoningStep {
  id: string;
  index: number;
  type: "plan" | "model" | "decision" | "action_request" | "observation" | "reflection" | "final";
  parentIds?: string[];
  summary?: string;
  message?: Message;
  actionRequest?: ActionRequest;
  observation?: Observation;
}

/** Asks for a reply that is JSON and satisfies `schema`. */
export interface OutputFormat {
  schema: Record<string, unknown>;
  /** For OpenAI-compatible servers. The default is `output`. */
  name?: string;
  /** OpenAI's strict mode, which holds the model to the schema. Off by default. */
  strict?: boolean;
}

export interface SampleInput {
  messages: Message[];
  model: ModelConfig;
  generation?: GenerationConfig;
  actions?: ActionDescriptor[];
  /** Whether the model may, may not or must ask for an action, or which one it must ask for. */
  toolChoice?: "auto" | "none" | "required" | { name: string };
  outputFormat?: OutputFormat;
  /** Broken arguments, an undeclared action or a missed `outputFormat` give a `mistake`, not a failure. */
  reportMistakes?: boolean;
  /** Where no timeout was set, a model is waited for as long as it keeps sending, and not for 30 s. */
  patient?: boolean;
  metadata?: Record<string, unknown>;
}

export interface SampleOutput {
  message: Message;
  actionRequests?: ActionRequest[];
  finishReason: "stop" | "length" | "action_request" | "cancelled" | "error";
  usage?: Usage;
  /** By `workers.infer.prices`. It is absent when unknown. */
  cost?: number;
  /** From a provider: the vendor used further models, so this model's price does not give the cost. */
  usedOtherModels?: boolean;
  /** From a provider, with the finish reason `error`. */
  error?: ModelErrorDetails;
  /** The parsed and validated reply to a SAMPLE with an `outputFormat`. */
  structuredContent?: unknown;
  /** Under `reportMistakes`: why there is no `structuredContent`. */
  mistake?: string;
}

export type DeliberationMode = "select" | "merge" | "consensus" | "debate";

interface Branching {
  /** Makes independent model calls at once, as far as the budgets cover them. */
  readonly parallel?: boolean;
}

/** Defaults for requests: `workers.infer` of `ditto.yaml`. A request overrides them per field. */
export interface InferSettings {
  readonly generation?: GenerationConfig;
  readonly constraints?: {
    readonly maxSteps?: number;
    readonly maxTotalTokens?: number;
    readonly timeoutMs?: number;
  };
  readonly deliberate?: {
    readonly mode?: DeliberationMode;
    readonly selectCount?: number;
    readonly generation?: GenerationConfig;
  };
  readonly strategies?: {
    readonly cot?: { readonly rounds?: number };
    readonly "long-cot"?: { readonly rounds?: number };
    readonly tot?: {
      readonly breadth?: number;
      readonly depth?: number;
      readonly beamWidth?: number;
    } & Branching;
    readonly got?: { readonly breadth?: number; readonly depth?: number } & Branching;
    readonly "self-consistency"?: { readonly candidates?: number } & Branching;
  };
  /** With `false`, the `error` of a result has only `code` and `message`. */
  readonly errorDetails?: boolean;
  /** By a model's name, or by `provider/model`, which comes first. */
  readonly prices?: Readonly<Record<string, ModelPrice>>;
}
