/** The INTERACTION Nodes as handlers, and as a Worker. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type { Observation, OutputReceipt } from "../../contracts/index.js";
import { type Permit, permitOf } from "../../runtime/permit.js";
import { defineWorker, type WorkerDefinition, type WorkerNodes } from "../define.js";
import type { WorkerContext } from "../node/context.js";
import { createNodeScaffold, type NodeHandler } from "../node/define.js";
import type {
  InteractionObserveInput,
  InteractionOutputInput,
  InteractionToolDiscoveryInput,
  InteractionToolInput,
} from "./contracts.js";
import { type McpClient, McpRegistry } from "./mcp.js";
import { type AnyTool, ToolRegistry } from "./tools.js";

/** Where the application's answers go: a socket, a file, a queue. */
export interface OutputSink {
  deliver(
    input: InteractionOutputInput,
    context: WorkerContext<unknown, unknown>,
  ): Promise<OutputReceipt>;
}

export interface InteractionNodeOptions {
  readonly tools?: ToolRegistry;
  /** Adds `INTERACTION.ACT.MCP`. */
  readonly mcp?: McpRegistry;
  /** Adds `INTERACTION.OUTPUT`. */
  readonly output?: OutputSink;
}

export interface InteractionOptions {
  /** A registry is used live; an array is read once. */
  readonly tools?: ToolRegistry | readonly AnyTool[];
  /** Adds `INTERACTION.ACT.MCP`. A registry is used live; a record is read once. */
  readonly mcp?: McpRegistry | Readonly<Record<string, McpClient>>;
  /** Adds `INTERACTION.OUTPUT`. */
  readonly output?: OutputSink;
  /** Calls at once for each replica. Unlimited when absent. */
  readonly concurrency?: number;
}

/** To implement `INTERACTION.ACT.TOOL` yourself, `define` this with a handler. */
export const interactionToolNode = createNodeScaffold("INTERACTION.ACT.TOOL");
/** To implement `INTERACTION.ACT.MCP` yourself, `define` this with a handler. */
export const interactionMcpNode = createNodeScaffold("INTERACTION.ACT.MCP");
/** To implement `INTERACTION.OBSERVE` yourself, `define` this with a handler. */
export const interactionObserveNode = createNodeScaffold("INTERACTION.OBSERVE");
/** To implement `INTERACTION.OUTPUT` yourself, `define` this with a handler. */
export const interactionOutputNode = createNodeScaffold("INTERACTION.OUTPUT");

const observe = nativeFunction<(result: unknown) => Observation>(core.interaction.observe);
const deliver = nativeTask<
  (
    sink: OutputSink,
    ...delivery: [...Parameters<OutputSink["deliver"]>, Permit | undefined]
  ) => Promise<OutputReceipt>
>(core.interaction.deliver);

/**
 * Turns a result into the tool message that a model reads: `INTERACTION.OBSERVE`, synchronously.
 * @throws if the result is malformed or its error is unsafe.
 */
export function observeExternalResult(input: InteractionObserveInput): Observation {
  return observe(input?.result);
}

/** `INTERACTION.ACT.TOOL` over a registry, for a Worker of your own. */
export function createToolHandler<R = undefined, C = undefined>(
  registry: ToolRegistry,
): NodeHandler<"INTERACTION.ACT.TOOL", R, C> {
  return (input, context) => {
    const request = input as InteractionToolInput | InteractionToolDiscoveryInput;
    if (!isDiscovery(request)) return registry.call(input?.call, context, input);
    // The contract is that of a call, so that its output needs no narrowing.
    return new Promise((resolve) => resolve(registry.discover(request.names, context) as never));
  };
}

function isDiscovery(input: object): input is InteractionToolDiscoveryInput {
  return (input as Partial<InteractionToolDiscoveryInput> | undefined)?.operation === "discover";
}

/** `INTERACTION.ACT.MCP` over a registry, for a Worker of your own. */
export function createMcpHandler<R = undefined, C = undefined>(
  registry: McpRegistry,
): NodeHandler<"INTERACTION.ACT.MCP", R, C> {
  return (input, context) => {
    const { services, signal } = context;
    return registry.execute(input, services.sandbox, signal ? { signal } : {}, permitOf(context));
  };
}

/** `INTERACTION.OUTPUT` to a sink, for a Worker of your own. */
export function createOutputHandler<R = undefined, C = undefined>(
  sink: OutputSink,
): NodeHandler<"INTERACTION.OUTPUT", R, C> {
  return (input, context) => deliver(sink, input, context, permitOf(context));
}

/** The handlers of the Worker, to be combined with others in `defineWorker`. */
export function createInteractionNodes<R = undefined, C = undefined>({
  tools,
  mcp,
  output,
}: InteractionNodeOptions = {}): WorkerNodes<R, C> {
  return {
    "INTERACTION.ACT.TOOL": createToolHandler<R, C>(tools ?? new ToolRegistry()),
    "INTERACTION.OBSERVE": async (input) => observeExternalResult(input),
    ...(mcp && { "INTERACTION.ACT.MCP": createMcpHandler<R, C>(mcp) }),
    ...(output && { "INTERACTION.OUTPUT": createOutputHandler<R, C>(output) }),
  };
}

/** A Worker of type `INTERACTION`. It grants no permission, and closes nothing that it is given. */
export function createInteractionWorker(options: InteractionOptions = {}): WorkerDefinition {
  const { tools, mcp, output, concurrency } = options;
  return defineWorker({
    type: "INTERACTION",
    nodes: createInteractionNodes({
      ...(tools && { tools: toolRegistry(tools) }),
      ...(mcp && { mcp: mcpRegistry(mcp) }),
      ...(output && { output }),
    }),
    ...(concurrency === undefined ? {} : { concurrency }),
  });
}

function toolRegistry(tools: NonNullable<InteractionOptions["tools"]>): ToolRegistry {
  if (tools instanceof ToolRegistry) return tools;
  const registry = new ToolRegistry();
  for (const tool of tools) registry.register(tool);
  return registry;
}

function mcpRegistry(clients: NonNullable<InteractionOptions["mcp"]>): McpRegistry {
  if (clients instanceof McpRegistry) return clients;
  const registry = new McpRegistry();
  for (const [server, client] of Object.entries(clients)) registry.register(server, client);
  return registry;
}
