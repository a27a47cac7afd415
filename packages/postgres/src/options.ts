/** What a host passes, and the checks of that. */

import type { SqliteMemoryOptions } from "@codesoul-co/ditto/backends";

/** A `Pool` of `pg`. The stores never end it. */
export interface PostgresPool {
  readonly totalCount: number;
  readonly ending: boolean;
  query(query: { text: string; values?: unknown[] }): Promise<unknown>;
  on(event: "error", listener: (error: Error) => void): unknown;
}

export interface PostgresOptions {
  /** Holds the tables, and is created if it is missing. Defaults to `ditto`. */
  readonly schema?: string | undefined;
  /** How long an operation may take, with its retries while the server is away. Defaults to 30,000. */
  readonly timeoutMs?: number | undefined;
}

export interface PostgresRunStoreOptions extends PostgresOptions {
  /** How long after its last sign of life an instance keeps its runs. Defaults to 15,000. */
  readonly leaseMs?: number | undefined;
}

/** `embed` needs pgvector. */
export interface PostgresMemoryOptions extends PostgresOptions, SqliteMemoryOptions {}

const MAX_MILLISECONDS = 2 ** 31 - 1;

export function milliseconds(name: string, value: number): number {
  if (Number.isInteger(value) && value >= 100 && value <= MAX_MILLISECONDS) return value;
  throw new TypeError(`${name} must be an integer from 100 to ${MAX_MILLISECONDS}`);
}

/** A misspelt `schema` would put one tenant's data in another's tables. */
export function refuseUnknown(options: object, known: readonly string[]): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError("Options must be an object");
  }
  const all = ["schema", "timeoutMs", ...known];
  const unknown = Object.keys(options).find((name) => !all.includes(name));
  if (unknown) throw new TypeError(`Unknown option ${unknown}: expected one of ${all.join(", ")}`);
}
