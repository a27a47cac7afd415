/** The timer and derived signal of one piece of work: an INFER call, a request, a remote call. */

import { addAbortListener, removeAbortListener } from "./listeners.js";

type Work<T> = () => T | PromiseLike<T>;
type Method<Input> = (input: Input, options: { signal: AbortSignal }) => unknown;

const resolved = Promise.resolve();

export class Deadline {
  readonly #controller = new AbortController();
  readonly #parent: AbortSignal | undefined;
  /** Rejects each wait that is open. */
  readonly #waits = new Set<(reason: unknown) => void>();
  #timer: NodeJS.Timeout | undefined;
  #isRenewable = false;
  #aborted = false;

  constructor(parent: AbortSignal | undefined) {
    this.#parent = parent;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Starts the clock and follows the caller's signal. Throws if that is aborted already. */
  start(timeoutMs: number, message: string, isRenewable = false): void {
    this.follow();
    this.#isRenewable = isRenewable;
    this.#timer = setTimeout(
      () => this.abort(new DOMException(message, "TimeoutError")),
      timeoutMs,
    );
  }

  /** Sets a renewable clock back to zero: the other side has shown a sign of life. */
  renew(): void {
    if (this.#isRenewable && !this.#aborted) this.#timer?.refresh();
  }

  /** `start`, without a clock. */
  follow(): void {
    const parent = this.#parent;
    if (parent?.aborted) this.abort(parent.reason);
    this.check();
    if (parent) addAbortListener(parent, this);
  }

  /** Keeps the running clock from holding the process open. */
  unref(): void {
    this.#timer?.unref();
  }

  /** Stops the clock and lets go of the caller's signal. */
  end(): void {
    clearTimeout(this.#timer);
    if (this.#parent) removeAbortListener(this.#parent, this);
  }

  abort(reason: unknown): void {
    this.#aborted = true;
    this.#controller.abort(reason);
    for (const reject of this.#waits) reject(this.signal.reason);
    this.#waits.clear();
  }

  check(): void {
    if (this.#aborted) throw this.signal.reason;
  }

  /** Starts `work` unless aborted, and rejects on abort without waiting for it. */
  race<T>(work: Work<T>): Promise<T> {
    return new Promise((resolve, reject) => this.#run(work, resolve, reject));
  }

  /** Like `race`, a microtask later: a caller that aborts at once keeps `work` from starting. */
  defer<T>(work: Work<T>): Promise<T> {
    return new Promise((resolve, reject) => resolved.then(() => this.#run(work, resolve, reject)));
  }

  #run<T>(work: Work<T>, resolve: (value: T) => void, reject: (reason: unknown) => void): void {
    const fail = (error: unknown) => this.#waits.delete(reject) && reject(error);
    this.#waits.add(reject);
    try {
      this.check();
      Promise.resolve(work()).then((value) => this.#waits.delete(reject) && resolve(value), fail);
    } catch (error) {
      fail(error);
    }
  }

  invoke<Name extends string, Input>(
    target: Record<Name, Method<Input>>,
    method: Name,
    input: Input,
  ): Promise<unknown> {
    return this.defer(() => target[method](input, { signal: this.signal }));
  }
}
