/** The input and output of the seven INFER Nodes. */

import type { NodeContract, NodeResult } from "../../contracts/index.js";
import type {
  ContextItem,
  DeliberationMode,
  MemoryItem,
  Message,
  ReasoningStep,
  SampleInput,
  SampleOutput,
  Usage,
} from "./types.js";

type ModelRequest = Pick<SampleInput, "model" | "generation" | "metadata">;

export interface TrajectoryInput extends ModelRequest {
  messages: Message[];
  objective?: string;
  context?: ContextItem[];
  memory?: MemoryItem[];
  /** `cot`, `long-cot`, `tot`, `got`, `self-consistency`, or one of the `strategies` option. */
  strategy: { name: string; options?: Record<string, unknown> };
  /** `maxSteps` counts model calls, and is 16 unless set. */
  constraints?: { maxSteps?: number; maxTotalTokens?: number; timeoutMs?: number };
}

export interface TrajectoryOutput {
  /** The answer; after an early stop, the latest one. */
  result: Message;
  steps: ReasoningStep[];
  status: "completed" | "partial" | "failed";
  stopReason: "completed" | "max_steps" | "max_tokens" | "timeout" | "cancelled" | "error";
  usage?: Usage;
  /** By `workers.infer.prices`. It is absent when unknown. */
  cost?: number;
}

export type ReflectionMode = "critique" | "verify" | "revise";

export interface ReflectInput extends ModelRequest {
  /** The task that `target` answers. */
  messages?: Message[];
  /** At least one of the three. */
  target: { result?: Message; trajectory?: ReasoningStep[]; artifact?: unknown };
  mode: ReflectionMode;
  criteria?: { id: string; description: string; weight?: number }[];
  context?: ContextItem[];
  memory?: MemoryItem[];
}

export interface ReflectOutput {
  /** `passed` is always there in `verify` mode. */
  assessment: { passed?: boolean; summary: string };
  issues: { severity: "info" | "warning" | "error"; description: string; suggestedFix?: string }[];
  /** Always there in `revise` mode. */
  revisedResult?: Message;
  usage?: Usage;
  /** By `workers.infer.prices`. It is absent when unknown. */
  cost?: number;
}

export interface DeliberateInput extends ModelRequest {
  /** The task that the candidates answer. */
  messages?: Message[];
  objective?: string;
  candidates: { id: string; result: Message; trajectory?: ReasoningStep[]; score?: number }[];
  mode?: DeliberationMode;
  /** How many candidates to rank. Only for `select` mode. */
  selectCount?: number;
  context?: ContextItem[];
}

export interface DeliberateOutput {
  /** In `select` mode the best candidate's own message, otherwise the model's. */
  result: Message;
  /** Best first. */
  selectedCandidateIds?: string[];
  assessments?: { candidateId: string; score?: number; accepted?: boolean; summary?: string }[];
  decisionSummary?: string;
  usage?: Usage;
  /** By `workers.infer.prices`. It is absent when unknown. */
  cost?: number;
}

export interface InferCacheKey {
  namespace?: string;
  /** By convention `sample`, `trajectory`, `reflection` or `deliberation`. */
  scope: string;
  key: string;
}

export interface CacheLookupInput {
  key: InferCacheKey;
}

export interface CacheLookupOutput {
  hit: boolean;
  value?: unknown;
}

export interface CacheWriteInput {
  key: InferCacheKey;
  value: unknown;
  /** Without it the entry never expires; with 0 it is removed. */
  ttlMs?: number;
  tags?: string[];
}

export interface CacheWriteOutput {
  written: boolean;
  key: InferCacheKey;
}

export interface CacheInvalidateInput {
  selector:
    | { type: "key"; key: InferCacheKey }
    | { type: "tag"; tag: string }
    | { type: "namespace"; namespace: string };
}

export interface CacheInvalidateOutput {
  invalidated: number;
}

export interface InferContractMap {
  "INFER.REASONING.SAMPLE": NodeContract<SampleInput, SampleOutput>;
  "INFER.REASONING.TRAJECTORY": NodeContract<TrajectoryInput, TrajectoryOutput>;
  "INFER.REASONING.REFLECT": NodeContract<ReflectInput, ReflectOutput>;
  "INFER.REASONING.DELIBERATE": NodeContract<DeliberateInput, DeliberateOutput>;
  "INFER.CACHE.LOOKUP": NodeContract<CacheLookupInput, CacheLookupOutput>;
  "INFER.CACHE.WRITE": NodeContract<CacheWriteInput, CacheWriteOutput>;
  "INFER.CACHE.INVALIDATE": NodeContract<CacheInvalidateInput, CacheInvalidateOutput>;
}

export type InferNode = keyof InferContractMap;
export type InferInput<N extends InferNode> = InferContractMap[N]["input"];
export type InferOutput<N extends InferNode> = InferContractMap[N]["output"];

type InferNodeContracts = {
  [N in InferNode]: NodeContract<InferInput<N>, NodeResult<InferOutput<N>>>;
};

declare module "../../contracts/index.js" {
  interface NodeContractMap extends InferNodeContracts {}
}
