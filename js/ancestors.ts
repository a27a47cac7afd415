/** The objects on the way down to where a walk is, by which it tells a cycle from a repeat. */

/** Ancestors down to this depth are scanned, which is quicker than hashing each of them. */
const SCANNED_DEPTH = 24;

export class Ancestors {
  readonly #near: object[] = [];
  #far: Set<object> | undefined;

  has(value: object): boolean {
    return this.#near.includes(value) || this.#far?.has(value) === true;
  }

  add(value: object): void {
    if (this.#near.length < SCANNED_DEPTH) this.#near.push(value);
    else this.#far = (this.#far ?? new Set()).add(value);
  }

  /** `value` is the one that was added last. */
  delete(value: object): void {
    if (!this.#far?.delete(value)) this.#near.pop();
  }
}
