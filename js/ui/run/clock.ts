/** The timeline's time. It leaves out long breaks, or a night's pause would hide all the calls. */

import type { Call } from "./trace.js";

const LONGEST_SHOWN_BREAK_MS = 5000;

export interface Clock {
  /** When each call began and ended, from the start of the first. */
  readonly spans: ReadonlyMap<Call, readonly [start: number, end: number]>;
  /** Where time was left out, and how much. */
  readonly breaks: readonly { readonly at: number; readonly length: number }[];
  readonly length: number;
}

/** A call that is running lasts until `now`. */
export function clockOf(calls: readonly Call[], now: number): Clock {
  const ordered = calls.toSorted((left, right) => left.startedAt - right.startedAt);
  const spans = new Map<Call, [number, number]>();
  const breaks: { at: number; length: number }[] = [];
  let origin = ordered[0]?.startedAt ?? 0;
  let latest = origin;
  for (const call of ordered) {
    const { startedAt, status } = call;
    const endedAt = call.endedAt ?? Math.max(startedAt, status === "running" ? now : 0);
    if (startedAt - latest > LONGEST_SHOWN_BREAK_MS) {
      breaks.push({ at: latest - origin, length: startedAt - latest });
      origin += startedAt - latest;
    }
    latest = Math.max(latest, endedAt);
    spans.set(call, [startedAt - origin, endedAt - origin]);
  }
  return { spans, breaks, length: latest - origin };
}

const [MINUTE, HOUR] = [60_000, 3_600_000];

/** Round times from 0, at most `count` of them, with room for the last one's label. */
export function ticksOf(length: number, count: number): number[] {
  if (length <= 0) return [];
  const least = length / count;
  const unit = least > HOUR / 2 ? HOUR : least > MINUTE / 2 ? MINUTE : 1;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  const step = power * ([1, 2, 5].find((it) => it * power >= least) ?? 10);
  return Array.from({ length: Math.ceil((length - least * 0.7) / step) }, (_, at) => at * step);
}
