/** `/runs`. */

import type { Context } from "hono";
import type { ForkOptions, RunStatus } from "../../backends/runs/types.js";
import type { Env, Extension } from "../context.js";
import { invalid } from "../errors.js";
import { departureOf, eventStream, flag, wholeNumber } from "../http.js";
import type { ResumeRequest, ServerEvent, StartRequest } from "../runs.js";
import { BODIES, MAX_ROWS, MAX_RUNS, paths } from "./runs-paths.js";

export const runs: Extension = {
  paths,
  routes(app, { runs, readJson }) {
    /** Made before anything is changed, so that a mistake in the query changes nothing. */
    const readerFor = (c: Context<Env>) => {
      const [user, waits] = [c.get("user"), flag(c, "wait")];
      return (id: string): Promise<object> =>
        waits ? runs.wait(user, id, c.req.raw.signal) : runs.get(user, id);
    };

    app.post("/runs", async (c) => {
      const [read, body] = [readerFor(c), (await readJson(c, BODIES.start)) as object];
      const { id, isNew } = await runs.start(c.get("user"), { input: {}, ...body } as StartRequest);
      return c.json(await read(id), isNew ? 201 : 200);
    });
    app.get("/runs", async (c) => {
      const [status, after] = [c.req.query("status") as RunStatus, c.req.query("after")];
      const limit = wholeNumber(c, "limit", 1, MAX_RUNS);
      return c.json<object>(await runs.list(c.get("user"), { status, after, limit }));
    });
    app.get("/runs/:id", async (c) => {
      const showsDefinition = flag(c, "definition");
      const run = await readerFor(c)(c.req.param("id"));
      return c.json(showsDefinition ? { ...run, definition: Object(run).definition } : run);
    });
    for (const rows of ["calls", "boundaries"] as const) {
      app.get(`/runs/:id/${rows}`, async (c) => {
        const from = wholeNumber(c, "from", 0, Number.MAX_SAFE_INTEGER);
        const limit = wholeNumber(c, "limit", 1, MAX_ROWS) ?? 100;
        return c.json<object>(await runs[rows](c.get("user"), c.req.param("id"), { from, limit }));
      });
    }
    for (const [name, schema] of [
      ["decisions", BODIES.decide],
      ["resume", BODIES.resume],
    ] as const) {
      app.post(`/runs/:id/${name}`, async (c) => {
        const [read, id] = [readerFor(c), c.req.param("id")];
        await runs.resume(c.get("user"), id, (await readJson(c, schema)) as ResumeRequest);
        return c.json(await read(id));
      });
    }
    app.post("/runs/:id/cancel", async (c) => {
      const [read, id] = [readerFor(c), c.req.param("id")];
      await runs.cancel(c.get("user"), id);
      return c.json(await read(id));
    });
    app.post("/runs/:id/fork", async (c) => {
      const options = (await readJson(c, BODIES.fork)) as ForkOptions;
      return c.json<object, 201>(await runs.fork(c.get("user"), c.req.param("id"), options), 201);
    });

    app.get("/runs/:id/events", async (c) => {
      const [user, id] = [c.get("user"), c.req.param("id")];
      const { from, hasEnded } = positionOf(c);
      // An EventSource reconnects after every close, and only a 204 stops it.
      if (hasEnded && (await runs.hasEndedAt(user, id, from))) return c.body(null, 204);
      const { signal, onCancel } = departureOf(c);
      const events = await runs.follow(user, id, { from, signal });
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
    const data = `data: ${JSON.stringify(event)}\n\n`;
    if ("seq" in event) yield `id: ${count++}\n${data}`;
    else yield event.type === "end" ? `id: end-${count}\n${data}` : data;
  }
}
