/** The inputs and outputs of the four CONTEXT Nodes. */

import type {
  Context,
  ContextIngress,
  ContextItem,
  ContextSource,
  JsonObject,
  MessageContent,
  NodeContract,
  Reference,
} from "../../contracts/index.js";

export interface ContextLoadInput {
  readonly sources: readonly ContextSource[];
  /** Replaces the content of each bare Reference with what `referenceResolver` answers. */
  readonly resolveReferences?: boolean;
}
export type ContextLoadOutput = Context;

export interface ContextUpdateInput {
  readonly context: Context;
  /** Applied first, then `add`, then `ingress`. */
  readonly removeIds?: readonly string[];
  readonly add?: readonly ContextItem[];
  readonly ingress?: readonly ContextIngress[];
}
export type ContextUpdateOutput = Context;

export interface ContextCompressInput {
  readonly context: Context;
  readonly maxItems?: number;
  readonly maxTokens?: number;
}
export type ContextCompressOutput = Context;

/** `infer` always keeps protected items; `memory` leaves out private ones. */
export type ContextSelectPurpose = "infer" | "memory";

/** Who ranks the items: the Worker itself, `services.ragStrategy` or `services.selector`. */
export type ContextSelectStrategy =
  | { readonly kind: "default" }
  | { readonly kind: "rag"; readonly corpus?: Reference; readonly options?: JsonObject }
  | { readonly kind: "provider"; readonly name: string; readonly options?: JsonObject };

export interface ContextSelectInput {
  readonly context: Context;
  readonly purpose: ContextSelectPurpose;
  readonly query?: MessageContent;
  readonly limit?: number;
  readonly maxTokens?: number;
  readonly strategy?: ContextSelectStrategy;
}

/** The chosen items: protected ones first, then the others by rank. */
export interface ContextSelection {
  readonly purpose: ContextSelectPurpose;
  readonly context: Context;
  readonly selectedItemIds: readonly string[];
}
export type ContextSelectOutput = ContextSelection;

/** Names a cached Context. At least one part is needed, and all three together are the key. */
export interface ContextScope {
  readonly sessionId?: string;
  readonly turnId?: string;
  readonly invocationId?: string;
}

export interface ContextStateInput {
  readonly scope: ContextScope;
  /** Fails the call with `STATE_CONFLICT` unless the stored Context has this version. */
  readonly expectedVersion?: string;
}

/** An input that carries its Context, or one that names a cached Context instead. */
export type ContextRequest<T> =
  T | (Omit<T, "context"> & ContextStateInput & { readonly context?: never });

export interface ContextContractMap {
  "CONTEXT.LOAD": NodeContract<
    ContextLoadInput | (Partial<ContextLoadInput> & ContextStateInput),
    ContextLoadOutput
  >;
  "CONTEXT.SELECT": NodeContract<ContextRequest<ContextSelectInput>, ContextSelectOutput>;
  "CONTEXT.UPDATE": NodeContract<ContextRequest<ContextUpdateInput>, ContextUpdateOutput>;
  "CONTEXT.COMPRESS": NodeContract<ContextRequest<ContextCompressInput>, ContextCompressOutput>;
}

export type ContextNode = keyof ContextContractMap;
export type ContextInput<N extends ContextNode> = ContextContractMap[N]["input"];
export type ContextOutput<N extends ContextNode> = ContextContractMap[N]["output"];

declare module "../../contracts/index.js" {
  interface NodeContractMap extends ContextContractMap {}
}
