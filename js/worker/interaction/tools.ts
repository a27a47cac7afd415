/** Holds the host's tools by name. `src/workers/interaction/tool.rs` calls them. */

import { core, nativeFunction, nativeTask } from "../../bridge/index.js";
import type {
  ExternalResult,
  JsonObject,
  ToolCall,
  ToolDefinition,
} from "../../contracts/index.js";
import { type Permit, permitOf } from "../../runtime/permit.js";
import type { Sandbox } from "../../runtime/sandbox/index.js";
import type { WorkerContext } from "../node/context.js";
import type { InteractionToolDiscovery } from "./contracts.js";
import { jsonSchemaOf, type StandardSchema, standardOf } from "./standard-schema.js";

/** What a tool answers. A business failure is an outcome; whatever it throws rejects the call. */
export type ToolExecutionOutcome = Omit<ExternalResult, "callId" | "source">;

/** A tool's declaration together with its implementation. */
export interface RegistrableTool extends ToolDefinition {
  /** Throws to refuse the arguments. It takes the place of a JSON Schema's check. */
  validate?(args: JsonObject): void;
  execute(
    args: JsonObject,
    context: WorkerContext<unknown, unknown>,
  ): Promise<ToolExecutionOutcome>;
}

/** A tool with a `validate` of its own, as the built-in ones are. */
export interface RegisteredTool extends RegistrableTool {
  validate(args: JsonObject): void;
}

/** A tool that may also have a schema of zod or the like, and ask about only some calls. */
export interface AnyTool extends Omit<RegistrableTool, "inputSchema" | "requiresApproval"> {
  inputSchema: JsonObject | StandardSchema;
  requiresApproval?: boolean | ((args: JsonObject) => boolean | Promise<boolean>);
}

type Tools = Map<string, AnyTool>;

const checkTool = nativeFunction<
  (tools: Tools, name: string, tool: AnyTool, standard: object | undefined) => void
>(core.interaction.checkTool);
const definition = nativeFunction<(tool: AnyTool, schema: JsonObject) => ToolDefinition>(
  core.interaction.toolDefinition,
);
const discoverTools = nativeFunction<
  (
    tools: Tools,
    sandbox: Sandbox,
    names: readonly string[],
    describe: (tool: AnyTool) => ToolDefinition,
  ) => InteractionToolDiscovery
>(core.interaction.discoverTools);
const callTool = nativeTask<
  (
    tool: AnyTool | undefined,
    validate: AnyTool["validate"],
    standard: object | undefined,
    sandbox: Sandbox,
    id: string,
    name: string,
    args: JsonObject,
    reportMistakes: boolean | undefined,
    context: object,
    permit: Permit | undefined,
  ) => Promise<ExternalResult>
>(core.interaction.callTool);

const describe = (tool: AnyTool) => definition(tool, jsonSchemaOf(tool.name, tool.inputSchema));

/** Named tools. A Worker uses its registry live, so a change applies to the next call. */
export class ToolRegistry {
  readonly #tools: Tools = new Map();

  /**
   * Adds `tool`, and returns a function that removes it and says whether it was still there.
   * @throws if the name is taken or is not 1 to 64 letters, digits, `_` and `-`, and if the tool
   * relies on an `inputSchema` that is invalid.
   */
  register(tool: AnyTool): () => boolean {
    const tools = this.#tools;
    const { name } = tool;
    checkTool(tools, name, tool, standardOf(tool.inputSchema));
    tools.set(name, tool);
    return () => tools.get(name) === tool && tools.delete(name);
  }

  /** The tools that the context's Sandbox allows, in the order of registration. */
  list({ services }: Pick<WorkerContext, "services">): readonly ToolDefinition[] {
    const tools = [...this.#tools.values()];
    return tools.filter(({ name }) => services.sandbox.allows("tools", name)).map(describe);
  }

  /** @internal */
  discover(
    names: readonly string[],
    context: WorkerContext<unknown, unknown>,
  ): InteractionToolDiscovery {
    try {
      return discoverTools(this.#tools, context.services.sandbox, names, describe);
    } catch (error) {
      permitOf(context)?.refuse();
      throw error;
    }
  }

  /** Asserts the permission, validates the arguments, runs the tool and checks its outcome. */
  async call(
    call: ToolCall,
    context: WorkerContext<unknown, unknown>,
    options?: { readonly reportMistakes?: boolean },
  ): Promise<ExternalResult> {
    const permit = permitOf(context);
    // The next line then throws a `TypeError`, as the JavaScript package does.
    if (!call) permit?.refuse();
    // What goes as an argument spares the core a crossing to ask for it.
    const { id, name, arguments: args } = call;
    const tool = this.#tools.get(name);
    const { sandbox } = context.services;
    return await callTool(
      tool,
      tool?.validate,
      standardOf(tool?.inputSchema),
      sandbox,
      id,
      name,
      args,
      options?.reportMistakes,
      context,
      permit,
    );
  }
}
