/** Copying, freezing and telling apart JavaScript values: what only JavaScript can do. */

import { MAX_DEPTH, MAX_VALUES } from "./bridge/generated.js";
import { hasToJson, sizeOf, tooLarge } from "./size.js";

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

/** Whether the prototype is `null` or the `Object.prototype` of any realm, such as a `vm` context. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  if (Object.getPrototypeOf(prototype) !== null) return false;
  const maker = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof maker === "function" && maker.name === "Object" && maker.prototype === prototype;
}

/** Assigns a property as data, even one named `__proto__`. */
export function setOwn(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else
    Object.defineProperty(object, key, {
      value,
      writable: true,
      enumerable: true,
      configurable: true,
    });
}

/** Freezes a value of our own making at every level, and returns it. */
export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    for (const child of Object.values(Object.freeze(value))) deepFreeze(child);
  }
  return value;
}

/** Lets a subclass add its private fields to any object. */
class Itself {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: that is this class's whole purpose.
    return object;
  }
}

/** As invisible to hosts as an entry in a `WeakMap`, without that map's cost to the collector. */
class Numbered extends Itself {
  #number: number | undefined;

  static get(value: object): number | undefined {
    return #number in value ? value.#number : undefined;
  }

  static set(value: object, number: number | undefined): void {
    (#number in value ? value : new Numbered(value)).#number = number;
  }
}

/**
 * Values that we made and that can never change: plain data, frozen at every level. Each has a
 * number by which the CONTEXT Worker recognises it when it comes back; other makers use 0.
 */
export const immutables = {
  get: Numbered.get,
  has: (value: object): boolean => Numbered.get(value) !== undefined,
  set: Numbered.set,
  /** Call this before freezing: engines need not let a frozen object gain a private field. */
  reserve<T extends object>(value: T): T {
    Numbered.set(value, undefined);
    return value;
  },
};

/**
 * `structuredClone`, about ten times as fast on plain data. With `keepImmutables`, what is in
 * `immutables` is shared rather than copied.
 */
export function clone<T>(value: T, keepImmutables = false): T {
  return new Cloner(keepImmutables, false).copy(value, 0) as T;
}

/** Whether `structuredClone` would make a plain object of the own fields of `value`. */
export const isOrdinaryObject = (value: object): boolean =>
  Object.prototype.toString.call(value) === "[object Object]";

export class Cloner {
  /** How many members have been copied. */
  count = 0;
  readonly #copies = new Map<object, unknown>();
  readonly #keepsImmutables: boolean;
  readonly #asksToJson: boolean;

  /** With `asksToJson`, an instance that would lose its class becomes what its `toJSON` gives. */
  constructor(keepsImmutables: boolean, asksToJson: boolean) {
    this.#keepsImmutables = keepsImmutables;
    this.#asksToJson = asksToJson;
  }

  copy(value: unknown, depth: number, asksToJson = this.#asksToJson): unknown {
    // This throws the platform's own error.
    if (typeof value === "function" || typeof value === "symbol") return structuredClone(value);
    if (typeof value !== "object" || value === null) return value;
    if (this.#keepsImmutables && immutables.has(value)) return value;
    const known = this.#copies.get(value);
    if (known) return known;
    if (depth > MAX_DEPTH) throw tooLarge(`${MAX_DEPTH} levels`);
    if (Array.isArray(value)) return this.#copyItems(value, depth);
    if (isPlainObject(value)) return this.#copyFields(value, depth);
    if (asksToJson && hasToJson(value) && !isDateOrBytes(value)) {
      return this.copy(value.toJSON(), depth, false);
    }
    if (isOrdinaryObject(value)) return this.#copyFields(value as Record<string, unknown>, depth);
    const size = sizeOf(value, "copy");
    if (!size) throw tooLarge();
    return this.#begin(value, structuredClone(value), size.values - 1);
  }

  #copyItems(value: unknown[], depth: number): unknown[] {
    const { length } = value;
    const items = this.#begin<unknown[]>(value, [], length);
    for (let index = 0; index < length; index++) {
      const item = value[index];
      if (item === undefined && !(index in value)) items.length++;
      else items.push(this.copy(item, depth + 1));
    }
    return items;
  }

  #copyFields(value: Record<string, unknown>, depth: number): object {
    const keys = Object.keys(value);
    const object = this.#begin(value, {}, keys.length);
    for (const key of keys) setOwn(object, key, this.copy(value[key], depth + 1));
    return object;
  }

  #begin<T>(value: object, copy: T, members: number): T {
    this.count += members;
    if (!(this.count <= MAX_VALUES)) throw tooLarge();
    this.#copies.set(value, copy);
    return copy;
  }
}

/** The tag holds for a `Date` of any realm. */
const isDateOrBytes = (value: object): boolean =>
  ArrayBuffer.isView(value) || Object.prototype.toString.call(value) === "[object Date]";

/** Defines an enumerable property whose value is made when it is first read. */
export function defineLazily<T extends object>(object: T, key: keyof T, make: () => unknown): void {
  let value: unknown;
  const get = () => {
    value ??= make();
    return value;
  };
  Object.defineProperty(object, key, { get, enumerable: true });
}
