/**
 * A map whose earlier versions stay readable for as long as somebody holds them.
 *
 * Only the newest values are kept whole; an older version is the next one with a change undone.
 * The links point forwards, so a version is collected along with its last reader.
 */

/** Values by key, where `undefined` stands for an absent one. */
export type Changes = Map<string, unknown>;

export class Version {
  /** Set once this is no longer the newest. */
  superseded: { readonly by: Version; readonly undo: Changes } | undefined;

  constructor(
    readonly number: number,
    readonly newest: ReadonlyMap<string, unknown>,
  ) {}

  get(key: string): unknown {
    for (let change = this.superseded; change; change = change.by.superseded) {
      if (change.undo.has(key)) return change.undo.get(key);
    }
    return this.newest.get(key);
  }
}

export class VersionedMap {
  readonly values: Map<string, unknown>;
  head: Version;

  constructor(number: number, values: Map<string, unknown>) {
    this.values = values;
    this.head = new Version(number, values);
  }

  /** Makes the version `number` of the newest one and `changes`. */
  apply(changes: Changes, number: number): void {
    const undo: Changes = new Map();
    for (const [key, value] of changes) {
      undo.set(key, this.values.get(key));
      if (value === undefined) this.values.delete(key);
      else this.values.set(key, value);
    }
    const next = new Version(number, this.values);
    this.head.superseded = { by: next, undo };
    this.head = next;
  }
}
