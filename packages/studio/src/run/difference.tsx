/** The first point at which a definition leaves a recording. */

import type { ReplayDifference } from "../../../../js/backends/runs/types.js";
import { LongText } from "../../../../js/ui/run/value.js";
import { useMessages } from "./messages.js";

const MAX_CHANGES = 20;
/** So many characters that are the same are shown on each side of a change. */
const CONTEXT = 80;

export function Difference({ difference }: { difference: ReplayDifference }) {
  const t = useMessages();
  const { kind, nodeId = "", iteration = 0, changes, message } = difference;
  return (
    <div className="run-difference">
      <b>{t.differences[kind](nodeId)}</b>
      {iteration > 0 && <span className="faint"> {t.inIteration(iteration + 1)}</span>}
      {kind === "error" && <p>{message}</p>}
      {changes.slice(0, MAX_CHANGES).map(({ path, recorded, replayed }) => (
        <div key={path}>
          {path && <code>{path}</code>}
          <Sides before={json(recorded)} after={json(replayed)} />
        </div>
      ))}
      {changes.length > MAX_CHANGES && (
        <p className="faint">{t.moreChanges(changes.length - MAX_CHANGES)}</p>
      )}
    </div>
  );
}

const json = (value: unknown) => JSON.stringify(value, null, 2) ?? "";

/** Marks the words that differ, which in a long prompt would be hard to find. */
function Sides({ before, after }: { before: string; after: string }) {
  const t = useMessages();
  const [old, now] = [wordsOf(before), wordsOf(after)];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [start, end] = [old.slice(0, head).join(""), old.slice(old.length - tail).join("")];
  const side = (words: string[]) => (
    <>
      {start.length > CONTEXT ? `…${start.slice(-CONTEXT)}` : start}
      <mark>
        <LongText text={words.slice(head, words.length - tail).join("")} />
      </mark>
      {end.length > CONTEXT ? `${end.slice(0, CONTEXT)}…` : end}
    </>
  );
  return (
    <>
      {before && <del data-label={t.recorded}>{side(old)}</del>}
      {after && <ins data-label={t.edited}>{side(now)}</ins>}
    </>
  );
}

const wordsOf = (text: string) => text.match(/\w+|./gsu) ?? [];
