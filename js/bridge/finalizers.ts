/**
 * Tells when the owner of something native was collected without having released it.
 *
 * Registering an object for finalization costs as much as several crossings. So an owner holds a
 * finalizer, and it is the finalizer that is registered: once, for all the owners that it will have.
 */

/** What the registry keeps of a finalizer. */
interface Cell {
  number: number;
}

/** Nothing but its owner may refer to it. */
export interface Finalizer {
  readonly cell: Cell;
}

const MAX_IDLE = 1024;

export class FinalizerPool {
  readonly #registry: FinalizationRegistry<Cell>;
  readonly #idle: Finalizer[] = [];

  constructor(release: (number: number) => void) {
    this.#registry = new FinalizationRegistry(({ number }) => release(number));
  }

  /** `number` is released if the finalizer is collected before `unregister`. */
  register(number: number): Finalizer {
    const finalizer = this.#idle.pop() ?? this.#create();
    finalizer.cell.number = number;
    return finalizer;
  }

  /** The owner must let go of the finalizer. */
  unregister(finalizer: Finalizer): void {
    if (this.#idle.length < MAX_IDLE) this.#idle.push(finalizer);
    else this.#registry.unregister(finalizer);
  }

  #create(): Finalizer {
    const finalizer = { cell: { number: 0 } };
    this.#registry.register(finalizer, finalizer.cell, finalizer);
    return finalizer;
  }
}
