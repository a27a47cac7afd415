/** The copy of a host's value from which the core reads, and which ends up in a Context. */

import { MAX_DEPTH, MAX_VALUES } from "../../bridge/generated.js";
import { tooLarge } from "../../size.js";
import { clone, deepFreeze, immutables, isOrdinaryObject, setOwn } from "../../values.js";

/** Within these a value has no cycle, and whatever it repeats is cheap to copy again. */
const TREE_DEPTH = 32;
const TREE_VALUES = 100_000;

const TOO_LARGE = Symbol("too large");

/**
 * `structuredClone`, frozen at every level. What we handed out before is shared, and a function or
 * a cycle is left in place for the core to name.
 */
export function frozenCopy(value: unknown): unknown {
  try {
    return new Copier(TREE_DEPTH, TREE_VALUES).copy(value, 0);
  } catch (error) {
    if (error !== TOO_LARGE) throw error;
  }
  try {
    return new Copier(MAX_DEPTH, MAX_VALUES, new Map()).copy(value, 0);
  } catch (error) {
    if (error !== TOO_LARGE) throw error;
  }
  throw tooLarge();
}

class Copier {
  readonly #maxDepth: number;
  /** What has been copied so far. Keeping track doubles the cost. */
  readonly #copies: Map<object, object> | undefined;
  #valuesLeft: number;

  constructor(maxDepth: number, maxValues: number, copies?: Map<object, object>) {
    this.#maxDepth = maxDepth;
    this.#valuesLeft = maxValues;
    this.#copies = copies;
  }

  copy(value: unknown, depth: number): unknown {
    if (typeof value !== "object" || value === null || immutables.has(value)) return value;
    const known = this.#copies?.get(value);
    if (known) return known;
    if (Array.isArray(value)) return this.#copyItems(value, depth);
    if (!isOrdinaryObject(value)) return deepFreeze(clone(value));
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
    // What is directly inside a list may be an item.
    return Object.freeze(depth === 1 ? immutables.reserve(object) : object);
  }

  #begin<T extends object>(value: object, copy: T, size: number, depth: number): T {
    this.#valuesLeft -= size;
    if (this.#valuesLeft < 0 || depth > this.#maxDepth) throw TOO_LARGE;
    this.#copies?.set(value, copy);
    return copy;
  }
}
