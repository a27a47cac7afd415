/** Counts the work that a Runtime has accepted, so that closing can wait for it. */
export class AcceptedWork {
  /** Draining refuses the host but still serves running handlers. Disposing refuses both. */
  phase: "open" | "draining" | "disposing" = "open";
  // A count rather than a set, so that work which can never finish can still be collected.
  #count = 0;
  #onIdle: (() => void) | undefined;

  assertOpen(): void {
    if (this.phase !== "open") throw closed();
  }

  /** Starts work for the host. Never throws. */
  accept<T>(start: () => T | Promise<T>): Promise<T> {
    return this.phase === "open" ? this.track(start) : Promise.reject(closed());
  }

  /** Starts work for a running handler. Never throws. */
  acceptNested<T>(start: () => T | Promise<T>): Promise<T> {
    return this.phase === "disposing" ? Promise.reject(closed()) : this.track(start);
  }

  async track<T>(start: () => T | Promise<T>): Promise<T> {
    this.#count++;
    try {
      return await start();
    } finally {
      if (--this.#count === 0) this.#onIdle?.();
    }
  }

  async drain(): Promise<void> {
    this.phase = "draining";
    // An event emitted in this very tick starts its handlers one microtask later.
    await undefined;
    while (this.#count > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    this.phase = "disposing";
  }
}

const closed = () => new Error("Runtime is closed");
