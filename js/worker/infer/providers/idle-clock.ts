/** Adds up how long a stream has waited for the model, leaving out time spent by its consumer. */
export class IdleClock {
  readonly #limitMs: number | undefined;
  readonly #expire: () => void;
  #idleMs = 0;
  #resumedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Without a limit, the clock does nothing. */
  constructor(limitMs: number | undefined, expire: () => void) {
    this.#limitMs = limitMs;
    this.#expire = expire;
  }

  resume(): void {
    if (this.#limitMs === undefined) return;
    this.#resumedAt = performance.now();
    const leftMs = this.#limitMs - this.#idleMs;
    // Frequent pings would clear each short timer before it could fire.
    if (leftMs <= 0) this.#expire();
    else this.#timer = setTimeout(this.#expire, leftMs).unref();
  }

  /** Progress sets the clock back to zero. */
  pause(progressed = false): void {
    if (this.#limitMs === undefined) return;
    clearTimeout(this.#timer);
    this.#idleMs = progressed ? 0 : this.#idleMs + performance.now() - this.#resumedAt;
  }
}
