/** `ditto runs` and `ditto prune`. */

import { existsSync } from "node:fs";
import type {
  RecordedBoundary,
  RecordedCall,
  Run,
  RunStatus,
  RunSummary,
} from "../../backends/index.js";
import { defineCommand, wholeNumber } from "../command.js";
import { Exit, failureIn, UsageError } from "../failure.js";
import { toolCallOf } from "../run/gate.js";
import { nextSteps } from "../run/outcome.js";
import { STORE_OPTION, storePath, storeWords, withStore } from "../store.js";
import { columns, counted, duration, preview, printable, stderr, stdout } from "../terminal.js";

const STATUS_OPTION = {
  status: { value: "STATUS", help: "Only runs that are, say, failed, suspended or completed" },
} as const;

const DAY_MS = 86_400_000;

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
      const calls = await withStore(options, (store) => store.calls(id));
      if (options.json) stdout.json(calls);
      else stdout.line(journal(calls));
      return Exit.Done;
    }
    if (id !== undefined) {
      const [run, boundaries] = await withStore(options, (store) =>
        Promise.all([store.get(id), store.boundaries(id)]),
      );
      if (options.json) stdout.json({ ...run, boundaries });
      else
        stdout.line([details(run, boundaries), ...nextSteps(run, storeWords(options))].join("\n"));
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

export const prune = defineCommand({
  summary: "Delete the runs that meet every condition given",
  operands: ["[ID]"],
  options: {
    "older-than": { value: "DAYS", help: "Only runs last changed before that" },
    keep: { value: "N", help: "Spare this many of the newest" },
    ...STATUS_OPTION,
    ...STORE_OPTION,
  },
  async run([id], options) {
    const { keep, "older-than": days } = options;
    const conditions = {
      ...(id !== undefined && { ids: [id] }),
      ...(keep !== undefined && { keep: wholeNumber("keep", keep) }),
      ...(days !== undefined && { before: Date.now() - wholeNumber("older-than", days) * DAY_MS }),
      ...statusOf(options),
    };
    if (Object.keys(conditions).length === 0) {
      throw new UsageError("say which runs to delete", "for all of them: ditto prune --keep 0");
    }
    const deleted = await withStore(options, async (store) => {
      // A mistyped id is an error, and not a condition that no run meets.
      if (id !== undefined) await store.get(id);
      return store.prune(conditions);
    });
    if (options.json) stdout.json({ deleted });
    else stdout.line(`Deleted ${counted(deleted.length, "run")}`);
    return Exit.Done;
  },
});

/** The store refuses a status that there is not. */
function statusOf({ status }: { readonly status?: string }): { status?: RunStatus } {
  return status === undefined ? {} : { status: status as RunStatus };
}

/** Swedish writes a local time as ISO 8601 does. */
const localTime = (time: number) => new Date(time).toLocaleString("sv");

function table(listed: readonly RunSummary[]): string {
  const rows = listed.map((run) => [
    printable(run.id),
    run.agentId,
    run.status,
    localTime(run.createdAt),
    `${run.callCount}`,
    `${run.usage.totalTokens ?? 0}`,
  ]);
  return columns([["ID", "AGENT", "STATUS", "STARTED", "CALLS", "TOKENS"], ...rows]);
}

function journal(calls: readonly RecordedCall[]): string {
  const rows = calls.map((call) => [
    `${call.iteration}`,
    call.nodeId,
    toolCallOf(call)?.name ?? call.node,
    call.status,
    call.endedAt === undefined ? "" : duration(call.endedAt - call.startedAt),
    `${call.usage?.totalTokens ?? ""}`,
    failureIn(call.output) ?? call.error?.message ?? "",
  ]);
  return printable(
    columns([["ITERATION", "NODE", "TARGET", "STATUS", "TOOK", "TOKENS", "ERROR"], ...rows]),
  );
}

function details(run: Run, boundaries: readonly RecordedBoundary[]): string {
  const { forkedFrom, error } = run;
  const rows = [
    ["Input", preview(run.input)],
    ...(forkedFrom ? [["Fork of", `${forkedFrom.id} at ${forkedFrom.iteration}`]] : []),
    ...boundaries.map(({ iteration, step, state, update }) => [
      `Boundary ${iteration}`,
      `after ${step}, with the state ${preview({ ...state, ...update })}`,
    ]),
    ...(run.status === "completed" ? [["Result", preview(run.result)]] : []),
    ...(error ? [["Error", error.message]] : []),
  ];
  return `${table([run])}\n\n${printable(columns(rows))}`;
}
