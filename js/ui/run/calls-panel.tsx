/** The timeline with its filters, or the table of tokens. */

import { memo, type ReactNode, useMemo, useState } from "react";
import { Tabs } from "../controls.js";
import { STATUSES, useStatusNames } from "../status.js";
import { nameOf, type Selection, tokensOf } from "./calls.js";
import type { Clock } from "./clock.js";
import { useMessages } from "./messages.js";
import { Timeline } from "./timeline.js";
import { Tokens } from "./tokens.js";
import type { Call } from "./trace.js";

interface Props extends Selection {
  readonly calls: readonly Call[];
  readonly clock: Clock;
  readonly hasIterations: boolean;
  readonly children: ReactNode;
}

const NO_FILTER = { text: "", status: "" };

export const CallsPanel = memo(({ calls, children, ...rest }: Props) => {
  const [t, statusNames] = [useMessages(), useStatusNames()];
  const [tab, setTab] = useState<"timeline" | "tokens">("timeline");
  const [filter, setFilter] = useState(NO_FILTER);
  const listed = useMemo(() => {
    const wanted = filter.text.trim().toLowerCase();
    const words = (call: Call) => `${nameOf(call)} ${call.nodeId} ${call.node} ${call.tool ?? ""}`;
    return calls.filter(
      (call) =>
        (filter.status === "" || filter.status === call.status) &&
        (wanted === "" || words(call).toLowerCase().includes(wanted)),
    );
  }, [calls, filter]);

  // A call that is selected elsewhere is not kept out of sight.
  const [seen, setSeen] = useState(rest.selected?.key);
  if (seen !== rest.selected?.key) {
    setSeen(rest.selected?.key);
    if (rest.selected && !listed.includes(rest.selected)) setFilter(NO_FILTER);
  }

  const statuses = useMemo(() => new Set<string>(calls.map((call) => call.status)), [calls]);
  const hasTokens = useMemo(() => calls.some((call) => tokensOf(call) > 0), [calls]);
  const tabs = (["timeline", "tokens"] as const).map((id) => ({ id, label: t[id] }));
  const showsTokens = hasTokens && tab === "tokens";
  return (
    <section className="run-calls" aria-label={t.timeline}>
      <header>
        {hasTokens ? <Tabs value={tab} tabs={tabs} onChange={setTab} /> : <h2>{t.timeline}</h2>}
        <output>{listed.length < calls.length && t.partOf(listed.length, calls.length)}</output>
        {!showsTokens && (
          <>
            <input
              className="input"
              type="search"
              placeholder={t.filter}
              aria-label={t.filter}
              value={filter.text}
              onChange={({ target }) => setFilter({ ...filter, text: target.value })}
            />
            <select
              className="input"
              aria-label={t.status}
              value={filter.status}
              onChange={({ target }) => setFilter({ ...filter, status: target.value })}
            >
              <option value="">{t.anyStatus}</option>
              {STATUSES.filter((it) => statuses.has(it) || it === filter.status).map((status) => (
                <option key={status} value={status}>
                  {statusNames[status]}
                </option>
              ))}
            </select>
          </>
        )}
        {children}
      </header>
      {showsTokens ? (
        <Tokens calls={calls} />
      ) : (
        <Timeline key={`${filter.status} ${filter.text}`} calls={listed} {...rest} />
      )}
    </section>
  );
});
