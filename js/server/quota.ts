import type { User } from "./context.js";
import { HttpError } from "./errors.js";

/** How many of something there may be at once, in all and for one user. */
export class Quota {
  #total = 0;
  readonly #byUser = new Map<User, number>();

  constructor(
    private readonly things: "runs" | "streams",
    private readonly limit: number,
    private readonly userLimit: number,
  ) {}

  /** Throws a 429 unless there is room for one more. */
  check(user: User): void {
    const isOfUser = user !== undefined && (this.#byUser.get(user) ?? 0) >= this.userLimit;
    if (!isOfUser && this.#total < this.limit) return;
    const [who, limit] = isOfUser ? ["A user", this.userLimit] : ["The server", this.limit];
    const code = `TOO_MANY_${this.things.toUpperCase()}`;
    throw new HttpError(429, code, `${who} may have ${limit} ${this.things} at once`);
  }

  add(user: User, change: 1 | -1): void {
    const count = (this.#byUser.get(user) ?? 0) + change;
    this.#total += change;
    if (count > 0) this.#byUser.set(user, count);
    else this.#byUser.delete(user);
  }
}
