/** What can be added to the sheet, by a click, a drag or Enter. A search also finds what is on it. */

import { Search } from "lucide-react";
import { useState } from "react";
import type { Library as Offered } from "../../../../js/cli/studio/protocol.js";
import { KindIcon } from "../../../../js/ui/graph/icons.js";
import { useChecks } from "./checks.js";
import { add, type Focus, type Item } from "./commands.js";
import { keysOf } from "./json/value.js";
import { type Messages, useMessages } from "./messages.js";
import { CATALOG, type KnownType } from "./model/catalog.js";
import { LOOP, show } from "./view.js";

export const ITEM_TYPE = "application/x-ditto-item";

interface Entry {
  /** One that is `present` is a card of the sheet, by its id. */
  readonly item: Item | { readonly kind: "present"; readonly name: string };
  readonly icon: string;
  readonly group: string;
  readonly title: string;
  readonly help: string | undefined;
}

export const describe = (type: string, t: Messages): string | undefined =>
  Object.hasOwn(t.types, type) ? t.types[type as KnownType] : undefined;

export function Library({ focus }: { readonly focus: Focus }) {
  const t = useMessages();
  const offered = useChecks((it) => it.library);
  const [[query, setQuery], [cursor, setCursor]] = [useState(""), useState(0)];
  const words = query.toLowerCase().split(/\s+/);
  const isNamed = ({ item, title }: Entry) =>
    words.every((it) => `${title} ${item.name}`.toLowerCase().includes(it));
  const matches = ({ item, title, group, help }: Entry) =>
    words.every((word) => [item.name, title, group, help].join(" ").toLowerCase().includes(word));
  const all = entriesOf(focus, offered, t).filter(matches);
  const present = query === "" ? [] : presentIn(focus, words, t);
  const groups = Map.groupBy(
    [...all.filter(isNamed), ...present, ...all.filter((it) => !isNamed(it))],
    (it) => it.group,
  );
  const found = [...groups.values()].flat();
  const active = query === "" ? undefined : found[Math.min(cursor, found.length - 1)];
  const take = ({ item }: Entry) =>
    item.kind === "present"
      ? show(item.name)
      : add(focus, item, focus.parts.length === 1 ? focus.parts[0] : undefined);

  function search(text: string) {
    setQuery(text);
    setCursor(0);
  }
  return (
    <section className="library" aria-label={t.library}>
      <label className="input library-search">
        <Search />
        <input
          type="search"
          placeholder={focus.place === LOOP ? t.searchSteps : t.searchLibrary}
          data-draft={query || undefined}
          value={query}
          onChange={({ target }) => search(target.value)}
          onKeyDown={(event) => {
            const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
            if (event.nativeEvent.isComposing || !active) return;
            if (step) setCursor((found.indexOf(active) + step + found.length) % found.length);
            else if (event.key === "Enter") {
              take(active);
              search("");
              event.currentTarget.blur();
            } else return;
            // What has just been selected would take this key for its own.
            event.stopPropagation();
            event.preventDefault();
          }}
        />
        <kbd>/</kbd>
      </label>
      <div className="library-list">
        {[...groups].map(([group, entries]) => (
          <div key={group}>
            <h3>{group}</h3>
            {entries.map((entry) => (
              <button
                key={`${entry.item.kind} ${entry.item.name}`}
                ref={
                  entry === active ? (it) => void it?.scrollIntoView({ block: "nearest" }) : null
                }
                type="button"
                title={entry.help}
                aria-current={entry === active}
                draggable={entry.item.kind !== "present"}
                onDragStart={(it) => it.dataTransfer.setData(ITEM_TYPE, JSON.stringify(entry.item))}
                onClick={() => take(entry)}
              >
                <KindIcon of={entry.icon} />
                <b>{entry.title}</b>
                {entry.help && <small>{entry.help}</small>}
              </button>
            ))}
          </div>
        ))}
        {found.length === 0 && <p className="faint">{t.nothingFound}</p>}
      </div>
    </section>
  );
}

const MAX_PRESENT = 20;

function presentIn({ sheet }: Focus, words: readonly string[], t: Messages): Entry[] {
  return sheet.drawing.cards
    .filter(
      ({ kind, title }) =>
        kind !== "terminal" && words.every((it) => title.toLowerCase().includes(it)),
    )
    .slice(0, MAX_PRESENT)
    .map(({ id, kind, type, title, subtitle }) => ({
      item: { kind: "present", name: id },
      icon: type ?? kind,
      group: t.present,
      title,
      help: subtitle,
    }));
}

/** A host's own types come first. */
const rank = (type: string) => Object.keys(CATALOG).indexOf(type);

function entriesOf({ definition, place }: Focus, offered: Offered, t: Messages): Entry[] {
  const entry = (kind: Item["kind"], name: string, group: string, help?: string, title = name) => ({
    item: { kind, name },
    icon: kind === "type" ? name : kind,
    group,
    title,
    help,
  });
  const graphs = keysOf(definition.graphs);
  if (place === LOOP) return graphs.map((name) => entry("step", name, t.steps, t.stepHelp));
  const callable = graphs.filter((name) => name !== place && name !== "main");
  return [
    entry("agent", "", t.blocks, t.agentHelp, t.agent),
    entry("call", "", t.blocks, t.subgraphHelp, t.subgraph),
    ...callable.map((name) => entry("call", name, t.blocks, t.callHelp)),
    ...offered.tools.map(({ name, description }) => entry("tool", name, t.tools, description)),
    ...offered.servers.map((name) => entry("mcp", name, t.tools, t.serverHelp, `${name}/*`)),
    ...offered.nodeTypes
      .toSorted((a, b) => rank(a) - rank(b))
      .map((type) => {
        const [worker = "", ...rest] = type.split(".");
        return entry("type", type, worker, describe(type, t), rest.join("."));
      }),
  ];
}
