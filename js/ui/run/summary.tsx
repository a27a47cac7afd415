/** The top of a run: which it is, its totals, and why it has not completed. */

import { CircleAlert, Info } from "lucide-react";
import type { ReactNode } from "react";
import type { RunStatus } from "../../backends/runs/types.js";
import { Badge, Button, type Tone } from "../controls.js";
import type { Status } from "../status.js";
import { causeOf, faultOf, nameOf, type Selection, tokensOf, wasMade } from "./calls.js";
import { duration, money, number } from "./format.js";
import { type Messages, useMessages } from "./messages.js";
import type { Trace } from "./trace.js";
import { LongText } from "./value.js";

/** The tone of each status of a run, and the status of a call whose sign it takes. */
export const LOOKS: Record<RunStatus, readonly [Tone, Status]> = {
  pending: ["plain", "skipped"],
  running: ["info", "running"],
  interrupted: ["warn", "interrupted"],
  paused: ["warn", "interrupted"],
  suspended: ["warn", "waiting"],
  failed: ["bad", "failed"],
  completed: ["good", "succeeded"],
  cancelled: ["plain", "skipped"],
};

export function Summary(props: { trace: Trace; activeTime: number; actions: ReactNode }) {
  const t = useMessages();
  const { run, calls, chart } = props.trace;
  const fork = run.forkedFrom;
  const cost = run.cost === undefined ? t.unknown : money(run.cost);
  const figures = [
    [t.activeTime, duration(props.activeTime)],
    [t.iterations, chart.outline.loop && number(run.iteration)],
    [t.calls, number(calls.filter(wasMade).length)],
    [t.tokens, tokensOf(run) > 0 && number(tokensOf(run))],
    [t.cost, calls.some((call) => call.cost !== undefined) && cost],
  ] as const;
  return (
    <header className="run-summary">
      <div className="run-identity">
        <h1>
          <span>{run.agentId}</span>{" "}
          <Badge tone={LOOKS[run.status][0]}>{t.runStatus[run.status]}</Badge>
        </h1>
        <p>
          <code>{run.id}</code> · {t.time(run.createdAt)}
          {fork && ` · ${t.forkedFrom(fork.id, fork.iteration)}`}
        </p>
      </div>
      <dl>
        {figures.map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      <div className="run-actions">{props.actions}</div>
    </header>
  );
}

/** `children` say how to go on. */
export function Situation(props: Selection & { trace: Trace; children?: ReactNode }) {
  const t = useMessages();
  const { run } = props.trace;
  if (run.status === "completed" || run.status === "running") return null;
  const cause = causeOf(props.trace);
  const name = cause ? (cause.tool ?? nameOf(cause)) : faultOf(props.trace)?.path;
  const thrown = run.error?.message;
  const reported = cause?.failure;
  const isQuoted = reported?.includes(thrown ?? "");
  return (
    <div className="notice run-notice" role="note" data-tone={LOOKS[run.status][0]}>
      {run.error ? <CircleAlert /> : <Info />}
      <div>
        {run.error ? (
          <>
            <b>{name === undefined ? t.failed : t.failedAt(name)}</b>
            {reported && (
              <p>
                <LongText text={reported} />
              </p>
            )}
            {!isQuoted && (
              <p className={reported && "faint"}>
                <LongText text={thrown ?? ""} />
              </p>
            )}
            {cause?.hint && <p className="faint">{t.hint(cause.hint)}</p>}
          </>
        ) : (
          <p>{situation(run, t)}</p>
        )}
        {run.uncertain.length > 0 && (
          <p className={run.error && "faint"}>{t.uncertain(names(run.uncertain, t))}</p>
        )}
      </div>
      {cause && cause !== props.selected && (
        <Button onClick={() => props.onSelect(cause)}>{t.showCause}</Button>
      )}
      {props.children}
    </div>
  );
}

function situation({ status, iteration, suspended }: Trace["run"], t: Messages): string {
  if (status === "paused") return t.paused(iteration);
  if (status === "suspended") return t.suspended(names(suspended, t));
  if (status === "pending") return t.pending;
  return status === "interrupted" ? t.interrupted : t.cancelled;
}

const LISTED_CALLS = 8;

function names(calls: Trace["run"]["uncertain"], t: Messages): string {
  const listed = calls.slice(0, LISTED_CALLS).map((call) => call.id);
  const more = calls.length - listed.length;
  return listed.join(", ") + (more > 0 ? t.andMore(more) : "");
}
