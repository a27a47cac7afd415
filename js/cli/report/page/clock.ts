/** The timeline's time. It leaves out long breaks, or a night's pause would hide all the calls. */

import type { Call } from "../data.js";

const LONGEST_SHOWN_BREAK_MS = 5000;

export interface Clock {
  /** When each call began and ended, from the start of the first. */
  readonly spans: ReadonlyMap<Call, readonly [start: number, end: number]>;
  /** Where time was left out, and how much. */
  readonly breaks: readonly { readonly at: number; readonly length: number }[];
  readonly length: number;
}

export function clockOf(calls: readonly Call[]): Clock {
  const ordered = calls.toSorted((left, right) => left.startedAt - right.startedAt);
  const spans = new Map<Call, [number, number]>();
  const breaks: { at: number; length: number }[] = [];
  let origin = ordered[0]?.startedAt ?? 0;
  let latest = origin;
  for (const call of ordered) {
    const { startedAt, endedAt = startedAt } = call;
    if (startedAt - latest > LONGEST_SHOWN_BREAK_MS) {
      breaks.push({ at: latest - origin, length: startedAt - latest });
      origin += startedAt - latest;
    }
    latest = Math.max(latest, endedAt);
    spans.set(call, [startedAt - origin, endedAt - origin]);
  }
  return { spans, breaks, length: latest - origin };
}
