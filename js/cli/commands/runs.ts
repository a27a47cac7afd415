/** `ditto runs` and `ditto prune`. */

import { existsSync } from "node:fs";
import type { RecordedBoundary, Run, RunStatus, RunSummary } from "../../backends/index.js";
import { defineCommand, wholeNumber } from "../command.js";
import { Exit, UsageError } from "../failure.js";
import { nextSteps } from "../run/outcome.js";
import { STORE_OPTION, storePath, storeWords, withStore } from "../store.js";
import { columns, counted, printable, stderr, stdout } from "../terminal.js";

const STATUS_OPTION = {
  status: { value: "STATUS", help: "Only runs that are, say, failed, suspended or completed" },
} as const;

const DAY_MS = 86_400_000;
const PREVIEW_LENGTH = 100;

export const runs = defineCommand({
  summary: "List the runs, newest first, or show one",
  operands: ["[ID]"],
  options: {
    ...STATUS_OPTION,
    limit: { value: "N", help: "At most this many (default: 50)" },
    ...STORE_OPTION,
  },
  async run([id], options) {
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
    const deleted = await withStore(options, (store) => store.prune(conditions));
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

function preview(value: unknown): string {
  const text = JSON.stringify(value ?? null);
  return text.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH)}…` : text;
}
