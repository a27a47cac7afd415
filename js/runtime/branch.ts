/** An in-memory store with isolated branches. This holds the values; `src/runtime/branch.rs` has the rules. */

import { core, nativeFunction } from "../bridge/index.js";
import type { StateCheckpoint } from "./checkpoint.js";
import { type Changes, type Version, VersionedMap } from "./versioned-map.js";

export interface StoreState {
  readonly revision: number;
  readonly values: Readonly<Record<string, unknown>>;
}

export type StoreSnapshot = StateCheckpoint<StoreState>;

/** What a branch has until it is closed. */
type BranchState = { readonly base: Version; readonly writes: Changes } | undefined;

const open = nativeFunction<(id: string, snapshot?: StoreSnapshot) => StoreState>(core.branch.open);
const seal = nativeFunction<(id: string, state: StoreState) => StoreSnapshot>(core.branch.snapshot);
const get = nativeFunction<(branch: BranchState, key: string) => unknown>(core.branch.get);
const set = nativeFunction<(branch: BranchState, key: string, value: unknown) => void>(
  core.branch.set,
);
const remove = nativeFunction<(branch: BranchState, key: string) => void>(core.branch.delete);
const commit = nativeFunction<(branch: BranchState, store: VersionedMap) => void>(
  core.branch.commit,
);
const discard = nativeFunction<(branch: BranchState) => void>(core.branch.discard);

/** JSON values by key, which are read and changed through branches. */
export class BranchStore {
  readonly id: string;
  readonly #committed: VersionedMap;

  /** @throws if `snapshot` is damaged, or is that of another store. */
  constructor(id: string, snapshot?: StoreSnapshot) {
    const { revision, values } = open(id, snapshot);
    this.id = id;
    this.#committed = new VersionedMap(revision, new Map(Object.entries(values)));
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
  readonly #committed: VersionedMap;
  #state: BranchState;

  /** @internal */
  constructor(committed: VersionedMap) {
    this.revision = committed.head.number;
    this.#committed = committed;
    this.#state = { base: committed.head, writes: new Map() };
  }

  /** A copy of the value. */
  get<T = unknown>(key: string): T | undefined {
    return get(this.#state, key) as T | undefined;
  }

  /** Keeps a copy of `value`, which must be JSON. */
  set(key: string, value: unknown): void {
    set(this.#state, key, value);
  }

  delete(key: string): void {
    remove(this.#state, key);
  }

  /** Applies all writes at once. Throws, and stays open, if there was a commit since the fork. */
  commit(): void {
    commit(this.#state, this.#committed);
    this.#state = undefined;
  }

  /** Closes the branch and leaves the store as it is. */
  discard(): void {
    discard(this.#state);
    this.#state = undefined;
  }
}
