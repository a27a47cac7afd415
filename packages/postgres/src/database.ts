/**
 * The one way to the server. Every request is a single message that commits by itself, so nothing
 * rests on a session, and a process that is stopped holds no lock. Each is safe to send twice.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { milliseconds, type PostgresOptions, type PostgresPool } from "./options.js";

/** The first half of the key of our advisory locks: "Ditt". */
export const LOCK_CLASS = 0x44697474;

/** A lost connection, a restart, too many connections, a deadlock, or a former primary. */
const PASSING_STATES = /^(08...|57P0[1235]|53300|40001|40P01|25006)$/;
const LONGEST_PAUSE_MS = 500;

const BOOLEAN = 16;
/** `bigint`, `smallint`, `integer`, `real` and `double precision`. */
const NUMBERS = [20, 21, 23, 700, 701];
/** In place of whatever parsers the host has set. */
const types = {
  getTypeParser: (type: number) =>
    type === BOOLEAN ? (text: string) => text === "t" : NUMBERS.includes(type) ? Number : String,
};

const guardedPools = new WeakSet<PostgresPool>();

export class PostgresError extends Error {
  /** The SQLSTATE, if the server answered. */
  readonly state: string | undefined;

  constructor(cause: unknown) {
    const { message, code, severity } = (cause ?? {}) as Partial<Record<string, string>>;
    // A host with several addresses fails with an AggregateError, which has only a code.
    super(`Postgres: ${message || code}`, { cause });
    this.state = severity === undefined ? undefined : code;
  }

  /** Whether the same request may succeed later. */
  get mayPass(): boolean {
    if (this.state !== undefined) return PASSING_STATES.test(this.state);
    return !(this.cause instanceof RangeError);
  }
}

export class Database {
  readonly schemaName: string;
  /** Quoted, to stand before each name, since a pooler keeps no `search_path`. */
  readonly schema: string;
  readonly #pool: PostgresPool;
  readonly #timeoutMs: number;

  constructor(pool: PostgresPool, { schema = "ditto", timeoutMs = 30_000 }: PostgresOptions) {
    // A single client could be within a transaction of the host's, and never connects again.
    if (typeof pool?.query !== "function" || typeof pool.totalCount !== "number") {
      throw new TypeError("Expected a Pool of pg, such as new pg.Pool({ connectionString })");
    }
    if (typeof schema !== "string" || !/^[\w-]{1,63}$/.test(schema)) {
      throw new TypeError("schema must be 1 to 63 ASCII letters, digits, _ and -");
    }
    this.schemaName = schema;
    this.schema = `"${schema}"`;
    this.#pool = pool;
    this.#timeoutMs = milliseconds("timeoutMs", timeoutMs);
    // The pool reports so the loss of an idle connection, which unheard would end the process.
    if (!guardedPools.has(pool)) pool.on("error", () => {});
    guardedPools.add(pool);
  }

  /** Tries until the time is up. Without `values`, `text` may be several statements. */
  async query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    const deadline = performance.now() + this.#timeoutMs;
    for (let pause = 10; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await this.once(text, values, deadline - performance.now());
      } catch (error) {
        const hasTime = performance.now() + 2 * pause < deadline && !this.#pool.ending;
        if (!hasTime || !(error as PostgresError).mayPass) throw error;
        await sleep(pause * (0.5 + Math.random() / 2));
      }
    }
  }

  async once<Row>(text: string, values?: unknown[], timeoutMs = this.#timeoutMs): Promise<Row[]> {
    const limit = Math.max(1, Math.ceil(timeoutMs));
    let timer: NodeJS.Timeout | undefined;
    // `query_timeout` drops a connection that has gone silent, but does not cover the wait for one.
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error("there was no answer in time")), limit);
    });
    try {
      const query = { text, ...(values && { values }), types, query_timeout: limit };
      const results = [await Promise.race([this.#pool.query(query), late])].flat();
      return (results.at(-1) as { rows: Row[] }).rows;
    } catch (error) {
      throw new PostgresError(error);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Postgres has no NUL in text. It becomes U+0001 twice, and U+0001 gains a U+0002, so order is kept. */
export function toStored(text: string): string {
  return text.replaceAll("\x01", "\x01\x02").replaceAll("\0", "\x01\x01");
}

export function fromStored(text: string): string {
  return text.replaceAll("\x01\x01", "\0").replaceAll("\x01\x02", "\x01");
}
