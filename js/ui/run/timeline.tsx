/** The calls as bars over time. Only the rows in sight exist, so any number of calls scrolls well. */

import "./timeline.css";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, useEffect, useId, useLayoutEffect, useMemo, useRef } from "react";
import { placeOf } from "../../cli/call-id.js";
import { toolCallOf } from "../../cli/run/tool-call.js";
import { KindIcon } from "../graph/icons.js";
import { StatusSign } from "../status.js";
import { modelOf, nameOf, type Selection, timeOf, tokensOf } from "./calls.js";
import { type Clock, ticksOf } from "./clock.js";
import { duration, number, preview } from "./format.js";
import { useMessages } from "./messages.js";
import type { Call } from "./trace.js";

const ROW_HEIGHT = 30;
const [MAX_TICKS, MAX_MARKED_BREAKS] = [4, 50];

interface Props extends Selection {
  readonly calls: readonly Call[];
  readonly clock: Clock;
  readonly hasIterations: boolean;
}

export function Timeline({ calls, clock, hasIterations, selected, onSelect }: Props) {
  const t = useMessages();
  const list = useRef<HTMLDivElement>(null);
  const selectedId = useId();
  const rows = useVirtualizer({
    count: calls.length,
    getScrollElement: () => list.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
    useFlushSync: false,
  });
  const position = useMemo(() => (selected ? calls.indexOf(selected) : -1), [calls, selected]);
  useEffect(() => {
    if (position >= 0) rows.scrollToIndex(position);
  }, [rows, position]);

  // New calls stay in sight while the list is at its end.
  const known = useRef(calls.length);
  useLayoutEffect(() => {
    const { scrollTop = 0, clientHeight = 0 } = list.current ?? {};
    const wasAtEnd = scrollTop + clientHeight >= (known.current - 1) * ROW_HEIGHT;
    const isNew = calls.length > known.current && calls.at(-1)?.status === "running";
    if (isNew && wasAtEnd && position < 0) list.current?.scrollTo(0, calls.length * ROW_HEIGHT);
    known.current = calls.length;
  });

  function onKeyDown(event: KeyboardEvent) {
    const page = Math.floor(event.currentTarget.clientHeight / ROW_HEIGHT);
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    const to = position + steps[event.key as keyof typeof steps];
    onSelect(calls[Math.max(0, Math.min(calls.length - 1, to))]);
  }

  const share = (time: number) => `${(100 * time) / (clock.length || 1)}%`;
  return (
    <>
      <div className="timeline-row timeline-axis" aria-hidden>
        <span>{t.call}</span>
        <span className="timeline-track">
          {ticksOf(clock.length, MAX_TICKS).map((time) => (
            <span key={time} className="timeline-tick" style={{ left: share(time) }}>
              {time > 0 ? duration(time) : 0}
            </span>
          ))}
          {clock.breaks.slice(0, MAX_MARKED_BREAKS).map(({ at, length }) => (
            <span
              key={`${at} ${length}`}
              className="timeline-break"
              style={{ left: share(at) }}
              title={t.leftOut(duration(length))}
            />
          ))}
        </span>
        <span>{t.duration}</span>
        <span>{t.tokens}</span>
      </div>
      <div
        className="timeline-list"
        ref={list}
        role="listbox"
        tabIndex={0}
        aria-label={t.calls}
        aria-activedescendant={position >= 0 ? selectedId : undefined}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: rows.getTotalSize() }}>
          {calls.length === 0 && <p className="faint">{t.noCalls}</p>}
          {rows.getVirtualItems().map(({ index, start }) => {
            const call = calls[index] as Call;
            const [from, to] = clock.spans.get(call) ?? [0, 0];
            const opens = hasIterations && calls[index - 1]?.iteration !== call.iteration;
            const milliseconds = call.status === "running" ? to - from : timeOf(call);
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents: The list takes the keys.
              <div
                key={call.key}
                className="timeline-row"
                role="option"
                tabIndex={-1}
                id={index === position ? selectedId : undefined}
                aria-selected={index === position}
                aria-posinset={index + 1}
                aria-setsize={calls.length}
                data-status={call.status}
                data-opens={(opens && index > 0) || undefined}
                style={{ top: start }}
                onClick={() => {
                  list.current?.focus();
                  onSelect(call);
                }}
              >
                <span className="timeline-name">
                  {hasIterations && <i>{opens && number(call.iteration + 1)}</i>}
                  <StatusSign status={call.status} />
                  <CallName call={call} />
                </span>
                <span className="timeline-track">
                  <span
                    className="timeline-bar"
                    style={{ left: share(from), width: share(to - from) }}
                  />
                </span>
                <span>{milliseconds !== undefined && duration(milliseconds)}</span>
                <span>{tokensOf(call) > 0 && number(tokensOf(call))}</span>
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}

/** A tool's call goes by the tool, and any other by its id. A sub-agent's has its callers first. */
export function CallName({ call }: { call: Call }) {
  const t = useMessages();
  const { tool, callers, round, attempt, nodeId } = call;
  const [name, place] = [nameOf(call), placeOf(nodeId)];
  const notes = [
    tool !== undefined && !nodeId.includes(":") && name,
    round !== undefined && t.roundNumber(round),
    attempt > 1 && t.attemptNumber(attempt),
  ].filter(Boolean);
  const chore = new Map(Object.entries(t.chores)).get(place.step?.split(".")[0] ?? "");
  const own = name
    .split(":")
    .slice(3 * callers.length)
    .join(":");
  return (
    <span className="call-name" title={nodeId}>
      <KindIcon of={call.node} />
      {place.callers.length > 0 && <i>{place.callers.map((it) => `${it.tool} ›`).join(" ")}</i>}
      <b>{tool ?? own}</b>
      {notes.length > 0 && <small>{notes.join(" · ")}</small>}
      <span>
        {tool === undefined
          ? (modelOf(call) ?? chore ?? call.node)
          : preview(toolCallOf(call)?.arguments)}
      </span>
    </span>
  );
}
