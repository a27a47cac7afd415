/** Gets one model call as far as a successful response: its turn, its attempts and their waits. */

import { Deadline } from "../../../abort/deadline.js";
import { core, nativeFunction } from "../../../bridge/index.js";
import type { RetryOptions } from "../../../runtime/config.js";
import { stringify } from "../../../size.js";
import { type Head, type ModelCall, modelCall } from "./calls.js";
import { IdleClock } from "./idle-clock.js";
import type { Slots } from "./slots.js";

/** What is fixed when a provider is made. */
export interface Settings {
  readonly kind: string;
  readonly timeoutMs: number;
  readonly idleTimeoutMs: number | undefined;
  readonly retry: RetryOptions | undefined;
  readonly concurrency: number | undefined;
}

export interface Request {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: object;
}

type Fault = "status" | "invalidJson" | "noBody" | "idle";
type Header = string | null | undefined;
type Refusal = [status: number | undefined, after: Header, afterMs: Header, should: Header];

export const fail: (fault: Fault, status?: number) => never = nativeFunction(core.providers.fail);
const retryDelay = nativeFunction<
  (retry: RetryOptions, failures: number, ...refusal: Refusal) => number | undefined
>(core.providers.retryDelay);

/** As a `Deadline` it has no clock, and only makes its own waits end on the caller's abort. */
export class Delivery extends Deadline {
  /** The latest attempt. */
  exchange: ModelCall;
  readonly idle: IdleClock;
  readonly #settings: Settings;
  readonly #slots: Slots | undefined;
  readonly #newExchange: () => ModelCall;
  #pause: NodeJS.Timeout | undefined;

  constructor(
    settings: Settings,
    slots: Slots | undefined,
    caller: AbortSignal | undefined,
    send: typeof fetch | undefined,
    streams: boolean,
  ) {
    super(caller);
    this.#settings = settings;
    this.#slots = slots;
    this.#newExchange = () => modelCall(send, caller, streams ? settings.kind : undefined);
    this.exchange = this.#newExchange();
    this.idle = new IdleClock(streams ? settings.idleTimeoutMs : undefined, () =>
      this.#abortAsIdle(),
    );
  }

  /** Nothing is repeated once this has resolved, so no part of a reply can arrive twice. */
  async send({ url, headers, body }: Request): Promise<void> {
    const text = stringify(body);
    this.follow();
    if (this.#slots) await this.#slots.enter(this);
    for (let attempt = 1; ; attempt++) {
      const { exchange } = this;
      let response: Head | undefined;
      try {
        exchange.start(this.#settings.timeoutMs, "The operation was aborted due to timeout");
        exchange.unref();
        this.idle.resume();
        response = await exchange.send(url, headers, text);
        if (!response.ok) fail("status", response.status);
        // A stream that its consumer forgot never calls `end`, but it does time out.
        if (this.#slots) exchange.signal.addEventListener("abort", () => this.#slots?.leave(this));
        return;
      } catch (error) {
        const delayMs = this.#delayAfter(attempt, response);
        if (delayMs === undefined) throw error;
        this.idle.pause(true);
        exchange.end();
        await this.race(() => new Promise((wake) => (this.#pause = setTimeout(wake, delayMs))));
        this.exchange = this.#newExchange();
      }
    }
  }

  override end(): void {
    super.end();
    clearTimeout(this.#pause);
    this.idle.pause();
    this.exchange.end();
    this.#slots?.leave(this);
  }

  #delayAfter(failures: number, response: Head | undefined): number | undefined {
    const { retry } = this.#settings;
    // An injected `fetch` may give an imitation without headers.
    const header = (name: string) => response?.headers?.get(name);
    if (!retry) return undefined;
    const after = [header("retry-after"), header("retry-after-ms")] as const;
    return retryDelay(retry, failures, response?.status, ...after, header("x-should-retry"));
  }

  #abortAsIdle(): void {
    try {
      fail("idle");
    } catch (error) {
      this.exchange.abort(error);
    }
  }
}
