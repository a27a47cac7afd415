/** Writes a whole value to the tape. Whatever is not plain data becomes a handle that says so. */

import { Ancestors } from "../ancestors.js";
import { isPlainObject } from "../values.js";
import { HostKind } from "./generated.js";
import {
  correctCount,
  type Slots,
  seek,
  tell,
  writeContainer,
  writeHandle,
  writeLeaf,
  writeString,
} from "./tape.js";

export class Snapshot {
  readonly #slots: Slots;
  readonly #maxDepth: number;
  readonly #withText: boolean;
  readonly #ancestors = new Ancestors();
  #allOrNothing = false;
  #valuesLeft: number;
  #charactersLeft: number;

  /** Without `maxCharacters`, strings are written empty. */
  constructor(slots: Slots, maxDepth: number, maxValues: number, maxCharacters?: number) {
    this.#slots = slots;
    this.#maxDepth = maxDepth;
    this.#valuesLeft = maxValues;
    this.#withText = maxCharacters !== undefined;
    this.#charactersLeft = maxCharacters ?? Infinity;
  }

  /** Past the limits, leaves only the mark of that, so the core reads nothing in vain. */
  writeWhole(value: unknown): void {
    const start = tell();
    this.#allOrNothing = true;
    if (this.write(value)) return;
    seek(start);
    writeHandle(value, HostKind.Excess, this.#slots);
  }

  /** Returns false once a limit was reached, after which nothing more may be written. */
  write(value: unknown, depth = 0): boolean {
    if (typeof value === "string" && this.#withText) this.#charactersLeft -= value.length;
    if (--this.#valuesLeft < 0 || this.#charactersLeft < 0 || depth > this.#maxDepth) {
      writeHandle(value, HostKind.Excess, this.#slots);
      return false;
    }
    if (typeof value === "string") writeString(this.#withText ? value : "");
    else if (!Array.isArray(value) && !isPlainObject(value)) writeLeaf(value, this.#slots);
    else if (this.#ancestors.has(value)) {
      writeHandle(value, HostKind.Cycle, this.#slots);
    } else return this.#writeContainer(value, depth);
    return true;
  }

  #writeContainer(value: unknown[] | Record<string, unknown>, depth: number): boolean {
    this.#ancestors.add(value);
    const whole = Array.isArray(value)
      ? this.#writeItems(value, depth)
      : this.#writeEntries(value, depth);
    this.#ancestors.delete(value);
    return whole;
  }

  #writeItems(items: unknown[], depth: number): boolean {
    if (this.#allOrNothing && items.length > this.#valuesLeft) return false;
    const place = writeContainer(true, 0);
    let count = 0;
    let whole = true;
    for (const { length } = items; whole && count < length; count++) {
      const item = items[count];
      if (item === undefined && !(count in items) && this.#valuesLeft-- > 0) {
        writeHandle(undefined, HostKind.Hole, this.#slots);
      } else whole = this.write(item, depth + 1);
    }
    correctCount(place, count);
    return whole;
  }

  #writeEntries(object: Record<string, unknown>, depth: number): boolean {
    const place = writeContainer(false, 0);
    let count = 0;
    for (const key of Object.keys(object)) {
      count++;
      this.#charactersLeft -= key.length;
      writeString(key);
      if (!this.write(object[key], depth + 1)) {
        correctCount(place, count);
        return false;
      }
    }
    correctCount(place, count);
    return true;
  }
}
