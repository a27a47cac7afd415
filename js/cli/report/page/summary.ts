/** The top of the page: which run this is, its totals, and what it waits for. */

import type { Report, Status } from "../data.js";
import { tokensOf, wasMade } from "./calls.js";
import { clockOf } from "./clock.js";
import { type Child, element } from "./dom.js";
import { duration, money, number, time } from "./format.js";

type Run = Report["run"];

const LISTED_CALLS = 8;

/** The call status whose colour a run's status takes. */
const COLOURS: Record<Run["status"], Status> = {
  pending: "skipped",
  running: "running",
  interrupted: "interrupted",
  paused: "waiting",
  suspended: "waiting",
  failed: "failed",
  completed: "succeeded",
  cancelled: "interrupted",
};

export function masthead({ run, calls, outline }: Report, tools: readonly Child[]): HTMLElement {
  const fork = run.forkedFrom;
  const origin = [
    time(run.createdAt),
    fork && `forked from ${fork.id} after iteration ${fork.iteration}`,
  ].filter(Boolean);
  const totals = {
    "Active time": duration(clockOf(calls).length),
    Iterations: outline.loop && number(run.iteration),
    Calls: number(calls.filter(wasMade).length),
    Tokens: tokensOf(run) > 0 && number(tokensOf(run)),
    Cost: calls.some((call) => call.cost !== undefined) && money(run.cost),
  };
  const figures = Object.entries(totals).map(
    ([name, value]) =>
      value && element("div", {}, element("dt", {}, name), element("dd", {}, value)),
  );
  const status = element("span", { class: "pill", "data-status": COLOURS[run.status] }, run.status);
  return element(
    "header",
    { class: "masthead" },
    element(
      "div",
      { class: "identity" },
      element("h1", {}, run.agentId, " ", status),
      element("p", {}, element("code", {}, run.id), ` · ${origin.join(" · ")}`),
    ),
    element("dl", {}, figures),
    element("div", { class: "tools" }, tools),
  );
}

/** Why the run has not completed, and how to go on. */
export function notice({ run, resume }: Report): Child {
  if (run.status === "completed") return undefined;
  const lines = [
    situation(run),
    run.uncertain.length > 0 &&
      `Uncertain: ${names(run.uncertain)}. A resume needs a decision for each, since it may have taken effect.`,
  ];
  return element(
    "div",
    { class: "notice", role: "note", "data-status": COLOURS[run.status] },
    element(
      "div",
      {},
      lines.map((line) => line && element("p", {}, line)),
    ),
    run.status !== "running" && element("code", {}, resume),
  );
}

function situation({ status, error, iteration, suspended }: Run): string {
  if (status === "failed") return `${error?.name}: ${error?.message}`;
  if (status === "paused") return `Paused after iteration ${number(iteration)}.`;
  if (status === "suspended") return `Waiting for approval of ${names(suspended)}.`;
  if (status === "interrupted") return "The run was stopped, or its process died.";
  if (status === "running") return "The run was still going when this page was written.";
  return "The run has not started.";
}

function names(calls: Run["uncertain"]): string {
  const listed = calls.slice(0, LISTED_CALLS).map((call) => call.id);
  const more = calls.length - listed.length;
  return listed.join(", ") + (more > 0 ? ` and ${number(more)} more` : "");
}
