/** The calls that wait for a slot. `src/runtime/queue.rs` decides whose turn it is. */

import { onAbort } from "../abort/listeners.js";
import { addon, Refusal } from "../bridge/index.js";
import { NoWorkerAvailableError } from "../errors.js";

/** How a Runtime chooses a Worker, and what it does when all are full. */
export interface RoutingOptions {
  /** By default a call is rejected with `NoWorkerAvailableError`. */
  readonly whenFull?: "reject" | "wait";
  /** The most calls that may wait at once. Defaults to 10,000. */
  readonly maxWaiting?: number;
  /** Defaults to `"round-robin"`. */
  readonly strategy?: "round-robin" | "least-busy";
}

/** @internal */
export interface Turn {
  /** Names the call to the queue, also for the calls that its handler makes. */
  readonly ticket: number;
  /** The router's number for the Worker on which the call has a slot. */
  readonly slot: number | Promise<number>;
}

const REASONS = {
  [Refusal.NoWorker]: undefined,
  [Refusal.Full]: "queue_full",
  [Refusal.Deadlock]: "deadlock",
} as const;

/** @internal */
export class WaitingLine {
  readonly #router: number;
  readonly #waiters = new Map<number, (slot: number) => void>();

  constructor(router: number) {
    this.#router = router;
  }

  /** Throws if the call cannot even wait. Otherwise `leave` must follow, however the call ends. */
  request(name: string, node: number, pinned: number, parent: number, signal?: AbortSignal): Turn {
    const [ticket, slot] = addon.queueRequest(this.#router, node, pinned, parent);
    if (ticket === 0) throw new NoWorkerAvailableError(name, REASONS[slot as Refusal]);
    if (slot >= 0) return { ticket, slot };
    const granted = new Promise<number>((resolve, reject) => {
      const end = () => {
        stopListening();
        this.#waiters.delete(ticket);
      };
      const stopListening = onAbort(signal, (reason) => {
        end();
        this.leave(ticket);
        reject(reason);
      });
      this.#waiters.set(ticket, (slot) => {
        end();
        if (slot >= 0) resolve(slot);
        else reject(new NoWorkerAvailableError(name));
      });
    });
    return { ticket, slot: granted };
  }

  leave(ticket: number): void {
    addon.queueLeave(this.#router, ticket);
  }

  /** To be called whenever a slot or a Worker comes or goes. */
  advance(): void {
    while (this.#waiters.size > 0) {
      const turn = addon.queueAdvance(this.#router);
      if (!turn) return;
      this.#waiters.get(turn[0])?.(turn[1]);
    }
  }
}
