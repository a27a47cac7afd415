/** What a new node of a built-in type starts with, and which paths its value is known to have. */

import type { Library } from "../../../../../js/cli/studio/protocol.js";
import { get, type Json, type JsonObject, keysOf, listOf, ref, textOf } from "../json/value.js";

interface Entry {
  readonly id: string;
  /** `given` reads the Graph's input, or the node before. */
  input(given: Json, model: Json): Json;
  /** The first is the one that is most often wanted. */
  readonly paths: readonly string[];
}

/** For where a text is needed. What the node before gives may be any JSON, which a template writes out. */
export function asText(given: Json): Json {
  const path = textOf(get(given, "$ref"));
  const isText = !path.startsWith("nodes.") || /^nodes\..+\.(text|content|summary)$/.test(path);
  return isText ? given : { $template: `\${${path}}` };
}

const asked = (given: Json) => [{ role: "user", content: asText(given) }];
const answered = (given: Json) => ({ role: "assistant", content: asText(given) });
const cacheKey = (given: Json) => ({ scope: "default", key: asText(given) });
const reported = (...paths: string[]) => [
  ...paths.map((path) => `output.${path}`),
  ...["output", "status", "error"],
];

export const CATALOG = {
  "INFER.REASONING.SAMPLE": {
    id: "ask",
    input: (given, model) => ({ model, messages: asked(given) }),
    paths: reported("message.content", "message", "structuredContent", "actionRequests", "usage"),
  },
  "INFER.REASONING.TRAJECTORY": {
    id: "reason",
    input: (given, model) => ({ model, messages: asked(given), strategy: { name: "cot" } }),
    paths: reported("result.content", "result", "steps", "status", "stopReason"),
  },
  "INFER.REASONING.REFLECT": {
    id: "reflect",
    input: (given, model) => ({ model, mode: "critique", target: { result: answered(given) } }),
    paths: reported("assessment.summary", "assessment.passed", "issues", "revisedResult"),
  },
  "INFER.REASONING.DELIBERATE": {
    id: "choose",
    input: (given, model) => ({ model, candidates: [{ id: "first", result: answered(given) }] }),
    paths: reported("result.content", "result", "selectedCandidateIds", "decisionSummary"),
  },
  "INFER.CACHE.LOOKUP": {
    id: "cached",
    input: (given) => ({ key: cacheKey(given) }),
    paths: ["output", "output.hit", "output.value", "status", "error"],
  },
  "INFER.CACHE.WRITE": {
    id: "cache",
    input: (given) => ({ key: cacheKey("key"), value: given }),
    paths: reported("written"),
  },
  "INFER.CACHE.INVALIDATE": {
    id: "invalidate",
    input: (given) => ({ selector: { type: "key", key: cacheKey(given) } }),
    paths: reported("invalidated"),
  },
  "MEMORY.GET": { id: "get", input: (given) => ({ keys: [given] }), paths: reported() },
  "MEMORY.QUERY": {
    id: "query",
    input: () => ({ limit: 10 }),
    paths: reported("items", "nextCursor"),
  },
  "MEMORY.SEARCH": { id: "recall", input: (query) => ({ query, limit: 5 }), paths: reported() },
  "MEMORY.WRITE": {
    id: "remember",
    input: (content) => ({ memories: [{ content }] }),
    paths: reported(),
  },
  "MEMORY.UPDATE": {
    id: "revise",
    input: (content) => ({ memories: [{ id: ref("input.id"), content }] }),
    paths: reported(),
  },
  "MEMORY.DELETE": {
    id: "forget",
    input: (given) => ({ ids: [given] }),
    paths: reported("deleted"),
  },
  "CONTEXT.LOAD": {
    id: "load",
    input: (given) => ({ sources: asked(given) }),
    paths: ["", "items"],
  },
  "CONTEXT.SELECT": {
    id: "select",
    input: (context) => ({ context, purpose: "infer" }),
    paths: ["context", "context.items", "selectedItemIds"],
  },
  "CONTEXT.UPDATE": {
    id: "update",
    input: (context) => ({ context, add: [] }),
    paths: ["", "items"],
  },
  "CONTEXT.COMPRESS": {
    id: "compress",
    input: (context) => ({ context, maxItems: 20 }),
    paths: ["", "items"],
  },
  "INTERACTION.ACT.TOOL": {
    id: "call",
    input: () => ({ call: { id: "call", name: "", arguments: {} } }),
    paths: ["", "content", "structuredContent", "status", "error"],
  },
  "INTERACTION.ACT.MCP": {
    id: "mcp",
    input: () => ({ operation: "discover" }),
    paths: ["", "result", "result.content", "result.status", "capabilities"],
  },
  "INTERACTION.OBSERVE": {
    id: "observe",
    input: (result) => ({ result }),
    paths: ["", "message", "status"],
  },
  "INTERACTION.OUTPUT": {
    id: "deliver",
    input: (given) => ({ deliveryId: "answer", message: answered(given) }),
    paths: ["", "status"],
  },
} satisfies Record<string, Entry>;

export type KnownType = keyof typeof CATALOG;

const AGENT_PATHS = ["text", "output", "messages", "stopReason", "error", "usage", "cost"];

const entryOf = (type: string): Entry | undefined =>
  Object.hasOwn(CATALOG, type) ? CATALOG[type as KnownType] : undefined;

/** References to a node's value and into it, the most useful first. */
export function pathsOf(node: Json | undefined): string[] {
  const own =
    get(node, "kind") === "agent" ? AGENT_PATHS : entryOf(textOf(get(node, "type")))?.paths;
  const fields = keysOf(get(node, "outputFormat", "schema", "properties"));
  const paths = [...(own ?? []), ...fields.map((field) => `output.${field}`), ""];
  const isList = get(node, "forEach") !== undefined;
  return (isList ? ["", "length"] : paths).map(
    (path) => `nodes.${textOf(get(node, "id"))}${path && `.${path}`}`,
  );
}

export const resultOf = (node: Json | undefined) => pathsOf(node)[0] as string;

/** These report a failure in their value, and would otherwise let the run go on. */
const REPORTING = /^(INFER|MEMORY|RETRIEVAL)\.|^INTERACTION\.ACT\.TOOL$/;

export function nodeOfType(type: string, given: Json, library: Library): JsonObject {
  const entry = entryOf(type);
  return {
    id: entry?.id ?? (type.split(".").at(-1) as string).toLowerCase(),
    type,
    input: entry ? entry.input(given, { ...(library.model ?? { model: "" }) }) : given,
    ...(REPORTING.test(type) && { require: { path: "status", equals: "success" } }),
  };
}

/** Each argument that the tool needs is read from the Graph's input. */
export function nodeOfTool(tool: Library["tools"][number], library: Library): JsonObject {
  const id = tool.name.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_");
  const required = listOf(tool.inputSchema.required as Json).map(textOf);
  const given = Object.fromEntries(required.map((name) => [name, ref(`input.${name}`)]));
  const input = { call: { id, name: tool.name, arguments: given } };
  return { ...nodeOfType("INTERACTION.ACT.TOOL", null, library), id, input };
}
