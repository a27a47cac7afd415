// Timing and reporting, shared by all benchmarks.

import assert from "node:assert/strict";

const WARM_UP_MS = 300;
const SAMPLE_MS = 40;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const AT_ONCE = 64;
export const atOnce = (start) => () => Promise.all(Array.from({ length: AT_ONCE }, () => start()));

async function repeatFor(milliseconds, work) {
  const start = performance.now();
  let count = 0;
  do {
    await work();
    count++;
  } while (performance.now() - start < milliseconds);
  return ((performance.now() - start) * 1000) / count;
}

/**
 * The median time of each contender, in microseconds a call. After a warm-up they take turns, so
 * that a noisy moment hits all of them. With `expected`, each must first give that result.
 */
export async function timeEach(contenders, { rounds = 15, expected } = {}) {
  const entries = Object.entries(contenders).map(([name, work]) => ({ name, work, samples: [] }));
  for (const { name, work } of entries) {
    if (expected !== undefined) assert.deepEqual(await work(), expected, name);
    await repeatFor(WARM_UP_MS, work);
  }
  for (let round = 0; round < rounds; round++) {
    for (const { work, samples } of entries) {
      // Lets finalizers and timers run, as they would in a server.
      await new Promise(setImmediate);
      samples.push(await repeatFor(SAMPLE_MS, work));
    }
  }
  return Object.fromEntries(entries.map(({ name, samples }) => [name, median(samples)]));
}

const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en-US");

/**
 * Prints one row. The ratio is `reference / ours` with `atLeast` or no goal, and `ours / reference`
 * with `atMost`.
 */
export function report(label, { ours, reference, name, unit = "µs", atLeast, atMost }) {
  const ratio = atMost === undefined ? reference / ours : ours / reference;
  const isReached = atMost === undefined ? ratio >= atLeast : ratio <= atMost;
  const goal = atMost === undefined ? atLeast && `at least ${atLeast}x` : `at most ${atMost}x`;
  const columns = [
    label.padEnd(44),
    `${figure(ours)} ${unit}`.padStart(12),
    `${name} ${figure(reference)} ${unit}`.padStart(32),
    `${figure(ratio)}x`.padStart(8),
    goal ? `${goal}: ${isReached ? "reached" : "MISSED"}` : "",
  ];
  console.log(columns.join("  ").trimEnd());
}
