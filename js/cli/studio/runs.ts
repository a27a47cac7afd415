/** The studio's views of runs: a list that names them, and each run with what is needed to draw it. */

import { createHash } from "node:crypto";
import type { PageOptions, RunStatus } from "../../backends/runs/types.js";
import type { App, ServerContext, User } from "../../server/context.js";
import type { ServedSummary } from "../../server/views.js";
import { packed } from "../report/html.js";
import { chartOf, judged } from "../report/recording.js";
import type { ListedRun, RunList, RunUpdate } from "./protocol.js";

const [RUNS_A_PAGE, ITEMS_A_PAGE, TITLE_LENGTH] = [50, 100, 120];
/** No index leads from a thread to its runs, so its turns are looked for among this many. */
const SEARCHED_RUNS = 1000;

export function addRunRoutes(app: App, server: ServerContext): void {
  const { agents, runs, HttpError } = server;
  const listed = lister(server);

  app.get("/studio/runs", async (c) => {
    const [user, { status, after, thread }] = [c.get("user"), c.req.query()];
    const page = await runs.list(user, {
      limit: thread === undefined ? RUNS_A_PAGE : SEARCHED_RUNS,
      ...(status && { status: status as RunStatus }),
      ...(after && { after }),
    });
    const all = await listed(user, page.runs);
    const turns = all.filter((run) => run.thread === thread);
    return c.json<RunList>(thread === undefined ? { runs: all, next: page.next } : { runs: turns });
  });

  app.get("/studio/runs/:id", async (c) => {
    const [user, id, known] = [c.get("user"), c.req.param("id"), c.req.query()];
    const from = (name: string) => {
      const place = known[name] ?? "0";
      if (/^\d{1,15}$/.test(place)) return Number(place);
      throw new HttpError(400, "INVALID_INPUT", `${name} must be a whole number`);
    };
    // The run comes first, so that one which has stopped is never sent without its last calls.
    const { definition, metadata: _, origin: __, ...run } = await runs.get(user, id);
    const served = agents.list().find((it) => it.compiled.definition.id === run.agentId);
    const revision = digest(definition);
    const isOutdated = served !== undefined && digest(served.compiled.definition) !== revision;
    const state = digest([run.status, run.updatedAt, revision, isOutdated]);
    if (run.status !== "running" && known.state === state) return c.body(null, 204);

    const calls = await tailOf(
      from("calls"),
      async (page) => {
        const { calls, next } = await runs.calls(user, id, page);
        return { items: calls.map(judged), next };
      },
      (call) => call.status !== "started",
      run.callCount - from("settled"),
    );
    const boundaries = await tailOf(from("boundaries"), async (page) => {
      const { boundaries, next } = await runs.boundaries(user, id, page);
      return { items: boundaries, next };
    });
    const update: RunUpdate = {
      run,
      chart: known.revision === revision ? undefined : chartOf(definition),
      calls: calls.tail,
      boundaries: boundaries.tail,
      isOutdated,
      known: {
        revision,
        state,
        calls: calls.from,
        settled: from("settled") + calls.tail.settled,
        boundaries: boundaries.from,
      },
    };
    return c.body(packed(update), 200, { "content-type": "application/json" });
  });
}

/** All from a place in the journal on, about `expected` items, and the place of the first page that may still change. */
async function tailOf<Item>(
  start: number,
  read: (page: PageOptions) => Promise<{ items: Item[]; next: number | undefined }>,
  isSettled: (item: Item) => boolean = () => true,
  expected = 0,
) {
  const items: Item[] = [];
  let [from, settled] = [start, 0];
  for (let place: number | undefined = start; place !== undefined; ) {
    // Pages get shorter towards the end, so that few are read and little is read again.
    const limit = Math.max(ITEMS_A_PAGE, (expected - items.length) >> 1);
    const { items: page, next } = await read({ from: place, limit });
    for (const item of page) items.push(item);
    if (from === place && next !== undefined && page.every(isSettled)) {
      [from, settled] = [next, items.length];
    }
    place = next;
  }
  return { tail: { items, settled }, from };
}

/** A summary has no input. That never changes, so it is read once for each run. */
function lister({ runs }: ServerContext) {
  const headings = new Map<string, Pick<ListedRun, "title" | "thread">>();
  return async (user: User, summaries: readonly ServedSummary[]) => {
    if (headings.size > 10 * SEARCHED_RUNS) headings.clear();
    const listed: ListedRun[] = [];
    for (const { metadata: _, ...summary } of summaries) {
      const key = JSON.stringify([user, summary.id, summary.createdAt]);
      const heading = headings.get(key) ?? headingOf((await runs.get(user, summary.id)).input);
      headings.set(key, heading);
      listed.push({ ...summary, ...heading });
    }
    return listed;
  };
}

function headingOf(input: unknown): Pick<ListedRun, "title" | "thread"> {
  const { message = input, thread } = Object(input);
  const text = typeof message === "string" ? message : JSON.stringify(message ?? null);
  const isEmpty = text === "{}" || text === "null";
  return {
    // A slice would keep the whole text alive.
    title: isEmpty ? "" : [...text.slice(0, TITLE_LENGTH)].join(""),
    thread: message !== input && typeof thread === "string" ? thread : undefined,
  };
}

const digest = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("base64url");
