/** The last text of each Redis key and the state that it stands for, so it is parsed only once. */

import { isPlainObject } from "../../values.js";
import type { StoredContext } from "./services.js";

const MAX_KEYS = 4096;
const MAX_CHARACTERS = 16 << 20;

/** Items that are known to come back from JSON as they are. */
const faithfulItems = new WeakSet<object>();

export class RecentStates {
  /** The least recently used comes first. */
  readonly #states = new Map<string, { readonly text: string; readonly state: StoredContext }>();
  #characters = 0;

  /** The whole text is compared, since another program may change it and keep the version. */
  find(key: string, text: string): StoredContext | undefined {
    const known = this.#states.get(key);
    if (!known || known.text !== text) return undefined;
    this.#states.delete(key);
    this.#states.set(key, known);
    return known.state;
  }

  /** Passes over a state that parsing `text` would not give. */
  keep(key: string, text: string, state: StoredContext): void {
    this.#forget(key);
    // A client may be set to answer with a `Buffer`.
    if (
      typeof text !== "string" ||
      text.length > MAX_CHARACTERS ||
      ![...state.context.items].every(isFaithfulItem)
    )
      return;
    this.#states.set(key, { text, state });
    this.#characters += text.length;
    for (const oldest of this.#states.keys()) {
      if (this.#states.size <= MAX_KEYS && this.#characters <= MAX_CHARACTERS) break;
      this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    this.#characters -= this.#states.get(key)?.text.length ?? 0;
    this.#states.delete(key);
  }
}

function isFaithfulItem(item: object): boolean {
  if (faithfulItems.has(item)) return true;
  if (!survivesJson(item)) return false;
  faithfulItems.add(item);
  return true;
}

function survivesJson(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (Array.isArray(value)) return [...value].every(survivesJson);
  if (isPlainObject(value)) return Object.values(value).every(survivesJson);
  return value === null || typeof value === "string" || typeof value === "boolean";
}
