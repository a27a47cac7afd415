/** What the assistant's model is told. */

import { readFileSync } from "node:fs";
import type { Library, Problem } from "./protocol.js";

const GUIDE = `You edit a Ditto agent.json: a JSON definition of Graphs of nodes, with an optional Loop over them.

Answer with one or two sentences that say what you changed, in the user's language, and then the WHOLE new definition in one \`\`\`json block. Change only what was asked, and keep ids and order. If the user only asks a question, or the change cannot be made, say so and give no block.

Rules:
- A node's expressions read "input", "config" and "nodes.<id>" of the nodes in its own "dependsOn" only. A Graph's "output" reads any of its nodes. With "forEach", they also read "item" and "index".
- Write {"$ref": "nodes.a.text"} for a value, and {"$template": "Dear \${input.name}"} to put values into a text.
- A node of "kind": "agent" talks with a model and its tools. Prefer it for any work of a model. Its value has "text", and with "outputFormat" also "output". Leave "model" out to use the configured one.
- "conditions" gate connections that exist. "when" reads "result" (the value of "from") and "input". A node behind a false condition is skipped, and a $ref to it gives its "default" or null.
- "loops" repeat the nodes from "entry" to "end", and carry nothing from round to round. To carry state, use the top-level "loop": each step runs a Graph, "assign" writes "state" from "result", and the last transition, and no other, has no "when".
- INFER and MEMORY nodes give {status, output, error}. Give them, and INTERACTION.ACT.TOOL, "require": {"path": "status", "equals": "success"}.
- Inputs: INFER.REASONING.SAMPLE {model: {model}, messages: [{role, content}]}, answered at output.message.content; INTERACTION.ACT.TOOL {call: {id, name, arguments}}; MEMORY.WRITE {memories: [{content, key?}]}; MEMORY.SEARCH {query, limit?}; MEMORY.GET {keys}; MEMORY.QUERY {limit?}; CONTEXT.LOAD {sources}.
- Use only the Node types, tools and MCP servers that the host has.`;

export function instructions(library: Library): string {
  const schema = readFileSync(new URL("runtime/agent.schema.json", import.meta.url), "utf8");
  return [
    GUIDE,
    `The JSON Schema of a definition:\n${JSON.stringify(JSON.parse(schema))}`,
    `The host has:\n${JSON.stringify(library)}`,
  ].join("\n\n");
}

export function listed(problems: readonly Problem[]): string {
  const line = ({ path, line, message, hint }: Problem) =>
    `- ${path || `line ${line}`}: ${message}${hint ? ` (${hint})` : ""}`;
  return `The compiler reports:\n${problems.map(line).join("\n")}`;
}

export function request(text: string, problems: readonly Problem[], wish: string): string {
  const reported = problems.length > 0 ? [listed(problems)] : [];
  return [`The definition:\n\`\`\`json\n${text}\n\`\`\``, ...reported, wish].join("\n\n");
}
