/**
 * Finds the first thing in a value that is not ordinary data, and writes only the way to it. What
 * is ordinary never touches the tape, so a payload of any size crosses as a few words.
 */

import { isPlainObject } from "../values.js";
import { HostKind } from "./generated.js";
import { type Slots, writeContainer, writeHandle, writeLeaf, writeString } from "./tape.js";

export class Pruning {
  readonly #maxDepth: number;
  readonly #allowsInstances: boolean;
  #valuesLeft: number;
  /** Filled on the way back from the oddity, so innermost first. */
  readonly #keys: string[] = [];
  readonly #trail: unknown[] = [];
  #isExcess = false;

  constructor(maxDepth: number, maxValues: number, allowsInstances: boolean) {
    this.#maxDepth = maxDepth;
    this.#valuesLeft = maxValues;
    this.#allowsInstances = allowsInstances;
  }

  write(value: unknown, slots: Slots): void {
    if (this.#isOrdinary(value, 0)) {
      writeLeaf(null, slots);
      return;
    }
    // A cycle is not looked for on the way down. It runs into a limit, and shows in the trail.
    const trail = this.#trail.reverse();
    const repeat = trail.findIndex((step, depth) => trail.slice(0, depth).includes(step));
    if (this.#isExcess && repeat < 0) {
      writeHandle(value, HostKind.Excess, slots);
      return;
    }
    for (const key of this.#keys.reverse().slice(0, repeat < 0 ? undefined : repeat)) {
      writeContainer(false, 1);
      writeString(key);
    }
    if (repeat < 0) writeLeaf(trail.at(-1), slots);
    else writeHandle(trail[repeat], HostKind.Cycle, slots);
  }

  #isOrdinary(value: unknown, depth: number): boolean {
    if (--this.#valuesLeft < 0 || depth > this.#maxDepth) {
      this.#isExcess = true;
    } else if (typeof value === "string" || typeof value === "boolean") return true;
    else if (value === null || Number.isFinite(value)) return true;
    else {
      const key = this.#oddKey(value, depth + 1);
      if (key === undefined) return true;
      if (key !== null) this.#keys.push(key);
    }
    this.#trail.push(value);
    return false;
  }

  /** The first key with something odd below it; `null` if `value` is no container at all. */
  #oddKey(value: unknown, depth: number): string | null | undefined {
    if (Array.isArray(value)) {
      for (let index = 0, { length } = value; index < length; index++) {
        const item = value[index];
        const isHole = item === undefined && !(index in value);
        if (!this.#isOrdinary(isHole ? null : item, depth)) return String(index);
      }
      return undefined;
    }
    if (!isPlainObject(value)) {
      return this.#allowsInstances && typeof value === "object" ? undefined : null;
    }
    for (const key of Object.keys(value)) {
      if (!this.#isOrdinary(value[key], depth)) return key;
    }
    return undefined;
  }
}
