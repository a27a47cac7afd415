/** `/runs`. */

import type { Context } from "hono";
import type { ForkOptions, RunStatus } from "../../backends/runs/types.js";
import { safeJson } from "../../internal/index.js";
import type { Env, Extension } from "../context.js";
import { drained, invalid } from "../errors.js";
import { departureOf, eventStream } from "../event-stream.js";
import { flag, sendJson, wholeNumber } from "../http.js";
import type { ResumeRequest, ServerEvent, StartRequest } from "../runs.js";
import { BODIES, MAX_ROWS, MAX_RUNS, paths } from "./runs-paths.js";

export const runs: Extension = {
  paths,
  routes(app, { runs, readJson }) {
    /** Gives the run whose id `act` gives. A refusal of the query, or to wait, comes before that. */
    const readAfter = async (c: Context<Env>, act: () => Promise<string>) => {
      const user = c.get("user");
      if (!flag(c, "wait")) return runs.get(user, await act());
      return runs.admit(user, async () => runs.wait(user, await act(), c.req.raw.signal));
    };

    app.post("/runs", async (c) => {
      const request = {
        input: {},
        ...((await readJson(c, BODIES.start)) as object),
      } as StartRequest;
      let started: { id: string; isNew: boolean } | undefined;
      const run = await readAfter(c, async () => {
        started = await runs.start(c.get("user"), request);
        return started.id;
      }).catch((error) => {
        const isUnrepeatable = request.id === undefined && error?.code === "DRAINING";
        throw started && isUnrepeatable ? drained(started.id) : error;
      });
      return sendJson(c, run, started?.isNew ? 201 : 200);
    });
    app.get("/runs", async (c) => {
      const [status, after] = [c.req.query("status") as RunStatus, c.req.query("after")];
      const limit = wholeNumber(c, "limit", 1, MAX_RUNS);
      return c.json<object>(await runs.list(c.get("user"), { status, after, limit }));
    });
    app.get("/runs/:id", async (c) => {
      const showsDefinition = flag(c, "definition");
      const run = await readAfter(c, async () => c.req.param("id"));
      return sendJson(c, showsDefinition ? { ...run, definition: run.definition } : run);
    });
    for (const rows of ["calls", "boundaries"] as const) {
      app.get(`/runs/:id/${rows}`, async (c) => {
        const from = wholeNumber(c, "from", 0, Number.MAX_SAFE_INTEGER);
        const limit = wholeNumber(c, "limit", 1, MAX_ROWS) ?? 100;
        return sendJson(c, await runs[rows](c.get("user"), c.req.param("id"), { from, limit }));
      });
    }
    for (const [name, schema] of [
      ["decisions", BODIES.decide],
      ["resume", BODIES.resume],
    ] as const) {
      app.post(`/runs/:id/${name}`, async (c) => {
        const [id, request] = [c.req.param("id"), (await readJson(c, schema)) as ResumeRequest];
        const resume = () => runs.resume(c.get("user"), id, request).then(() => id);
        return sendJson(c, await readAfter(c, resume));
      });
    }
    app.post("/runs/:id/cancel", async (c) => {
      const id = c.req.param("id");
      return sendJson(c, await readAfter(c, () => runs.cancel(c.get("user"), id).then(() => id)));
    });
    app.post("/runs/:id/fork", async (c) => {
      const options = (await readJson(c, BODIES.fork)) as ForkOptions;
      return sendJson(c, await runs.fork(c.get("user"), c.req.param("id"), options), 201);
    });

    app.get("/runs/:id/events", async (c) => {
      const [user, id] = [c.get("user"), c.req.param("id")];
      const { from, hasEnded } = positionOf(c);
      // An EventSource reconnects after every close, and only a 204 stops it.
      if (hasEnded && (await runs.hasEndedAt(user, id, from))) return c.body(null, 204);
      const { signal, onCancel } = departureOf(c);
      const events = await runs.admit(user, () => runs.follow(user, id, { from, signal }));
      return eventStream(framesOf(events, from), {}, onCancel);
    });
  },
};

/** An event's id is its `seq`, and that of an end is `end-` and the number of events before it. */
function positionOf(c: Context): { from: number; hasEnded: boolean } {
  const [header, query] = [c.req.header("last-event-id"), c.req.query("after")];
  if ([header, query].some((id) => id !== undefined && !/^(end-)?\d{1,15}$/.test(id)))
    throw invalid("Last-Event-ID and after take the id of an event");
  const last = header ?? query ?? "-1";
  const hasEnded = last.startsWith("end-");
  return { from: hasEnded ? Number(last.slice(4)) : Number(last) + 1, hasEnded };
}

async function* framesOf(events: AsyncIterable<ServerEvent>, from: number) {
  // Some hosts send no headers before the first bytes.
  yield "retry: 1000\n\n";
  let count = from;
  for await (const event of events) {
    const data = `data: ${safeJson(event)}\n\n`;
    if ("seq" in event) yield `id: ${count++}\n${data}`;
    else yield event.type === "end" ? `id: end-${count}\n${data}` : data;
  }
}
