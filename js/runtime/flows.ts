/** Ready-made sequences of Nodes that end in a Context. They reject with a failed step's error. */

import { core, nativeTask } from "../bridge/index.js";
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

type McpInput<Operation> = McpFlowInput & { readonly request: { operation: Operation } };
type McpOutput<Operation> = Extract<InteractionMcpOutput, { operation: Operation }>;
type Discovered = RuntimeFlowResult<McpOutput<"discover">>;
type Invoked = InteractionFlowResult<McpOutput<"invoke">>;

const rag = nativeTask<typeof runRagFlow>(core.flows.rag);
const skill = nativeTask<typeof runSkillFlow>(core.flows.skill);
const toolCall = nativeTask<typeof runToolCallFlow>(core.flows.toolCall);
const mcp = nativeTask<typeof runMcpFlow>(core.flows.mcp);

/** Selects from a Context with the CONTEXT Worker's `ragStrategy`. It calls no model. */
export function runRagFlow(
  runtime: RuntimeClient,
  input: RagFlowInput,
): Promise<RuntimeFlowResult<ContextSelection>> {
  return rag(runtime, input);
}

/** Loads `sources` and, if `context` is given, adds them to it. It reads no file. */
export function runSkillFlow(
  runtime: RuntimeClient,
  input: SkillFlowInput,
): Promise<RuntimeFlowResult<Context>> {
  return skill(runtime, input);
}

/** Calls a tool, observes its result whatever the status, and adds that to the Context. */
export function runToolCallFlow(
  runtime: RuntimeClient,
  input: ToolCallFlowInput,
): Promise<InteractionFlowResult<InteractionToolOutput>> {
  return toolCall(runtime, input);
}

/** Lists MCP tools, and leaves the Context as it is. */
export function runMcpFlow(
  runtime: RuntimeClient,
  input: McpInput<"discover">,
): Promise<Discovered>;
/** Calls an MCP tool, observes its result whatever the status, and adds that to the Context. */
export function runMcpFlow(runtime: RuntimeClient, input: McpInput<"invoke">): Promise<Invoked>;
/** Lists MCP tools or calls one, as `request.operation` says. */
export function runMcpFlow(
  runtime: RuntimeClient,
  input: McpFlowInput,
): Promise<Discovered | Invoked>;
export function runMcpFlow(runtime: RuntimeClient, input: McpFlowInput) {
  return mcp(runtime, input);
}
