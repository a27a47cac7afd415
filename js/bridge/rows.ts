/** Writes the same fields of each element of an array. `src/value/rows.rs` reads them. */

import { isObject } from "../values.js";
import { HostKind, MAX_VALUES } from "./generated.js";
import { correctCount, type Slots, writeContainer, writeHandle, writeValue } from "./tape.js";

export type RowsOperands = [list: unknown[], keys: string[], ownKeys: string[]];

/** One flat array: each element, then its fields, then whether it owns each of the other keys. */
export function writeRows([list, keys, ownKeys]: RowsOperands, slots: Slots): void {
  const { length } = list;
  const count = length * (1 + keys.length + ownKeys.length);
  if (count > MAX_VALUES) {
    writeHandle(list, HostKind.Excess, slots);
    return;
  }
  writeContainer(true, count);
  for (let index = 0; index < length; index++) {
    const item = list[index];
    writeValue(item, slots);
    for (const key of keys) writeValue(isObject(item) ? item[key] : undefined, slots);
    for (const key of ownKeys) writeValue(isObject(item) && Object.hasOwn(item, key), slots);
  }
}

/** The same for three fields, without the elements that are like an earlier one. */
export function writeUnlikeRows([list, keys]: RowsOperands, slots: Slots): void {
  const [firstKey, secondKey, thirdKey] = keys as [string, string, string];
  const { length } = list;
  if (length * 4 > MAX_VALUES) {
    writeHandle(list, HostKind.Excess, slots);
    return;
  }
  const place = writeContainer(true, 0);
  // By the value of the first field, the combinations of types that have come with it.
  const seen = new Map<unknown, number[]>();
  let count = 0;
  for (let index = 0; index < length; index++) {
    const item = list[index];
    const fields = isObject(item) ? item : NO_FIELDS;
    const first = fields[firstKey];
    const second = fields[secondKey];
    const third = fields[thirdKey];
    const types = (typeOf(item) << 6) | (typeOf(second) << 3) | typeOf(third);
    const known = seen.get(first);
    if (known?.includes(types)) continue;
    if (known) known.push(types);
    else seen.set(first, [types]);
    for (const value of [item, first, second, third]) writeValue(value, slots);
    count += 4;
  }
  correctCount(place, count);
}

const NO_FIELDS: Record<string, unknown> = Object.create(null);

/** A number below 8 for each type of JSON, for `undefined`, and for all else. */
function typeOf(value: unknown): number {
  if (typeof value === "string") return 0;
  if (value === undefined) return 1;
  if (isObject(value)) return Array.isArray(value) ? 2 : 3;
  if (value === null) return 4;
  return typeof value === "number" ? 5 : typeof value === "boolean" ? 6 : 7;
}
