/** The last text of each Redis key and the state that it stands for, so it is parsed only once. */

import type { StoredContext } from "./services.js";

const MAX_KEYS = 4096;
const MAX_CHARACTERS = 16 << 20;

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

  keep(key: string, text: string, state: StoredContext): void {
    this.#forget(key);
    // A client may be set to answer with a `Buffer`.
    if (typeof text !== "string" || text.length > MAX_CHARACTERS) return;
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
