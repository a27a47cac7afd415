/** What went in and came out: of the selected call, or else of the iteration or the whole run. */

import { ChevronLeft, ChevronRight, X } from "lucide-react";
import { Fragment, memo, type ReactNode, useMemo, useState } from "react";
import { IconButton, Tabs } from "../controls.js";
import { KindIcon } from "../graph/icons.js";
import { StatusSign, useStatusNames } from "../status.js";
import { isModelCall, modelOf, nameOf, type Selection, timeOf } from "./calls.js";
import { MessageList, Reply, replyOf } from "./conversation.js";
import { duration, fieldsOf, money, number, textOf } from "./format.js";
import { useMessages } from "./messages.js";
import { TOKEN_KINDS } from "./tokens.js";
import type { Call, Trace } from "./trace.js";
import { LongText, ValueSection } from "./value.js";

interface Props extends Selection {
  readonly trace: Trace;
  /** Those of the iteration, if one is chosen. */
  readonly calls: readonly Call[];
  readonly iteration: number | undefined;
  /** Further buttons for a call. */
  readonly callActions?: ((call: Call) => ReactNode) | undefined;
}

export const Details = memo((props: Props) => {
  const t = useMessages();
  const { trace, selected, iteration } = props;
  return (
    <section className="run-details" aria-label={t.details}>
      {selected ? (
        <OfCall {...props} call={selected} />
      ) : iteration === undefined ? (
        <OfRun {...trace} />
      ) : (
        <OfIteration trace={trace} iteration={iteration} />
      )}
    </section>
  );
});

function OfCall({ trace, calls, call, onSelect, callActions }: Props & { call: Call }) {
  const t = useMessages();
  const { path, graphId } = call;
  const siblings = useMemo(
    () => calls.filter((it) => it.path === path && it.graphId === graphId),
    [calls, path, graphId],
  );
  const position = siblings.indexOf(call);
  const turn = (by: number) => () => onSelect(siblings.at((position + by) % siblings.length));
  const [view, setView] = useState<"conversation" | "json">("conversation");
  const { messages } = fieldsOf(call.input);
  const isConversation = isModelCall(call) && Array.isArray(messages);
  const tabs = (["conversation", "json"] as const).map((id) => ({ id, label: t[id] }));
  return (
    <>
      <header>
        <KindIcon of={call.node} />
        <h2 title={call.nodeId}>{call.tool ?? nameOf(call)}</h2>
        {siblings.length > 1 && position >= 0 && (
          <>
            <output>{t.partOf(position + 1, siblings.length)}</output>
            <IconButton icon={ChevronLeft} label={t.previousCall} onClick={turn(-1)} />
            <IconButton icon={ChevronRight} label={t.nextCall} onClick={turn(1)} />
          </>
        )}
        {callActions?.(call)}
        <IconButton icon={X} label={t.close} onClick={() => onSelect(undefined)} />
      </header>
      <div className="run-scroller" key={call.key}>
        <Failure call={call} />
        <Facts call={call} hasLoop={trace.chart.outline.loop !== undefined} />
        {isConversation && <Tabs value={view} tabs={tabs} onChange={setView} />}
        {isConversation && view === "conversation" ? (
          <section className="message-list" aria-label={t.conversation}>
            <MessageList messages={messages} />
            <Reply call={call} title={t.reply} />
            {!replyOf(call) && <ValueSection title={t.output} value={call.output} />}
          </section>
        ) : (
          <>
            <ValueSection title={t.input} value={call.input} />
            <ValueSection title={t.output} value={call.output} />
          </>
        )}
      </div>
    </>
  );
}

/** What the output reports comes first: a missed `require` only says that there was a failure. */
function Failure({ call: { failure, error, hint } }: { call: Call }) {
  const t = useMessages();
  if (!failure && !error) return null;
  return (
    <section className="run-failure" aria-label={t.error} data-tone={error ? "bad" : "warn"}>
      {[
        failure,
        error &&
          !failure?.includes(error.message) &&
          `${error.code ?? error.name}: ${error.message}`,
        hint && t.hint(hint),
      ].map(
        (text) =>
          text && (
            <p key={text}>
              <LongText text={text} />
            </p>
          ),
      )}
    </section>
  );
}

function Facts({ call, hasLoop }: { call: Call; hasLoop: boolean }) {
  const [t, statusNames] = [useMessages(), useStatusNames()];
  const { status, attempt, usage, cost, round } = call;
  const milliseconds = timeOf(call);
  const tokens = TOKEN_KINDS.filter((kind) => usage?.[kind]).map(
    (kind) => `${number(usage?.[kind] ?? 0)} ${t[kind].toLowerCase()}`,
  );
  const { actions } = fieldsOf(call.input);
  const offered = isModelCall(call) && Array.isArray(actions) ? actions : [];
  const facts: [string, ReactNode][] = [
    [
      t.status,
      <Fragment key={status}>
        <StatusSign status={status} />{" "}
        {joined(
          statusNames[status],
          attempt > 1 && t.attemptNumber(attempt),
          milliseconds !== undefined && duration(milliseconds),
        )}
      </Fragment>,
    ],
    [t.call, joined(call.nodeId, call.node)],
    [t.iteration, hasLoop && joined(number(call.iteration + 1), call.step)],
    [t.round, round !== undefined && number(round)],
    [t.started, attempt > 0 && t.time(call.startedAt)],
    [t.model, modelOf(call)],
    [t.offeredTools, offered.map((it) => textOf(fieldsOf(it).name)).join(", ")],
    [t.tokens, joined(...tokens)],
    [t.cost, cost !== undefined && money(cost)],
  ];
  return (
    <dl className="run-facts">
      {facts.map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

const joined = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ");

function OfIteration({ trace, iteration }: { trace: Trace; iteration: number }) {
  const t = useMessages();
  const boundary = trace.boundaries.find((it) => it.iteration === iteration + 1);
  return (
    <>
      <header>
        <h2>{joined(t.iterationNumber(iteration + 1), boundary?.step)}</h2>
      </header>
      <div className="run-scroller" key={iteration}>
        {!boundary && <p className="faint">{t.unfinished}</p>}
        <ValueSection title={t.result} value={boundary?.result} />
        <ValueSection title={t.state} value={boundary?.state} />
        <ValueSection title={t.update} value={boundary?.update} />
      </div>
    </>
  );
}

/** Of the model calls that are running, so many show their text. */
const MAX_WRITERS = 4;

function OfRun({ run, calls, boundaries }: Trace) {
  const t = useMessages();
  const last = run.status === "completed" ? undefined : boundaries.at(-1);
  const writers = calls.filter((call) => call.status === "running" && isModelCall(call));
  return (
    <>
      <header>
        <h2>{t.wholeRun}</h2>
      </header>
      <div className="run-scroller">
        <ValueSection title={t.input} value={run.input} />
        {writers.slice(0, MAX_WRITERS).map((call) => (
          <Reply key={call.key} call={call} title={nameOf(call)} />
        ))}
        <ValueSection title={t.result} value={run.result} />
        <ValueSection title={t.state} value={last && { ...last.state, ...last.update }} />
        <p className="faint">{t.selectHint}</p>
      </div>
    </>
  );
}
