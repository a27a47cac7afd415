/** The calls that wait for a slot. `src/runtime/queue.rs` decides whose turn it is. */

import { type AbortListener, addAbortListener, removeAbortListener } from "../abort/listeners.js";
import { addon, Refusal } from "../bridge/index.js";
import { NoWorkerAvailableError } from "../errors.js";
import type { Call, CallListener } from "./call.js";
import type { ExecutionAttempt } from "./observer.js";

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

/** One object and no closures, since a long line's cost is mostly that of collecting garbage. */
class Waiter implements AbortListener {
  readonly granted: Promise<number>;
  #resolve!: (slot: number) => void;
  #reject!: (error: unknown) => void;

  constructor(
    readonly line: WaitingLine,
    readonly ticket: number,
    readonly name: string,
    readonly signal: AbortSignal | undefined,
  ) {
    this.granted = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    if (signal) addAbortListener(signal, this);
  }

  /** `slot` is negative if no Worker is left for the call. */
  end(slot: number): void {
    if (this.signal) removeAbortListener(this.signal, this);
    if (slot >= 0) this.#resolve(slot);
    else this.#reject(new NoWorkerAvailableError(this.name));
  }

  abort(reason: unknown): void {
    removeAbortListener(this.signal as AbortSignal, this);
    this.line.leave(this.ticket);
    this.#reject(reason);
  }
}

/** @internal */
export class WaitingLine {
  readonly #router: number;
  readonly #waiters = new Map<number, Waiter>();

  constructor(router: number) {
    this.#router = router;
  }

  /** Throws if the call cannot even wait. Otherwise `leave` must follow, however the call ends. */
  request(name: string, node: number, pinned: number, parent: number, signal?: AbortSignal): Turn {
    const [ticket, slot] = addon.queueRequest(this.#router, node, pinned, parent);
    if (ticket === 0) throw new NoWorkerAvailableError(name, REASONS[slot as Refusal]);
    if (slot >= 0) return { ticket, slot };
    const waiter = new Waiter(this, ticket, name, signal);
    this.#waiters.set(ticket, waiter);
    return { ticket, slot: waiter.granted };
  }

  leave(ticket: number): void {
    this.#waiters.delete(ticket);
    addon.queueLeave(this.#router, ticket);
  }

  /** To be called whenever a slot or a Worker comes or goes. */
  advance(): void {
    while (this.#waiters.size > 0) {
      const turn = addon.queueAdvance(this.#router);
      if (!turn) return;
      const waiter = this.#waiters.get(turn[0]);
      this.#waiters.delete(turn[0]);
      waiter?.end(turn[1]);
    }
  }
}

/** @internal Gives up a call's ticket when the call ends, and then tells `next`. */
export class LeavingListener implements CallListener {
  constructor(
    readonly line: WaitingLine,
    readonly ticket: number,
    readonly next: CallListener,
  ) {}

  succeeded(call: Call, output: unknown, attempt?: ExecutionAttempt): void {
    this.line.leave(this.ticket);
    this.next.succeeded(call, output, attempt);
  }

  failed(call: Call, error: unknown): void {
    this.line.leave(this.ticket);
    this.next.failed(call, error);
  }
}
