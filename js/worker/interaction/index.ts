/** `@codesoul-co/ditto/worker/interaction`: tools, MCP servers, observations and output. */

export type {
  ExternalResult,
  McpCapability,
  Observation,
  OutputReceipt,
  ToolCall,
} from "../../contracts/index.js";
export * from "./brave.js";
export * from "./commands.js";
export type * from "./contracts.js";
export * from "./define-tool.js";
export {
  type McpCallOptions,
  type McpClient,
  McpRegistry,
  type McpRegistryOptions,
  type McpServerOptions,
  type McpToolResult,
} from "./mcp.js";
export type { StandardSchema } from "./standard-schema.js";
export * from "./tools.js";
export * from "./web-search.js";
export * from "./worker.js";
