/** Copying, freezing and telling apart JavaScript values: what only JavaScript can do. */

/** The same limit as the core's; it turns a stack overflow into a clear error. */
const MAX_DEPTH = 1000;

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

const NOT_PLAIN = Symbol("not plain data");

/**
 * `structuredClone`, about ten times as fast on plain data. With `keepImmutables`, what is in
 * `immutables` is shared rather than copied.
 */
export function clone<T>(value: T, keepImmutables = false): T {
  try {
    return clonePlain(value, keepImmutables, new Map(), 0) as T;
  } catch (error) {
    if (error !== NOT_PLAIN) throw error;
    return structuredClone(value);
  }
}

function clonePlain(
  value: unknown,
  keep: boolean,
  copies: Map<object, object>,
  depth: number,
): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw NOT_PLAIN;
  if (typeof value !== "object" || value === null || (keep && immutables.has(value))) return value;
  const known = copies.get(value);
  if (known) return known;
  if (depth > MAX_DEPTH) throw new RangeError(`Value is too large: it exceeds ${MAX_DEPTH} levels`);
  if (Array.isArray(value)) {
    const items: unknown[] = [];
    copies.set(value, items);
    for (let index = 0, { length } = value; index < length; index++) {
      const item = value[index];
      if (item === undefined && !(index in value)) throw NOT_PLAIN;
      items.push(clonePlain(item, keep, copies, depth + 1));
    }
    return items;
  }
  if (!isPlainObject(value)) throw NOT_PLAIN;
  const object: Record<string, unknown> = {};
  copies.set(value, object);
  for (const key of Object.keys(value)) {
    setOwn(object, key, clonePlain(value[key], keep, copies, depth + 1));
  }
  return object;
}

/** Defines an enumerable property whose value is made when it is first read. */
export function defineLazily<T extends object>(object: T, key: keyof T, make: () => unknown): void {
  let value: unknown;
  const get = () => {
    value ??= make();
    return value;
  };
  Object.defineProperty(object, key, { get, enumerable: true });
}
