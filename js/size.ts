/**
 * Measures a value before the engine is let loose on it. `JSON.stringify`, `String` and
 * `isDeepStrictEqual` unfold shared parts and believe any `length`, with no limit of their own.
 */

import { Ancestors } from "./ancestors.js";
import { MAX_DEPTH, MAX_VALUES, MAX_WRAPPED_DEPTH } from "./bridge/generated.js";

/** V8 makes no longer string. */
const MAX_TEXT_LENGTH = 2 ** 29;

export function tooLarge(excess = `${MAX_DEPTH} levels or ${MAX_VALUES} values`): RangeError {
  return new RangeError(`Value is too large: it exceeds ${excess}`);
}

/** Whether `JSON.stringify` asks `value` what to write. */
export function hasToJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === "function";
}

/** What is going to be done with the value. Only a copy meets a shared part just once. */
type Walk = "write" | "compare" | "copy";

/** The members of a value, containers included, and its text; nothing if it is past the limits. */
export function sizeOf(value: unknown, walk: Walk): Size | undefined {
  const size = new Size(walk);
  try {
    size.visit(value, 0);
    return size;
  } catch (error) {
    if (error === TOO_LARGE) return undefined;
    throw error;
  }
}

const TOO_LARGE = Symbol("too large");

class Size {
  values = 1;
  characters = 0;
  readonly #walk: Walk;
  /** A cycle is not followed. */
  readonly #skipped: Ancestors | Set<object>;

  constructor(walk: Walk) {
    this.#walk = walk;
    this.#skipped = walk === "copy" ? new Set() : new Ancestors();
  }

  visit(given: unknown, depth: number): void {
    const value = this.#walk === "write" ? written(given) : given;
    if (typeof value === "string") this.characters += value.length;
    if (typeof value !== "object" || value === null || this.#skipped.has(value)) return;
    if (depth > MAX_WRAPPED_DEPTH) throw TOO_LARGE;
    this.#skipped.add(value);
    this.#visitMembers(value, depth + 1);
    if (this.#walk !== "copy") this.#skipped.delete(value);
  }

  #visitMembers(value: object, depth: number): void {
    if (Array.isArray(value)) {
      const { length } = value;
      this.#count(length);
      for (let index = 0; index < length; index++) this.visit(value[index], depth);
    } else if (ArrayBuffer.isView(value)) {
      // Bytes are copied and compared in one go, but written as a number each.
      if (this.#walk === "write") this.#count((value as Uint8Array).length ?? 0);
    } else if (this.#walk !== "write" && (value instanceof Map || value instanceof Set)) {
      this.#visitMembers([...value], depth);
    } else {
      for (const key of Object.keys(value)) {
        this.#count(1);
        this.characters += key.length;
        this.visit((value as Record<string, unknown>)[key], depth);
      }
    }
  }

  #count(values: number): void {
    this.values += values;
    if (!(this.values <= MAX_VALUES)) throw TOO_LARGE;
  }
}

/** The `toJSON` of a Buffer would make an array of all its bytes before they can be counted. */
function written(value: unknown): unknown {
  const isAsked = typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
  return isAsked && hasToJson(value) ? value.toJSON() : value;
}

export function fitsAsText(value: unknown, maxCharacters = MAX_TEXT_LENGTH): boolean {
  return (sizeOf(value, "write")?.characters ?? Infinity) <= maxCharacters;
}

/** `value`, which is about to be written out. */
export function writable<T>(value: T): T {
  if (fitsAsText(value)) return value;
  throw tooLarge(`${MAX_DEPTH} levels, ${MAX_VALUES} values or 512 Mi characters`);
}

/** `JSON.stringify`, within the limits. */
export const stringify = (value: unknown): string => JSON.stringify(writable(value));
