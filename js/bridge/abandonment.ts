/**
 * Tells when the owner of something native was collected without having released it.
 *
 * Registering an object for finalization costs as much as several crossings. So an owner holds a
 * watch, and it is the watch that is registered: once, for all the owners that it will have.
 */

/** What the registry keeps of a watch. */
interface Cell {
  number: number;
}

/** Nothing but its owner may refer to it. */
export interface Watch {
  readonly cell: Cell;
}

const MAX_IDLE = 1024;

export class Abandonment {
  readonly #registry: FinalizationRegistry<Cell>;
  readonly #idle: Watch[] = [];

  constructor(release: (number: number) => void) {
    this.#registry = new FinalizationRegistry(({ number }) => release(number));
  }

  /** `number` is released if the watch is collected before `end`. */
  begin(number: number): Watch {
    const watch = this.#idle.pop() ?? this.#newWatch();
    watch.cell.number = number;
    return watch;
  }

  /** The owner must let go of the watch. */
  end(watch: Watch): void {
    if (this.#idle.length < MAX_IDLE) this.#idle.push(watch);
    else this.#registry.unregister(watch);
  }

  #newWatch(): Watch {
    const watch = { cell: { number: 0 } };
    this.#registry.register(watch, watch.cell, watch);
    return watch;
  }
}
