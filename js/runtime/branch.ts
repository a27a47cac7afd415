/** An in-memory store with isolated branches. This holds the values; `src/runtime/branch.rs` has the rules. */

import { core, nativeFunction } from "../bridge/index.js";
import { clone } from "../values.js";
import type { StateCheckpoint } from "./checkpoint.js";

export interface StoreState {
  readonly revision: number;
  readonly values: Readonly<Record<string, unknown>>;
}

export type StoreSnapshot = StateCheckpoint<StoreState>;

/** Values by key, where `undefined` stands for an absent one. */
type Changes = Map<string, unknown>;

/**
 * The store as it was at one time. Only the newest values are kept whole; an older revision is the
 * next one with a commit undone. The links point forwards, so a revision is collected along with
 * the last branch that sees it.
 */
interface Revision {
  readonly number: number;
  superseded?: { readonly by: Revision; readonly undo: Changes };
}

interface Committed {
  readonly values: Map<string, unknown>;
  head: Revision;
}

const open = nativeFunction<(id: string, snapshot?: StoreSnapshot) => StoreState>(core.branch.open);
const seal = nativeFunction<(id: string, state: StoreState) => StoreSnapshot>(core.branch.snapshot);
const stored = nativeFunction<(key: string, value: unknown) => unknown>(core.branch.stored);
const nextRevision = nativeFunction<(forkedAt: number, current: number) => number>(
  core.branch.nextRevision,
);

/** JSON values by key, which are read and changed through branches. */
export class BranchStore {
  readonly id: string;
  readonly #committed: Committed;

  /** @throws if `snapshot` is damaged, or is that of another store. */
  constructor(id: string, snapshot?: StoreSnapshot) {
    const { revision, values } = open(id, snapshot);
    this.id = id;
    this.#committed = { values: new Map(Object.entries(values)), head: { number: revision } };
  }

  /** The number of commits so far. */
  get revision(): number {
    return this.#committed.head.number;
  }

  /** The committed values, as plain JSON. */
  snapshot(): StoreSnapshot {
    const values = Object.fromEntries(this.#committed.values);
    return seal(this.id, { revision: this.revision, values });
  }

  /** A branch that sees the store as it is now, whatever is committed later. */
  fork(): StateBranch {
    return new StateBranch(this.#committed);
  }
}

/** Comes from `BranchStore.fork`. After `commit` or `discard`, every method throws. */
export class StateBranch {
  /** The store's revision at the fork. */
  readonly revision: number;
  readonly #committed: Committed;
  #open: { readonly base: Revision; readonly writes: Changes } | undefined;

  /** @internal */
  constructor(committed: Committed) {
    this.revision = committed.head.number;
    this.#committed = committed;
    this.#open = { base: committed.head, writes: new Map() };
  }

  /** A copy of the value. */
  get<T = unknown>(key: string): T | undefined {
    return clone(this.#find(key)) as T | undefined;
  }

  /** Keeps a copy of `value`, which must be JSON. */
  set(key: string, value: unknown): void {
    this.#state().writes.set(key, stored(key, value));
  }

  delete(key: string): void {
    this.#state().writes.set(key, undefined);
  }

  /** Applies all writes at once. Throws, and stays open, if there was a commit since the fork. */
  commit(): void {
    const { base, writes } = this.#state();
    const { values, head } = this.#committed;
    const next = { number: nextRevision(base.number, head.number) };
    const undo: Changes = new Map();
    for (const [key, value] of writes) {
      undo.set(key, values.get(key));
      if (value === undefined) values.delete(key);
      else values.set(key, value);
    }
    head.superseded = { by: next, undo };
    this.#committed.head = next;
    this.#open = undefined;
  }

  /** Closes the branch and leaves the store as it is. */
  discard(): void {
    this.#state();
    this.#open = undefined;
  }

  #find(key: string): unknown {
    const { base, writes } = this.#state();
    if (writes.has(key)) return writes.get(key);
    for (let commit = base.superseded; commit; commit = commit.by.superseded) {
      if (commit.undo.has(key)) return commit.undo.get(key);
    }
    return this.#committed.values.get(key);
  }

  #state() {
    if (!this.#open) throw new Error("State branch is closed");
    return this.#open;
  }
}
