/** An Agent as an MCP tool: how it is described, and what a call of it gives. */

import type { AgentDefinition, AgentGraph } from "../../../runtime/agent/definition.js";
import { HttpError, invalid } from "../../errors.js";
import { checkJson } from "../../http.js";
import type { Answer } from "../answer.js";
import { type Fields, isObject } from "../fields.js";

export interface Tool {
  name: string;
  description: string;
  inputSchema: Fields & { type: "object" };
}

export interface ToolResult {
  content: { type: "text"; text: string }[];
  structuredContent?: Fields;
  isError?: boolean;
}

/** A definition describes itself in `config.mcp`. Its instructions are not a client's to read. */
export function toolOf(definition: AgentDefinition): Tool {
  const { id } = definition;
  const { description, inputSchema } = settingsOf(definition);
  return {
    name: id,
    description: typeof description === "string" ? description : `Asks the agent ${id}`,
    inputSchema: {
      ...(isObject(inputSchema) ? inputSchema : schemaOf(definition)),
      type: "object",
    },
  };
}

const settingsOf = ({ config }: AgentDefinition): Fields =>
  isObject(config) && isObject(config.mcp) ? config.mcp : {};

/** A model writes the arguments. A list in place of a text would put any messages in a thread. */
export function checkArguments(definition: AgentDefinition, input: Fields): void {
  const { inputSchema } = settingsOf(definition);
  try {
    // Only the run knows for certain which of the fields that it may read are needed.
    checkJson(
      isObject(inputSchema) ? inputSchema : { ...schemaOf(definition), required: [] },
      input,
    );
  } catch (error) {
    throw invalid((error as Error).message.replace(/^The body/, "The input"));
  }
}

/** What an agent node does with a field that it reads as a whole. */
const AGENT_FIELDS = {
  input: { type: "string", description: "What to ask or tell the agent" },
  thread: {
    type: "string",
    description: "Names a conversation. Calls with the same name continue it",
  },
};

/** The fields of the run's input that the definition reads. */
function schemaOf({ graphs, loop }: AgentDefinition): Fields {
  const main = graphs.main as AgentGraph;
  const properties = new Map<string, object>();
  const required = new Set<string>();
  const note = (path: string, isRequired: boolean) => {
    const [root, name] = path.split(".");
    if (root !== "input" || name === undefined) return;
    properties.set(name, {});
    if (isRequired) required.add(name);
  };
  // Where a branch may be left out, so may what it reads.
  visit(loop ?? main, !loop && !main.conditions?.length, note);
  for (const node of loop ? [] : main.nodes) {
    if (node.kind !== "agent") continue;
    for (const key of ["input", "thread"] as const) {
      const value: unknown = node[key];
      const name = isObject(value) && /^input\.([\w-]+)$/.exec(String(value.$ref))?.[1];
      if (name) properties.set(name, AGENT_FIELDS[key]);
    }
  }
  return { properties: Object.fromEntries(properties), required: [...required] };
}

function visit(value: unknown, isSure: boolean, note: (path: string, isRequired: boolean) => void) {
  if (typeof value !== "object" || value === null || "$literal" in value) return;
  const { $ref, $template, $op } = value as Fields;
  const hasDefault = "default" in value;
  if (typeof $ref === "string") note($ref, isSure && !hasDefault);
  if (typeof $template === "string")
    for (const [, path = ""] of $template.matchAll(/(?<!\$)\$\{([\w.-]+)\}/g)) note(path, isSure);
  const isLazy = hasDefault || $op === "if" || $op === "and" || $op === "or";
  for (const inner of Object.values(value)) visit(inner, isSure && !isLazy, note);
}

/** A failure is a result too, so that the model which called the tool can read it. */
export function resultOf(outcome: Answer | HttpError): ToolResult {
  if (outcome instanceof HttpError) {
    const { code, message, extra } = outcome;
    const structuredContent = { error: { code, message, ...extra } };
    return { content: [{ type: "text", text: message }], structuredContent, isError: true };
  }
  const { text, data } = outcome;
  return { content: [{ type: "text", text }], ...(isObject(data) && { structuredContent: data }) };
}
