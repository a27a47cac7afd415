/** The turn, attempts and waits of one model call. `src/workers/infer/providers/retry.rs` directs them. */

import { Deadline } from "../../../abort/deadline.js";
import { core, nativeFunction, nativeTask } from "../../../bridge/index.js";
import type { RetryOptions } from "../../../runtime/config.js";
import type { Expectation } from "./built-in.js";
import { type Head, type ModelCall, modelCall } from "./calls.js";
import { IdleClock } from "./idle-clock.js";
import type { Slots } from "./slots.js";

/** What is fixed when a provider is made. */
export interface Settings {
  readonly kind: string;
  readonly preset: string | undefined;
  readonly maxReplyBytes: number;
  readonly maxRefusalBytes: number;
  readonly idleTimeoutMs: number | undefined;
  readonly retry: RetryOptions | undefined;
  readonly concurrency: number | undefined;
}

export interface Request {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly text: string;
  readonly clock: Parameters<Deadline["start"]>;
  readonly expectation: Expectation;
}

type Fault = "invalidJson" | "tooLarge" | "noBody" | "idle";
type Refusal = Pick<Head, "status" | "headers"> & { text: string | undefined };

/** A refusal is told without its reason rather than late. */
const REFUSAL_WAIT_MS = 1000;

export const fail: (fault: Fault) => never = nativeFunction(core.providers.fail);
const deliver = nativeTask<
  (delivery: Delivery, retry: RetryOptions | undefined, expectation: Expectation) => Promise<void>
>(core.providers.deliver);

/** As a `Deadline` it has no clock, and only makes its own waits end on the caller's abort. */
export class Delivery extends Deadline {
  /** The latest attempt. */
  exchange: ModelCall;
  readonly idle: IdleClock;
  readonly #settings: Settings;
  readonly #request: Request;
  readonly #slots: Slots | undefined;
  readonly #newExchange: () => ModelCall;
  #pause: NodeJS.Timeout | undefined;

  constructor(
    settings: Settings,
    request: Request,
    slots: Slots | undefined,
    caller: AbortSignal | undefined,
    send: typeof fetch | undefined,
    streams: boolean,
  ) {
    super(caller);
    this.#settings = settings;
    this.#request = request;
    this.#slots = slots;
    this.#newExchange = () => modelCall(send, caller, streams ? request.expectation : undefined);
    this.exchange = this.#newExchange();
    this.idle = new IdleClock(streams ? settings.idleTimeoutMs : undefined, () =>
      this.#abortAsIdle(),
    );
  }

  async send(): Promise<void> {
    this.follow();
    if (this.#slots) await this.#slots.enter(this);
    await deliver(this, this.#settings.retry, this.#request.expectation);
  }

  /** Sends the request once. Resolves to nothing if the response is a success. */
  async attempt(): Promise<Refusal | undefined> {
    const { exchange } = this;
    exchange.start(...this.#request.clock);
    exchange.unref();
    this.idle.resume();
    const head = await exchange.send(this.#request.url, this.#request.headers, this.#request.text);
    exchange.renew();
    if (!head.ok) return { status: head.status, headers: head.headers, text: await this.#reason() };
    // A stream that its consumer forgot never calls `end`, but it does time out.
    if (this.#slots) exchange.signal.addEventListener("abort", () => this.#slots?.leave(this));
    return undefined;
  }

  /** Closes the attempt that failed, and waits before the next. */
  async pause(delayMs: number): Promise<void> {
    this.idle.pause(true);
    this.exchange.end();
    await this.race(() => this.#sleep(delayMs));
    this.exchange = this.#newExchange();
  }

  override end(): void {
    super.end();
    clearTimeout(this.#pause);
    this.idle.pause();
    this.exchange.end();
    this.#slots?.leave(this);
  }

  async #reason(): Promise<string | undefined> {
    const text = this.exchange.text(this.#settings.maxRefusalBytes).catch(() => undefined);
    const reason = await this.race(() => Promise.race([text, this.#sleep(REFUSAL_WAIT_MS)]));
    clearTimeout(this.#pause);
    return reason;
  }

  #sleep(delayMs: number): Promise<undefined> {
    return new Promise((wake) => (this.#pause = setTimeout(() => wake(undefined), delayMs)));
  }

  #abortAsIdle(): void {
    try {
      fail("idle");
    } catch (error) {
      this.exchange.abort(error);
    }
  }
}
