/** The input and output of the four INTERACTION Nodes. Outputs are bare, with no `NodeResult`. */

import type {
  Artifact,
  ExternalResult,
  McpCapability,
  Message,
  NodeContract,
  Observation,
  OutputReceipt,
  ToolCall,
  ToolDefinition,
} from "../../contracts/index.js";

export interface InteractionToolInput {
  call: ToolCall;
  /** What a model can learn from, such as bad arguments or a throw, is then a `failed` result. */
  reportMistakes?: boolean;
}
export type InteractionToolOutput = ExternalResult;

/** What an agent node asks of `INTERACTION.ACT.TOOL` before it offers tools to a model. */
export interface InteractionToolDiscoveryInput {
  operation: "discover";
  names: readonly string[];
}
export interface InteractionToolDiscovery {
  operation: "discover";
  tools: readonly ToolDefinition[];
}

/** Without a `server`, discovery visits every one that is registered. */
export type InteractionMcpInput =
  | { operation: "discover"; server?: string }
  | { operation: "invoke"; server: string; call: ToolCall; reportMistakes?: boolean };
export type InteractionMcpOutput =
  | { operation: "discover"; capabilities: readonly McpCapability[] }
  | { operation: "invoke"; result: ExternalResult };

export interface InteractionObserveInput {
  result: ExternalResult;
}
export type InteractionObserveOutput = Observation;

export interface InteractionOutputInput {
  /** The sink's to deduplicate by: the same id twice is delivered twice. */
  deliveryId: string;
  message: Message;
  artifacts?: readonly Artifact[];
}
export type InteractionOutputOutput = OutputReceipt;

declare module "../../contracts/index.js" {
  interface NodeContractMap {
    "INTERACTION.ACT.TOOL": NodeContract<InteractionToolInput, InteractionToolOutput>;
    "INTERACTION.ACT.MCP": NodeContract<InteractionMcpInput, InteractionMcpOutput>;
    "INTERACTION.OBSERVE": NodeContract<InteractionObserveInput, InteractionObserveOutput>;
    "INTERACTION.OUTPUT": NodeContract<InteractionOutputInput, InteractionOutputOutput>;
  }
}
