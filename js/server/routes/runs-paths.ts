/** The description of `/runs`. Its bodies are checked against these very schemas. */

import {
  ANY,
  COUNT,
  FLAG,
  json,
  listOf,
  named,
  only,
  operation,
  parameter,
  record,
  STATUSES,
  TEXT,
} from "../openapi.js";
import { RUN_ID } from "../views.js";

export const [MAX_RUNS, MAX_ROWS] = [500, 1000];

const NEW_ID = { ...TEXT, pattern: RUN_ID.source, description: "Random by default" };
const byCall = (...answers: object[]) => ({
  type: "object",
  additionalProperties: { anyOf: answers },
});

export const BODIES = {
  start: only({
    "agent?": { ...TEXT, description: "Needed if more than one is served" },
    "input?": { description: "The run's input, an empty object by default" },
    "id?": NEW_ID,
    "metadata?": { description: "Any JSON to keep with the run" },
  }),
  decide: only({
    "approvals?": byCall(FLAG, only({ output: ANY })),
    "resolutions?": byCall(only({ output: ANY }), only({ retry: { const: true } })),
  }),
  resume: only({
    "allowChangedDefinition?": { ...FLAG, description: "Go on under the served definition" },
  }),
  fork: only({
    "id?": NEW_ID,
    "iteration?": { ...COUNT, description: "The boundary. Defaults to the last" },
    "update?": { type: "object", description: "New values for keys of the state" },
  }),
};

const ID = parameter("path", "id", TEXT, "The run");
const WAIT = parameter("query", "wait", FLAG, "Answer only when the run has stopped");
const limit = (maximum: number) =>
  parameter("query", "limit", { type: "integer", minimum: 1, maximum }, "At most this many");
const PAGE = [ID, parameter("query", "from", COUNT, "The last page's next"), limit(MAX_ROWS)];
const EVENT_ID = { ...TEXT, pattern: "^(end-)?[0-9]{1,15}$" };
const EVENT = { ...TEXT, contentMediaType: "application/json", contentSchema: named("Event") };
const run = (description: string) => json(description, named("Run"));

export const paths = {
  "/runs": {
    post: operation("startRun", "Start a run, which goes on after this request", {
      parameters: [WAIT],
      body: BODIES.start,
      responses: { 201: run("It is stored"), 200: run("This request was made before") },
    }),
    get: operation("listRuns", "The user's runs", {
      parameters: [
        parameter("query", "status", { enum: STATUSES }, "Only those with this status"),
        parameter("query", "after", TEXT, "The last page's next"),
        limit(MAX_RUNS),
      ],
      responses: {
        200: json("Newest first", record({ runs: listOf(named("RunSummary")), "next?": TEXT })),
      },
    }),
  },
  "/runs/{id}": {
    get: operation("getRun", "A run", {
      parameters: [ID, WAIT, parameter("query", "definition", FLAG, "Include its definition")],
      responses: { 200: run("The run") },
    }),
  },
  "/runs/{id}/calls": {
    get: operation("listCalls", "A run's calls, with their inputs and outputs", {
      parameters: PAGE,
      responses: {
        200: json("As they started", record({ calls: listOf(named("Call")), "next?": COUNT })),
      },
    }),
  },
  "/runs/{id}/boundaries": {
    get: operation("listBoundaries", "A run's state after each Graph", {
      parameters: PAGE,
      responses: {
        200: json("In order", record({ boundaries: listOf(named("Boundary")), "next?": COUNT })),
      },
    }),
  },
  "/runs/{id}/events": {
    get: operation("followRun", "A run's events from its start, until it stops", {
      parameters: [
        ID,
        parameter("header", "Last-Event-ID", EVENT_ID, "Only what follows the event with this id"),
        parameter("query", "after", EVENT_ID, "The same, where no header can be sent"),
      ],
      responses: {
        200: {
          description: "Server-sent events. Rejoin if the last is not end",
          content: { "text/event-stream": { schema: record({ "id?": EVENT_ID, data: EVENT }) } },
        },
        204: { description: "Nothing has happened since the end that was named" },
      },
    }),
  },
  "/runs/{id}/decisions": {
    post: operation("decide", "Answer calls that wait, by their ids, and go on", {
      parameters: [ID, WAIT],
      body: BODIES.decide,
      responses: { 200: run("The decisions are stored") },
    }),
  },
  "/runs/{id}/resume": {
    post: operation("resumeRun", "Go on with a run that is paused, interrupted or has failed", {
      parameters: [ID, WAIT],
      body: BODIES.resume,
      responses: { 200: run("It goes on") },
    }),
  },
  "/runs/{id}/cancel": {
    post: operation("cancelRun", "End a run for good, unless it has completed", {
      parameters: [ID, WAIT],
      responses: { 200: run("It is running until its calls have stopped") },
    }),
  },
  "/runs/{id}/fork": {
    post: operation("forkRun", "Copy a run as it was at a boundary", {
      parameters: [ID],
      body: BODIES.fork,
      responses: { 201: run("The copy, which is paused") },
    }),
  },
};
