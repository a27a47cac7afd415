/**
 * Copies, freezes and recognises Contexts for the core, which decides by index and never holds an
 * item itself. `src/workers/context/shelf.rs` is the other half.
 */

import type { Context, ContextItem } from "../../contracts/index.js";
import { deepFreeze, immutables, setOwn } from "../../values.js";
import type { ContextSelection, ContextSelectPurpose } from "./contracts.js";
import type { StoredContext } from "./services.js";

/** The limits of the core's snapshots. A copy stops there too, as getters can go on for ever. */
const MAX_DEPTH = 1000;
const MAX_VALUES = 10_000_000;

/** A run of items that are frozen already, or one item that the core made. */
type Piece = [list: readonly ContextItem[], start: number, count: number] | ContextItem;

/** The number of a Context, then the position and the number of each item that needs one. */
type Numbers = [context: number, ...items: number[]];

/** `structuredClone` and freeze, except that what cannot be cloned is left for the core to name. */
class FrozenCopier {
  readonly #copies = new Map<object, object>();
  #valuesLeft = MAX_VALUES;

  copy(value: unknown, depth: number): unknown {
    if (typeof value !== "object" || value === null || immutables.has(value)) return value;
    const known = this.#copies.get(value);
    if (known) return known;
    if (Array.isArray(value)) return this.#copyItems(value, depth);
    if (Object.prototype.toString.call(value) !== "[object Object]") {
      return deepFreeze(structuredClone(value));
    }
    return this.#copyFields(value as Record<string, unknown>, depth);
  }

  #copyItems(value: unknown[], depth: number): object {
    const { length } = value;
    const items = this.#begin<unknown[]>(value, [], length, depth);
    for (let index = 0; index < length; index++) items.push(this.copy(value[index], depth + 1));
    return Object.freeze(items);
  }

  #copyFields(value: Record<string, unknown>, depth: number): object {
    const keys = Object.keys(value);
    const object = this.#begin(value, {}, keys.length, depth);
    for (const key of keys) setOwn(object, key, this.copy(value[key], depth + 1));
    return Object.freeze(object);
  }

  #begin<T extends object>(value: object, copy: T, size: number, depth: number): T {
    this.#valuesLeft -= size;
    if (this.#valuesLeft < 0 || depth > MAX_DEPTH) {
      const limits = `${MAX_DEPTH} levels or ${MAX_VALUES} values`;
      throw new RangeError(`Value is too large: it exceeds ${limits}`);
    }
    this.#copies.set(value, copy);
    return copy;
  }
}

function register(context: Context, numbers: Numbers): void {
  immutables.set(context, numbers[0]);
  for (let at = 1; at < numbers.length; at += 2) {
    immutables.set(context.items[numbers[at] as number] as ContextItem, numbers[at + 1] as number);
  }
}

export const shelf = {
  /** What we handed out before is shared, not copied. */
  frozenCopy: (value: unknown): unknown => new FrozenCopier().copy(value, 0),

  number: (value: object): number | undefined => immutables.get(value),

  /** The list with a number in place of each item that has one, and with no other number. */
  outline: (list: readonly object[]): unknown[] =>
    list.map((item) => immutables.get(item) ?? (typeof item === "number" ? null : item)),

  register,

  /** A Context without `numbers` holds something that can change, and is never recognised. */
  assemble(pieces: Piece[], numbers: Numbers | undefined): Context {
    const items: ContextItem[] = [];
    for (const piece of pieces) {
      if (Array.isArray(piece)) {
        const [list, start, count] = piece;
        for (let at = start; at < start + count; at++) items.push(list[at] as ContextItem);
      } else items.push(deepFreeze(piece));
    }
    const context = Object.freeze({ items: Object.freeze(items) });
    if (numbers) register(context, numbers);
    return context;
  },

  selection(purpose: ContextSelectPurpose, context: Context): ContextSelection {
    const selectedItemIds = Object.freeze(context.items.map((item) => item.id));
    return Object.freeze({ purpose, context, selectedItemIds });
  },

  stored: (version: string, context: Context): StoredContext => Object.freeze({ version, context }),

  /** Text for and from Redis is only passed along, so it never enters the core. */
  parse: JSON.parse,
  stringify: JSON.stringify,
};

export type Shelf = typeof shelf;
