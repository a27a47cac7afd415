/**
 * The runs that this store holds, and the renewal of their leases.
 *
 * Time only says when another may take a run. What keeps a former holder from writing is that the
 * other has replaced its claim or zeroed its lease, so no clock decides that.
 */

import type { Database } from "../database.js";

const RENEWALS_A_LEASE = 3;

export interface Hold {
  readonly claim: string;
  /** How many writes the run has had. */
  writes: number;
  /** The write that gives the run up, once that has been sent. */
  leaving?: Promise<unknown>;
}

export class Holds {
  readonly #database: Database;
  readonly #leaseMs: number;
  readonly #byKey = new Map<number, Hold>();
  #timer: NodeJS.Timeout | undefined;

  constructor(database: Database, leaseMs: number) {
    this.#database = database;
    this.#leaseMs = leaseMs;
  }

  get(key: number): Hold | undefined {
    return this.#byKey.get(key);
  }

  add(key: number, hold: Hold): void {
    this.#byKey.set(key, hold);
    this.#timer ??= setInterval(() => this.#renewAll(), this.#leaseMs / RENEWALS_A_LEASE).unref();
  }

  delete(key: number): void {
    this.#byKey.delete(key);
    if (this.#byKey.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  /**
   * Whether a write that was sent at `sentAt` still lets a call begin. An answer that comes late,
   * as to a process that was stopped, may be older than another's takeover.
   */
  async confirm(key: number, { claim }: Hold, sentAt: number): Promise<boolean> {
    if (performance.now() - sentAt < this.#leaseMs / 2) return true;
    const renewed = await this.#database.query(
      `UPDATE ${this.#database.schema}.run_heads SET renewed_at = clock_timestamp()
      WHERE key = $1 AND claim = $2 AND lease > '0' RETURNING key`,
      [key, claim],
    );
    return renewed.length > 0;
  }

  /** A row that is locked is being written, which renews it too. */
  #renewAll(): void {
    const heads = `${this.#database.schema}.run_heads`;
    const renewal = this.#database.once(
      `UPDATE ${heads} SET renewed_at = clock_timestamp() WHERE key = ANY (ARRAY(
        SELECT key FROM ${heads} WHERE key = ANY ($1) AND claim = ANY ($2) AND lease > '0'
        FOR NO KEY UPDATE SKIP LOCKED))`,
      [[...this.#byKey.keys()], [...this.#byKey.values()].map(({ claim }) => claim)],
    );
    // The next one may succeed, and a run's own write tells it if none does.
    renewal.catch(() => {});
  }
}
