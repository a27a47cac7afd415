// What must stay flat during a soak.

import { getEventListeners } from "node:events";
import { readdirSync } from "node:fs";
import { addon } from "@codesoul-co/ditto/internal";

const MIB = 2 ** 20;

/** By name: how to read it, and how far it may rise, beyond a tenth, by the luck of the moment. */
const GAUGES = {
  "heap MiB": [() => process.memoryUsage().heapUsed / MIB, 2],
  "resident MiB": [() => process.memoryUsage().rss / MIB, 32],
  descriptors: [() => readdirSync("/dev/fd").length, 16],
  handles: [() => process.getActiveResourcesInfo().length, 200],
  "native objects": [() => addon.liveCount(), 500],
  listeners: [(signal) => getEventListeners(signal, "abort").length, 100],
};

export function readGauges(sharedSignal) {
  globalThis.gc();
  const read = ([name, [gauge]]) => [name, Math.round(gauge(sharedSignal))];
  return Object.fromEntries(Object.entries(GAUGES).map(read));
}

/** Compares the last third of the readings with the middle one. In the first, caches fill. */
export function findGrowth(readings) {
  const third = Math.floor(readings.length / 3);
  return Object.entries(GAUGES).flatMap(([name, [, slack]]) => {
    const median = (part) => part.map((it) => it[name]).sort((a, b) => a - b)[third >> 1];
    const [before, after] = [readings.slice(-2 * third, -third), readings.slice(-third)].map(
      median,
    );
    return after <= before * 1.1 + slack ? [] : [`${name} grew from ${before} to ${after}`];
  });
}

/** What can be counted exactly must be back where it began, once all is closed. */
export function findLeftovers(atStart, atEnd) {
  return ["handles", "native objects", "listeners"]
    .filter((name) => atEnd[name] > atStart[name])
    .map((name) => `${atEnd[name] - atStart[name]} ${name} are left`);
}
