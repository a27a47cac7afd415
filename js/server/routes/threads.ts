/** `/threads`: the conversations that agent nodes keep. */

import type { Context } from "hono";
import type { Env, Extension } from "../context.js";
import { HttpError } from "../errors.js";
import { sendJson } from "../http.js";
import { COUNT, json, listOf, operation, parameter, record, TEXT } from "../openapi.js";

const AGENT = parameter("query", "agent", TEXT, "Whose Memory. Defaults to the first that has one");
const OF_THREAD = [parameter("path", "id", TEXT, "The thread"), AGENT];
const SUMMARY = record({ id: TEXT, turns: COUNT });

const notFound = () => new HttpError(404, "THREAD_NOT_FOUND", "There is no such thread");

export const threads: Extension = {
  routes(app, { agents }) {
    const threadsOf = (c: Context<Env>) => agents.threads(c.get("user"), c.req.query("agent"));
    app.get("/threads", async (c) => c.json({ threads: await threadsOf(c).list() }));
    app.get("/threads/:id", async (c) => {
      const id = c.req.param("id");
      const messages: unknown[] = await threadsOf(c).read(id);
      if (messages.length === 0) throw notFound();
      return sendJson(c, { id, messages });
    });
    app.delete("/threads/:id", async (c) => {
      const id = c.req.param("id");
      const turns = await threadsOf(c).delete(id);
      if (turns === 0) throw notFound();
      return c.json({ id, turns });
    });
  },
  paths: {
    "/threads": {
      get: operation("listThreads", "The user's threads", {
        parameters: [AGENT],
        responses: { 200: json("In order of id", record({ threads: listOf(SUMMARY) })) },
      }),
    },
    "/threads/{id}": {
      get: operation("getThread", "A thread's messages", {
        parameters: OF_THREAD,
        responses: {
          200: json("Oldest first", record({ id: TEXT, messages: listOf(record({ role: TEXT })) })),
        },
      }),
      delete: operation("deleteThread", "Delete a thread. The runs that made it stay", {
        parameters: OF_THREAD,
        responses: { 200: json("What it had", SUMMARY) },
      }),
    },
  },
};
