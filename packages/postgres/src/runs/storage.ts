/** The storage port of the run store. */

import { randomUUID } from "node:crypto";
import type {
  Batch,
  EntryRange,
  NewRun,
  RunRange,
  RunState,
  RunStorage,
  StoredEntry,
  StoredRun,
} from "@codesoul-co/ditto/internal";
import { type Database, fromStored, toStored } from "../database.js";
import { migrate } from "../migrations.js";
import { milliseconds } from "../options.js";
import { Holds } from "./holds.js";
import { IS_ALIVE, IS_IN_PROGRESS, indexedPartOf, runScripts } from "./schema.js";
import { Writes } from "./writes.js";

/** Writes with new pieces wait for the end of a deletion, so each is kept short. */
const DELETED_AT_ONCE = 32;

const HEAD = `key, id, claim, writes, lease > '0' AS "hasLease", status, header,
  entry_count AS "entryCount",
  created_at AS "createdAt", updated_at AS "updatedAt", cancelled_at AS "cancelledAt",
  CASE WHEN lease IS NULL THEN 'nobody' WHEN ${IS_ALIVE} THEN 'alive' ELSE 'dead' END AS holder`;

type Head = StoredRun & { claim: string; writes: number; hasLease: boolean | null };

export async function openStorage(database: Database, leaseMs = 15_000): Promise<RunStorage> {
  const storage = new Storage(database, milliseconds("leaseMs", leaseMs));
  await migrate(database, "runs", runScripts(database.schema));
  return storage;
}

class Storage implements RunStorage {
  readonly #database: Database;
  readonly #schema: string;
  readonly #lease: string;
  readonly #holds: Holds;
  readonly #writes: Writes;

  constructor(database: Database, leaseMs: number) {
    this.#database = database;
    this.#schema = database.schema;
    this.#lease = `${leaseMs} milliseconds`;
    this.#holds = new Holds(database, leaseMs);
    this.#writes = new Writes(database, this.#lease);
  }

  async create({ id, user, source }: NewRun, batch: Batch) {
    const hold = { claim: randomUUID(), writes: 0 };
    const names = { id: toStored(id), user: toStored(user) };
    const target = { ...hold, ...names, source: source?.key, copied: source?.entryCount };
    const { outcome, key } = await this.#writes.add(target, batch);
    if (outcome === "idIsTaken" || outcome === "sourceIsGone") return outcome;
    if (batch.keeps) this.#holds.add(key, hold);
    return key;
  }

  /**
   * A holder that is reported dead here never writes again. If it could, an answer to one of its
   * uncertain calls might reach a later call that has come to wait under the same id.
   */
  async find(id: string) {
    for (;;) {
      const [run] = await this.#select("id = $1", [toStored(id)]);
      if (run?.holder !== "dead" || !run.hasLease) return run;
      await this.#database.query(
        `UPDATE ${this.#schema}.run_heads SET lease = '0'
        WHERE key = $1 AND lease > '0' AND NOT ${IS_ALIVE}`,
        [run.key],
      );
    }
  }

  /** It takes the run only as it was read, and reads again if that has changed. */
  async claim(id: string) {
    for (const claim = randomUUID(); ; ) {
      const run = await this.find(id);
      if (!run || run.holder === "alive") return run;
      const { key, writes } = run;
      await this.#holds.get(key)?.leaving?.catch(() => {});
      // It was taken from us, and what advanced it here has yet to learn that.
      if (this.#holds.get(key)) return { ...run, holder: "alive" as const };
      const [taken] = await this.#database.query<Pick<Head, "cancelledAt">>(
        `UPDATE ${this.#schema}.run_heads SET claim = $1, lease = $2, renewed_at = clock_timestamp()
        WHERE key = $3 AND writes = $4 AND (claim = $1 OR claim = $5 AND NOT ${IS_ALIVE})
        RETURNING cancelled_at AS "cancelledAt"`,
        [claim, this.#lease, key, writes, run.claim],
      );
      if (!taken) continue;
      this.#holds.add(key, { claim, writes });
      return { ...run, ...taken };
    }
  }

  async append(key: number, batch: Batch) {
    const hold = this.#holds.get(key);
    if (!hold) return "notHeld";
    const sentAt = performance.now();
    const write = this.#writes
      .add({ key, claim: hold.claim, writes: ++hold.writes }, batch)
      .then(({ outcome }) => {
        if (outcome !== "done" && outcome !== "doneButCancelled") return "notHeld";
        if (!batch.keeps) this.#holds.delete(key);
        return outcome;
      });
    if (!batch.keeps) hold.leaving = write;
    const outcome = await write;
    if (outcome === "notHeld" || !batch.keeps) return outcome;
    return (await this.#holds.confirm(key, hold, sentAt)) ? outcome : "notHeld";
  }

  async cancel(key: number, at: number) {
    await this.#database.query(
      `UPDATE ${this.#schema}.run_heads SET cancelled_at = $2 WHERE key = $1 AND cancelled_at IS NULL`,
      [key, at],
    );
  }

  /** If this cannot be written, the lease ends by itself. */
  async abandon(key: number) {
    const hold = this.#holds.get(key);
    if (!hold) return;
    this.#holds.delete(key);
    await this.#database.once(
      `UPDATE ${this.#schema}.run_heads SET lease = '0'
      WHERE key = $1 AND claim = $2 AND lease IS NOT NULL`,
      [key, hold.claim],
    );
  }

  async entries(key: number, { from, to, kinds, limit }: EntryRange) {
    const rows = await this.#database.query<StoredEntry>(
      `SELECT entry.* FROM ${this.#schema}.run_heads LEFT JOIN (
        SELECT number, kind, body FROM ${this.#schema}.run_entries
        WHERE run = $1 AND number >= $2 AND number < $3 AND ($4 = '{}'::text[] OR kind = ANY ($4))
        ORDER BY number LIMIT $5
      ) entry ON true WHERE key = $1 ORDER BY number`,
      [key, from, to, kinds, limit],
    );
    return rows.length > 0 ? rows.filter(({ number }) => number !== null) : undefined;
  }

  pieces(names: string[]) {
    return this.#database.query<{ name: string; text: string }>(
      `SELECT replace(name::text, '-', '') AS name, text
      FROM ${this.#schema}.run_values WHERE name = ANY ($1)`,
      [names],
    );
  }

  list({ before, user, prefix, heldOr, cancelled, limit }: RunRange) {
    const values: unknown[] = [];
    const bind = (value: unknown) => `$${values.push(value)}`;
    const conditions = [`key < ${bind(before)}`];
    if (user !== undefined) {
      const name = bind(toStored(user));
      conditions.push(`${indexedPartOf("user_name")} = ${indexedPartOf(name)}`);
      conditions.push(`user_name = ${name}`);
    }
    if (prefix !== undefined) {
      const pattern = toStored(prefix).replace(/[\\%_]/g, "\\$&");
      conditions.push(`id LIKE ${bind(`${pattern}%`)}`);
    }
    // Walking the runs from the newest would pass over all others to find that there is none.
    const order = prefix === undefined ? "key" : "key + 0";
    if (heldOr !== undefined) conditions.push(`(lease IS NOT NULL OR status = ${bind(heldOr)})`);
    if (heldOr === "running" || heldOr === "interrupted") conditions.push(IS_IN_PROGRESS);
    if (heldOr === "interrupted") conditions.push(`NOT ${IS_ALIVE}`);
    if (cancelled) conditions.push("cancelled_at IS NOT NULL");
    return this.#select(
      `${conditions.join(" AND ")} ORDER BY ${order} DESC LIMIT ${bind(limit)}`,
      values,
    );
  }

  async delete(runs: RunState[]) {
    const deleted: string[] = [];
    for (let at = 0; at < runs.length; at += DELETED_AT_ONCE) {
      // Two statements in one message take no parameters.
      const hex = Buffer.from(JSON.stringify(runs.slice(at, at + DELETED_AT_ONCE))).toString("hex");
      const rows = await this.#database.query<{ id: string }>(
        `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SELECT id FROM ${this.#schema}.delete_runs(
          convert_from(decode('${hex}', 'hex'), 'UTF8')::jsonb) id`,
      );
      deleted.push(...rows.map(({ id }) => fromStored(id)));
    }
    return deleted;
  }

  async #select(condition: string, values: unknown[]): Promise<Head[]> {
    const text = `SELECT ${HEAD} FROM ${this.#schema}.run_heads WHERE ${condition}`;
    const runs = await this.#database.query<Head>(text, values);
    for (const run of runs) {
      run.id = fromStored(run.id);
      // We know better than a lease whether we are alive.
      const isOurs = this.#holds.get(run.key)?.claim === run.claim;
      if (isOurs && run.holder === "dead") run.holder = "alive";
    }
    return runs;
  }
}
