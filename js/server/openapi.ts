/** `/openapi.json`, and the words in which routes describe themselves. */

import type { RunStatus } from "../backends/runs/types.js";
import type { Extension } from "./context.js";

declare const PACKAGE_VERSION: string;

export const [TEXT, NUMBER, FLAG] = [{ type: "string" }, { type: "number" }, { type: "boolean" }];
export const COUNT = { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER };
/** Any JSON. */
export const ANY = {};

export const STATUSES = [
  "pending",
  "running",
  "interrupted",
  "paused",
  "suspended",
  "failed",
  "completed",
  "cancelled",
] satisfies RunStatus[];

export const named = (name: keyof typeof SCHEMAS) => reference(name);
export const listOf = (items: object) => ({ type: "array", items });

function reference(name: string) {
  return { $ref: `#/components/schemas/${name}` };
}

/** A key that ends in `?` is optional. */
export function record(fields: Record<string, object>) {
  const properties = Object.entries(fields).map(([key, it]) => [key.replace(/\?$/, ""), it]);
  const required = Object.keys(fields).filter((key) => !key.endsWith("?"));
  return { type: "object", properties: Object.fromEntries(properties), required };
}

/** For a request, in which a mistyped key must not go unnoticed. */
export function only(fields: Record<string, object>) {
  return { ...record(fields), additionalProperties: false };
}

export function json(description: string, schema: object) {
  return { description, content: { "application/json": { schema } } };
}

export function parameter(place: string, name: string, schema: object, description: string) {
  return { in: place, name, schema, description, required: place === "path" };
}

export interface Operation {
  readonly parameters?: readonly object[];
  readonly body?: object;
  readonly responses: Readonly<Record<number, object>>;
}

export function operation(operationId: string, summary: string, details: Operation) {
  const { body, responses, ...rest } = details;
  const required = Object(body).required?.length > 0;
  const error = { $ref: "#/components/responses/Error" };
  return {
    operationId,
    summary,
    ...rest,
    ...(body && { requestBody: { ...json("The request", body), required } }),
    responses: { ...responses, "4XX": error, "5XX": error },
  };
}

const SPENT = { "usage?": reference("Usage"), "cost?": NUMBER };
const PLACE = { iteration: COUNT, graphId: TEXT, nodeId: TEXT, node: TEXT };
const SUMMARY = {
  id: TEXT,
  agentId: TEXT,
  status: { enum: STATUSES },
  createdAt: { ...COUNT, description: "Milliseconds since the epoch, as are all times" },
  updatedAt: COUNT,
  iteration: { ...COUNT, description: "Graphs finished so far" },
  callCount: COUNT,
  usage: reference("Usage"),
  "cost?": NUMBER,
  "cancelRequested?": FLAG,
  "metadata?": ANY,
  "forkedFrom?": record({ id: TEXT, iteration: COUNT }),
  "error?": reference("Failure"),
};
const event = (types: string[], fields: Record<string, object>) =>
  record({ type: { enum: types }, ...fields });
const callEvent = (types: string[], fields: Record<string, object>) =>
  event(types, { seq: COUNT, ...PLACE, ...fields });

const SCHEMAS = {
  Error: record({ error: record({ code: TEXT, message: TEXT }) }),
  Failure: record({ name: TEXT, message: TEXT, "code?": TEXT }),
  Usage: record({ "inputTokens?": NUMBER, "outputTokens?": NUMBER, "totalTokens?": NUMBER }),
  WaitingCall: record({ id: TEXT, node: TEXT, "input?": ANY }),
  RunSummary: record(SUMMARY),
  Run: record({
    ...SUMMARY,
    input: ANY,
    "result?": ANY,
    suspended: { ...listOf(reference("WaitingCall")), description: "These wait for approvals" },
    uncertain: { ...listOf(reference("WaitingCall")), description: "These wait for resolutions" },
    "decided?": listOf(TEXT),
    "definition?": { type: "object" },
  }),
  Call: record({
    ...PLACE,
    attempt: COUNT,
    status: { enum: ["started", "finished", "failed", "skipped", "answered"] },
    startedAt: NUMBER,
    "endedAt?": NUMBER,
    "input?": ANY,
    "output?": ANY,
    "error?": reference("Failure"),
    ...SPENT,
  }),
  Boundary: record({
    iteration: COUNT,
    step: TEXT,
    state: { type: "object" },
    result: ANY,
    "update?": { type: "object" },
  }),
  Event: {
    oneOf: [
      callEvent(["node.started"], { at: NUMBER, attempt: COUNT, "input?": ANY }),
      callEvent(["node.finished"], { at: NUMBER, output: ANY, ...SPENT }),
      callEvent(["node.failed"], {
        at: NUMBER,
        error: reference("Failure"),
        "output?": ANY,
        ...SPENT,
      }),
      callEvent(["node.skipped"], { at: NUMBER }),
      callEvent(["node.suspended"], { "input?": ANY }),
      callEvent(["node.decided"], {
        at: NUMBER,
        id: TEXT,
        decision: { enum: ["approve", "retry", "output"] },
        "input?": ANY,
        "output?": ANY,
      }),
      event(["boundary"], { seq: COUNT, iteration: COUNT, step: TEXT }),
      event(["updated", "redefined"], { seq: COUNT }),
      event(["text_delta", "reasoning_delta"], { ...PLACE, offset: COUNT, delta: TEXT }),
      event(["end"], { run: reference("Run") }),
    ],
  },
};

export function describe(extensions: readonly Extension[], basePath: string): object {
  const health = operation("health", "Whether the server takes new runs", {
    responses: { 200: json("It does", record({ status: { const: "ok" } })) },
  });
  const agents = operation("listAgents", "The Agents that are served", {
    responses: { 200: json("Their ids", record({ agents: listOf(record({ id: TEXT })) })) },
  });
  return {
    openapi: "3.1.0",
    info: { title: "Ditto", version: PACKAGE_VERSION },
    servers: [{ url: basePath || "/" }],
    security: [{ bearer: [] }],
    paths: Object.assign(
      { "/health": { get: { ...health, security: [] } }, "/agents": { get: agents } },
      ...extensions.map(({ paths }) => paths),
    ),
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
      responses: { Error: json("The request was refused, or failed", named("Error")) },
      schemas: SCHEMAS,
    },
  };
}
