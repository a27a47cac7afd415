/** The writes of all runs that wait, sent as one statement and so as one commit. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { type Batch, MAX_RESUMED_AT_ONCE } from "@codesoul-co/ditto/internal";
import type { Database, PostgresError } from "../database.js";

/** A larger write goes alone. */
const GROUP_CHARACTERS = 8 << 20;
const ROW_CHARACTERS = 64;

/** The fields of `write_runs` that say which run is meant: a `key`, or the `id` of a new one. */
export type Target = { claim: string; writes: number } & (
  | { key: number }
  | { id: string; user: string; source: number | undefined; copied: number | undefined }
);

export interface Written {
  outcome: "done" | "doneButCancelled" | "notHeld" | "idIsTaken" | "sourceIsGone";
  key: number;
}

interface Write {
  target: Target;
  batch: Batch;
  resolve(written: Written): void;
  reject(error: unknown): void;
}

export class Writes {
  readonly #database: Database;
  readonly #lease: string;
  readonly #waiting: Write[] = [];
  #isSending = false;

  constructor(database: Database, lease: string) {
    this.#database = database;
    this.#lease = lease;
  }

  add(target: Target, batch: Batch): Promise<Written> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ target, batch, resolve, reject });
      if (!this.#isSending) void this.#sendAll();
    });
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    do {
      // The runs that were just answered come to their next write within this turn.
      await nextTurn();
      await this.#send(this.#nextGroup());
    } while (this.#waiting.length > 0);
    this.#isSending = false;
  }

  #nextGroup(): Write[] {
    let size = 0;
    const excess = this.#waiting.findIndex(({ batch }) => {
      size += sizeOf(batch);
      return size > GROUP_CHARACTERS;
    });
    return this.#waiting.splice(0, excess < 0 ? this.#waiting.length : Math.max(1, excess));
  }

  async #send(group: Write[]): Promise<void> {
    try {
      const written = await this.#query(group);
      for (const [at, { resolve }] of group.entries()) {
        if (at > 0 && at % MAX_RESUMED_AT_ONCE === 0) await nextTurn();
        resolve(written[at] as Written);
      }
    } catch (error) {
      // What the server refuses of one run is not to fail the others.
      if (group.length > 1 && !(error as PostgresError).mayPass) {
        for (const write of group) await this.#send([write]);
      } else for (const { reject } of group) reject(error);
    }
  }

  #query(group: Write[]): Promise<Written[]> {
    const texts = new Map<string, string>();
    const batches = group.map(({ target, batch: { pieces, ...rest } }) => {
      for (const { name, text } of pieces) texts.set(name, text);
      const names = pieces.map(({ name }) => name);
      return { ...target, ...rest, names, firstEntries: pieces.map((it) => it.firstEntry) };
    });
    return this.#database.query(
      `SELECT outcome, run_key AS key FROM ${this.#database.schema}.write_runs($1, $2, $3, $4)`,
      [JSON.stringify(batches), [...texts.keys()], [...texts.values()], this.#lease],
    );
  }
}

function sizeOf({ header, entries, pieces }: Batch): number {
  let size = header.length + ROW_CHARACTERS * (1 + entries.length + pieces.length);
  for (const { body } of entries) size += body.length;
  for (const { text } of pieces) size += text.length;
  return size;
}
