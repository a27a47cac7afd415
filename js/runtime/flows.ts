/** Ready-made sequences of Nodes that end in a Context. They reject with a failed step's error. */

import { nativeTask } from "../bridge/index.js";
import type {
  Context,
  ContextSelection,
  ContextSource,
  InteractionMcpInput,
  InteractionMcpOutput,
  InteractionToolOutput,
  JsonObject,
  MessageContent,
  Observation,
  Reference,
  ToolCall,
} from "../contracts/index.js";
import type { RuntimeClient } from "../worker/node/context.js";

export { type ReactFlowInput, type ReactFlowResult, runReactFlow } from "./react.js";

export interface RuntimeFlowResult<O> {
  readonly output: O;
  readonly context: Context;
}

export interface InteractionFlowResult<O> extends RuntimeFlowResult<O> {
  readonly observation: Observation;
}

export interface RagFlowInput {
  readonly context: Context;
  readonly query?: MessageContent;
  readonly corpus?: Reference;
  readonly limit?: number;
  readonly maxTokens?: number;
  /** For the CONTEXT Worker's `ragStrategy`. */
  readonly options?: JsonObject;
}

export interface SkillFlowInput {
  readonly context?: Context;
  readonly sources: readonly ContextSource[];
}

export interface ToolCallFlowInput {
  readonly context: Context;
  readonly call: ToolCall;
}

export interface McpFlowInput {
  readonly context: Context;
  readonly request: InteractionMcpInput;
}

type Flow<Input, Result> = (runtime: RuntimeClient, input: Input) => Promise<Result>;
type McpInput<Operation> = McpFlowInput & { readonly request: { operation: Operation } };
type McpOutput<Operation> = Extract<InteractionMcpOutput, { operation: Operation }>;
type Discovered = RuntimeFlowResult<McpOutput<"discover">>;
type Invoked = InteractionFlowResult<McpOutput<"invoke">>;

/** Selects from a Context with the CONTEXT Worker's `ragStrategy`. It calls no model. */
export const runRagFlow: Flow<RagFlowInput, RuntimeFlowResult<ContextSelection>> = nativeTask(
  "flows.rag",
);

/** Loads `sources` and, if `context` is given, adds them to it. It reads no file. */
export const runSkillFlow: Flow<SkillFlowInput, RuntimeFlowResult<Context>> = nativeTask(
  "flows.skill",
);

/** Calls a tool, observes its result whatever the status, and adds that to the Context. */
export const runToolCallFlow: Flow<
  ToolCallFlowInput,
  InteractionFlowResult<InteractionToolOutput>
> = nativeTask("flows.toolCall");

/** Lists MCP tools, leaving the Context as it is, or calls one as `runToolCallFlow` does. */
export const runMcpFlow: Flow<McpInput<"discover">, Discovered> &
  Flow<McpInput<"invoke">, Invoked> &
  Flow<McpFlowInput, Discovered | Invoked> = nativeTask("flows.mcp");
