/** One run, as the studio and a report both show it. All panels keep to one iteration and one call. */

import "./view.css";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import type { Selection } from "./calls.js";
import { CallsPanel } from "./calls-panel.js";
import { clockOf } from "./clock.js";
import { Details } from "./details.js";
import { GraphPanel } from "./graph-panel.js";
import { useMessages } from "./messages.js";
import { Summary } from "./summary.js";
import type { Call, Trace } from "./trace.js";

interface Props extends Selection {
  readonly trace: Trace;
  /** Up to when the running calls are drawn. */
  readonly now: number;
  /** Buttons beside the totals. */
  readonly actions: ReactNode;
  /** What goes between those and the panels. */
  readonly notices: ReactNode;
  readonly callActions?: (call: Call) => ReactNode;
  /** Fills the side, where by default there are only the details. */
  readonly side?: (details: ReactNode) => ReactNode;
}

export function RunView(props: Props) {
  const { trace, now, selected, onSelect, callActions, side = (details) => details } = props;
  const [chosen, setChosen] = useState<number>();
  const iteration = selected && selected.iteration !== chosen ? undefined : chosen;
  const calls = useMemo(
    () =>
      iteration === undefined
        ? trace.calls
        : trace.calls.filter((call) => call.iteration === iteration),
    [trace, iteration],
  );
  const whole = useMemo(() => clockOf(trace.calls, now), [trace, now]);
  const clock = useMemo(
    () => (calls === trace.calls ? whole : clockOf(calls, now)),
    [trace, whole, calls, now],
  );
  const hasIterations = (trace.calls.at(-1)?.iteration ?? 0) > 0;

  useEffect(() => {
    const onKeyDown = ({ key, target }: KeyboardEvent) => {
      if (key === "Escape" && !(target as Element).closest("dialog")) onSelect(undefined);
    };
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, [onSelect]);

  function choose(next: number | undefined) {
    setChosen(next);
    onSelect(undefined);
  }

  const shown = { calls, selected, onSelect };
  return (
    <div className="run">
      <Summary trace={trace} activeTime={whole.length} actions={props.actions} />
      <div className="run-panels">
        <div className="run-main">
          <div className="run-notices">{props.notices}</div>
          <GraphPanel trace={trace} {...shown} />
          <CallsPanel clock={clock} hasIterations={hasIterations} {...shown}>
            {hasIterations && (
              <IterationChoice calls={trace.calls} value={iteration} onChange={choose} />
            )}
          </CallsPanel>
        </div>
        <aside className="run-side">
          {side(
            <Details trace={trace} iteration={iteration} callActions={callActions} {...shown} />,
          )}
        </aside>
      </div>
    </div>
  );
}

function IterationChoice(props: {
  calls: readonly Call[];
  value: number | undefined;
  onChange(iteration: number | undefined): void;
}) {
  const t = useMessages();
  const { calls, value, onChange } = props;
  const options = useMemo(
    () =>
      [...new Map(calls.map((call) => [call.iteration, call.step]))].map(([iteration, step]) => (
        <option key={iteration} value={iteration}>
          {[t.iterationNumber(iteration + 1), step].filter(Boolean).join(" · ")}
        </option>
      )),
    [calls, t],
  );
  return (
    <select
      className="input"
      aria-label={t.iteration}
      value={value ?? ""}
      onChange={({ target }) => onChange(target.value === "" ? undefined : Number(target.value))}
    >
      <option value="">{t.allIterations}</option>
      {options}
    </select>
  );
}
