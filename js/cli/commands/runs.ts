/** `ditto runs`. */

import { existsSync } from "node:fs";
import type { RecordedBoundary, RecordedCall, Run, RunSummary } from "../../backends/index.js";
import { defineCommand, wholeNumber } from "../command.js";
import { Exit, failureIn, UsageError } from "../failure.js";
import { boundariesOf, callsOf } from "../journal.js";
import { nextSteps } from "../run/outcome.js";
import { toolCallOf } from "../run/tool-call.js";
import {
  STATUS_OPTION,
  STORE_OPTION,
  statusOf,
  storePath,
  storeWords,
  withStore,
} from "../store.js";
import { columns, duration, preview, printable, stderr, stdout } from "../terminal.js";

export const runs = defineCommand({
  summary: "List the runs, newest first, or show one",
  operands: ["[ID]"],
  options: {
    ...STATUS_OPTION,
    limit: { value: "N", help: "At most this many (default: 50)" },
    calls: { help: "List the calls of ID. With --json, each has its input and output" },
    ...STORE_OPTION,
  },
  async run([id], options) {
    if (options.calls) {
      if (id === undefined) throw new UsageError("--calls needs an ID", "see: ditto runs");
      await withStore(options, (store) =>
        (options.json ? writeCalls : listCalls)(callsOf(store, id)),
      );
      return Exit.Done;
    }
    if (id !== undefined) {
      await withStore(options, async (store) => {
        const run = await store.get(id);
        if (options.json) return stdout.json({ ...run, boundaries: await store.boundaries(id) });
        const shown = await details(run, boundariesOf(store, id));
        stdout.line([shown, ...nextSteps(run, storeWords(options))].join("\n"));
      });
      return Exit.Done;
    }
    const filter = { limit: wholeNumber("limit", options.limit ?? "50"), ...statusOf(options) };
    const isNew = options.store === undefined && !existsSync(storePath(options));
    const listed = isNew ? [] : await withStore(options, (store) => store.list(filter));
    if (options.json) stdout.json(listed);
    else if (listed.length === 0) stderr.line("No runs");
    else stdout.line(table(listed));
    return Exit.Done;
  },
});

/** Swedish writes a local time as ISO 8601 does. */
const localTime = (time: number) => new Date(time).toLocaleString("sv");

function table(listed: readonly RunSummary[]): string {
  const hasCosts = listed.some(({ cost }) => cost !== undefined);
  const rows = listed.map((run) => [
    printable(run.id),
    run.agentId,
    run.status,
    localTime(run.createdAt),
    `${run.callCount}`,
    `${run.usage.totalTokens ?? 0}`,
    ...(hasCosts ? [`${run.cost ?? (run.usage.totalTokens ? "unknown" : "")}`] : []),
  ]);
  const head = ["ID", "AGENT", "STATUS", "STARTED", "CALLS", "TOKENS"];
  return columns([hasCosts ? [...head, "COST"] : head, ...rows]);
}

/** A call at a time, since all of them may be more than one string can hold. */
async function writeCalls(calls: AsyncIterable<RecordedCall>): Promise<void> {
  let opening = "[";
  for await (const call of calls) {
    stdout.write(opening + JSON.stringify(call, null, stdout.isTerminal ? 2 : undefined));
    opening = ",";
  }
  stdout.write(opening === "[" ? "[]\n" : "]\n");
}

async function listCalls(calls: AsyncIterable<RecordedCall>): Promise<void> {
  const rows = [["ITERATION", "NODE", "TARGET", "STATUS", "TOOK", "TOKENS", "ERROR"]];
  for await (const call of calls) {
    rows.push([
      `${call.iteration}`,
      call.nodeId,
      toolCallOf(call)?.name ?? call.node,
      call.status,
      call.endedAt === undefined ? "" : duration(call.endedAt - call.startedAt),
      `${call.usage?.totalTokens ?? ""}`,
      failureIn(call.output) ?? call.error?.message ?? "",
    ]);
  }
  stdout.line(printable(columns(rows)));
}

async function details(run: Run, boundaries: AsyncIterable<RecordedBoundary>): Promise<string> {
  const { forkedFrom, error } = run;
  const rows = [["Input", preview(run.input)]];
  if (run.user !== undefined) rows.push(["User", run.user]);
  if (forkedFrom) rows.push(["Fork of", `${forkedFrom.id} at ${forkedFrom.iteration}`]);
  for await (const { iteration, step, state, update } of boundaries) {
    const shown = preview({ ...state, ...update });
    rows.push([`Boundary ${iteration}`, `after ${step}, with the state ${shown}`]);
  }
  if (run.status === "completed") rows.push(["Result", preview(run.result)]);
  if (error) rows.push(["Error", error.message]);
  return `${table([run])}\n\n${printable(columns(rows))}`;
}
