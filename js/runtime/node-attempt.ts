/** One attempt at a call of a Graph's task: its clock, and what the conductor is told of its end. */

import { onAbort } from "../abort/listeners.js";
import { Completion } from "../bridge/index.js";
import type { Call, CallListener } from "./call.js";
import type { ExecutionAttempt } from "./observer.js";
import type { Permit } from "./permit.js";

export interface AttemptOwner {
  /** A Worker has given `output`. The conductor may yet refuse it. */
  received(attempt: NodeAttempt, output: unknown, observed: ExecutionAttempt | undefined): void;
}

export class NodeAttempt implements CallListener {
  /** It is fulfilled with the output, or rejected with this attempt as the conductor's `Report`. */
  readonly completion = new Completion();
  error: unknown;
  /** What the Worker gave after a timeout or an abort. */
  lateOutput: unknown;
  hasTimedOut = false;
  /** Whether the wait ended before the handler did. */
  isRunning = false;
  isOver = false;
  #stopClock: (() => void) | undefined;

  constructor(
    readonly owner: AttemptOwner,
    readonly task: number,
    readonly element: number | undefined,
    readonly permit: Permit,
  ) {}

  /** Gives the signal for the Worker. An abort of `outer` is only passed on, and ends no wait. */
  startClock(timeoutMs: number, outer: AbortSignal | undefined): AbortSignal {
    const controller = new AbortController();
    const stopListening = onAbort(outer, (reason) => controller.abort(reason));
    const giveUp = () => {
      this.isRunning = true;
      this.completion.reject(this.endWith(controller.signal.reason));
    };
    let timer = setTimeout(() => {
      this.hasTimedOut = true;
      controller.abort(new DOMException(`Node timed out after ${timeoutMs} ms`, "TimeoutError"));
      if (this.permit.graceMs) timer = setTimeout(giveUp, this.permit.graceMs);
      else giveUp();
    }, timeoutMs);
    this.#stopClock = () => {
      clearTimeout(timer);
      stopListening();
    };
    return controller.signal;
  }

  succeeded(call: Call, output: unknown, observed?: ExecutionAttempt): void {
    if (this.isOver) return;
    // Middleware or a wrapper has turned the Worker's request for an approval into a result.
    if (this.permit.needsApproval && !this.permit.hasBegun) {
      this.failed(call, undefined);
      return;
    }
    this.owner.received(this, output, observed);
    if (call.signal?.aborted) {
      this.lateOutput = output;
      this.failed(call, call.signal.reason);
      return;
    }
    this.endWith(undefined);
    this.completion.fulfil(output);
  }

  failed(call: Call, error: unknown): void {
    if (!this.isOver)
      this.completion.reject(this.endWith(this.hasTimedOut ? call.signal?.reason : error));
  }

  endWith(error: unknown): this {
    this.isOver = true;
    this.error = error;
    this.#stopClock?.();
    return this;
  }
}
