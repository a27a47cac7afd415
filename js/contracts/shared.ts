/** The types that Workers have in common. */

import type { ModelErrorDetails, Usage } from "../worker/infer/types.js";

import type { NodeType } from "./index.js";

export type JsonPrimitive = string | number | boolean | null;
export type JsonValue =
  JsonPrimitive | readonly JsonValue[] | { readonly [key: string]: JsonValue };
export type JsonObject = Readonly<Record<string, JsonValue>>;

/** Content that lives elsewhere. */
export interface Reference {
  uri: string;
  mediaType?: string;
  digest?: string;
}

export type MessageRole = "system" | "user" | "assistant" | "tool";
export type MessagePart =
  | { type: "text"; text: string }
  | { type: "json"; data: JsonValue }
  | { type: "reference"; reference: Reference };
export type MessageContent = string | JsonValue | readonly MessagePart[];

export interface Message {
  role: MessageRole;
  content: MessageContent;
  name?: string;
}

export interface ContextItem {
  id: string;
  content: MessageContent;
  source?: Reference;
  metadata?: JsonObject;
}

/** The working set of one turn. */
export interface Context {
  items: readonly ContextItem[];
}

export type ContextSource = Message | Reference | ContextItem;

/** Another Node's output, on its way into a Context. */
export interface ContextIngress {
  id: string;
  sourceNode: NodeType;
  content: MessageContent;
  reference?: Reference;
  metadata?: JsonObject;
}

/** A request to run a tool. Its `id` comes back as the result's `callId`. */
export interface ToolCall {
  id: string;
  name: string;
  arguments: JsonObject;
}

export type ToolEffect = "read" | "write" | "execute" | "network";

/** What a model and a host may know of a tool. */
export interface ToolDefinition {
  name: string;
  description?: string;
  inputSchema: JsonObject;
  effects?: readonly ToolEffect[];
  /** True also where that depends on the arguments. */
  requiresApproval?: boolean;
  /** Making a call twice does no more than making it once. */
  idempotent?: boolean;
}

export type ExternalResultStatus = "success" | "failed" | "cancelled" | "timeout" | "unknown";

/** A failure that is safe to show to a model or a user. */
export interface InteractionError {
  code: string;
  message: string;
  retryable?: boolean;
}

/** What a tool or an MCP server answered. */
export interface ExternalResult {
  callId: string;
  source: string;
  status: ExternalResultStatus;
  content?: MessageContent;
  structuredContent?: JsonValue;
  references?: readonly Reference[];
  error?: InteractionError;
  metadata?: JsonObject;
}

/** An `ExternalResult` whose content has become a tool message. */
export interface Observation extends Omit<ExternalResult, "content"> {
  message: Message;
}

export interface Artifact {
  name: string;
  reference: Reference;
}

export type OutputStatus = "accepted" | "rejected" | "unknown";

export interface OutputReceipt {
  deliveryId: string;
  status: OutputStatus;
  artifacts?: readonly Artifact[];
  error?: InteractionError;
  metadata?: JsonObject;
}

export interface McpCapability {
  server: string;
  name: string;
  description?: string;
  inputSchema?: JsonObject;
  outputSchema?: JsonObject;
  /** As the server lists them, such as `destructiveHint`. */
  annotations?: JsonObject;
  requiresApproval?: boolean;
  /** The annotations call it read-only or idempotent. */
  idempotent?: boolean;
}

/** The output of INFER, MEMORY and RETRIEVAL Nodes. A failure is data, and does not stop a Graph. */
export interface NodeResult<T> {
  executionId: string;
  node: string;
  status: "success" | "failed" | "cancelled" | "timeout";
  output?: T;
  error?: {
    code: string;
    message: string;
    /** All that a failed INFER Node's model calls reported. */
    usage?: Usage;
    cost?: number;
  } & ModelErrorDetails;
}
