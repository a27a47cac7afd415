/** Holds the host's tools by name. `src/workers/interaction/tool.rs` calls them. */

import { nativeFunction, nativeTask } from "../../bridge/index.js";
import type {
  ExternalResult,
  JsonObject,
  ToolCall,
  ToolDefinition,
} from "../../contracts/index.js";
import type { Sandbox } from "../../runtime/sandbox/index.js";
import type { WorkerContext } from "../node/context.js";

/** What a tool answers. A business failure is an outcome; whatever it throws rejects the call. */
export type ToolExecutionOutcome = Omit<ExternalResult, "callId" | "source">;

/** A tool's declaration together with its implementation. */
export interface RegisteredTool extends ToolDefinition {
  /** Throws to refuse the arguments. Nothing else enforces `inputSchema`. */
  validate(args: JsonObject): void;
  execute(
    args: JsonObject,
    context: WorkerContext<unknown, unknown>,
  ): Promise<ToolExecutionOutcome>;
}

type Tools = Map<string, RegisteredTool>;

const checkName = nativeFunction<(tools: Tools, name: string) => void>("interaction.checkToolName");
const definitions = nativeFunction<(tools: RegisteredTool[]) => ToolDefinition[]>(
  "interaction.toolDefinitions",
);
const callTool =
  nativeTask<
    (
      tool: RegisteredTool | undefined,
      sandbox: Sandbox,
      id: string,
      name: string,
      args: JsonObject,
      context: object,
    ) => Promise<ExternalResult>
  >("interaction.callTool");

/** Named tools. A Worker uses its registry live, so a change applies to the next call. */
export class ToolRegistry {
  readonly #tools: Tools = new Map();

  /**
   * Adds `tool`, and returns a function that removes it and says whether it was still there.
   * @throws if the name is taken, or is not 1 to 64 letters, digits, `_` and `-`.
   */
  register(tool: RegisteredTool): () => boolean {
    const tools = this.#tools;
    const { name } = tool;
    checkName(tools, name);
    tools.set(name, tool);
    return () => tools.get(name) === tool && tools.delete(name);
  }

  /** The tools that the context's Sandbox allows, in the order of registration. */
  list({ services }: Pick<WorkerContext, "services">): readonly ToolDefinition[] {
    const tools = [...this.#tools.values()];
    return definitions(tools.filter(({ name }) => services.sandbox.allows("tools", name)));
  }

  /** Asserts the permission, validates the arguments, runs the tool and checks its outcome. */
  async call(call: ToolCall, context: WorkerContext<unknown, unknown>): Promise<ExternalResult> {
    // What goes as an argument spares the core a crossing to ask for it.
    const { id, name, arguments: args } = call;
    return await callTool(this.#tools.get(name), context.services.sandbox, id, name, args, context);
  }
}
