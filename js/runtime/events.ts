export interface RuntimeEvent<T = unknown> {
  readonly type: string;
  readonly payload: T;
}

export type EventHandler = (event: RuntimeEvent) => void | Promise<void>;

export interface EventFailure {
  readonly event: RuntimeEvent;
  readonly error: unknown;
}

/** Carries events from `emit` to subscribers. */
export interface EventFabric {
  emit<T>(event: RuntimeEvent<T>): Promise<void>;
  /** Returns a function that unsubscribes, and tells whether it had anything to do. */
  subscribe(type: string, handler: EventHandler): () => boolean;
  /** Waits until no handler runs, then hands over the failures since the last drain. */
  drain(): Promise<readonly EventFailure[]>;
}

/** Delivers events within the process. A handler's failure is kept for `drain`, never thrown. */
export class LocalEventFabric implements EventFabric {
  readonly #subscriptions = new Map<string, Set<{ handler: EventHandler }>>();
  readonly #deliveries = new Set<Promise<void>>();
  #failures: EventFailure[] = [];

  async emit<T>(event: RuntimeEvent<T>): Promise<void> {
    for (const { handler } of this.#subscriptions.get(event.type) ?? []) {
      const delivery: Promise<void> = Promise.resolve().then(async () => {
        try {
          await handler(event);
        } catch (error) {
          this.#failures.push({ event, error });
        }
        this.#deliveries.delete(delivery);
      });
      this.#deliveries.add(delivery);
    }
  }

  subscribe(type: string, handler: EventHandler): () => boolean {
    const subscription = { handler };
    const subscriptions = this.#subscriptions.get(type) ?? new Set();
    this.#subscriptions.set(type, subscriptions.add(subscription));
    return () => {
      if (!subscriptions.delete(subscription)) return false;
      if (subscriptions.size === 0) this.#subscriptions.delete(type);
      return true;
    };
  }

  async drain(): Promise<readonly EventFailure[]> {
    while (this.#deliveries.size > 0) await Promise.all(this.#deliveries);
    const failures = this.#failures;
    this.#failures = [];
    return failures;
  }
}
