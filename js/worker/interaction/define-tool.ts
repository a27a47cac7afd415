/** A tool from a schema and a function that returns a plain value. */

import type { JsonObject, ToolEffect } from "../../contracts/index.js";
import type { WorkerContext } from "../node/context.js";
import { jsonSchemaOf, type StandardSchema } from "./standard-schema.js";
import type { AnyTool, ToolExecutionOutcome } from "./tools.js";

export interface ToolOptions<Arguments> {
  /** 1 to 64 letters, digits, `_` and `-`. */
  readonly name: string;
  /** Tells a model what the tool does, and when to use it. */
  readonly description?: string;
  /** JSON Schema, or a schema of zod, Valibot or ArkType, which also types the arguments. */
  readonly inputSchema: StandardSchema<Arguments> | JsonObject;
  readonly effects?: readonly ToolEffect[];
  /** Whether somebody must agree to a call first. */
  readonly requiresApproval?: boolean | ((args: NoInfer<Arguments>) => boolean | Promise<boolean>);
  /** Whether making a call twice does no more than making it once. */
  readonly idempotent?: boolean;
  /** Returns any value that `JSON.stringify` takes, or throws. */
  execute(args: Arguments, context: WorkerContext<unknown, unknown>): unknown;
}

export interface DefinedTool extends AnyTool {
  /** Always JSON Schema, so that it can be offered to a model as it is. */
  inputSchema: JsonObject;
}

/**
 * Makes a tool for `createInteractionWorker` or a `ToolRegistry`. A string that `execute` returns
 * is the result's `content`, and any other value its `structuredContent`.
 *
 * @example
 * const findOrder = defineTool({
 *   name: "find_order",
 *   description: "Looks an order up by its number",
 *   inputSchema: z.object({ id: z.string() }),
 *   idempotent: true,
 *   execute: ({ id }) => orders.get(id),
 * });
 * @throws if the schema cannot be written as JSON Schema.
 */
export function defineTool<Arguments = JsonObject>(options: ToolOptions<Arguments>): DefinedTool {
  if (typeof options?.execute !== "function") throw new TypeError("execute must be a function");
  if (options.inputSchema == null) throw new TypeError("inputSchema is required");
  return {
    ...(options as Omit<AnyTool, "execute">),
    inputSchema: jsonSchemaOf(options.name, options.inputSchema),
    execute: async (args, context) => outcomeOf(await options.execute(args as Arguments, context)),
  };
}

function outcomeOf(value: unknown): ToolExecutionOutcome {
  if (typeof value === "string") return { status: "success", content: value };
  try {
    return { status: "success", structuredContent: JSON.parse(JSON.stringify(value) ?? "null") };
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : cause;
    throw new TypeError(`The tool ran, but its result is not JSON: ${reason}`, { cause });
  }
}
