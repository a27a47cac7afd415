import type { Deadline } from "../../../abort/deadline.js";

/** Lets a fixed number of calls go on at once. The others wait, in order of arrival. */
export class Slots {
  readonly #count: number;
  /** Each wakes one waiting call. */
  readonly #waiting = new Map<Deadline, () => void>();
  readonly #holders = new Set<Deadline>();

  constructor(count: number) {
    this.#count = count;
  }

  /** Rejects if `call` is aborted first. Either way, `leave` must follow. */
  enter(call: Deadline): Promise<void> {
    return call.race(() => {
      if (this.#holders.size < this.#count) return void this.#holders.add(call);
      return new Promise<void>((wake) => this.#waiting.set(call, wake));
    });
  }

  /** Gives up a slot or a place in the queue. Safe to call twice. */
  leave(call: Deadline): void {
    this.#waiting.delete(call);
    if (!this.#holders.delete(call)) return;
    const [next, wake] = this.#waiting.entries().next().value ?? [];
    if (!next) return;
    this.#waiting.delete(next);
    this.#holders.add(next);
    wake?.();
  }
}
