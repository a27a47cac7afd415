/** The host's half of one INFER call: what `src/workers/infer/call.rs` cannot do itself. */

import { Deadline } from "../../abort/deadline.js";
import { core, nativeTask } from "../../bridge/index.js";
import { defineError } from "../../errors.js";
import type { InferStreamEvent } from "./client.js";
import { bypassesInvoke } from "./providers/built-in.js";
import type { ModelDelta, ModelProvider, ProviderResolver } from "./providers/types.js";
import type { Setup } from "./setup.js";
import type { StrategyContext, TrajectoryStrategy } from "./strategy.js";
import type { Message, NodeResult, SampleInput } from "./types.js";

/** How a spent budget reaches a strategy, and is recognised when the strategy lets it through. */
class BudgetStop extends Error {}
defineError("BudgetStop", BudgetStop, (reason) => new BudgetStop(reason));

type OnDelta = (delta: ModelDelta) => Promise<void> | undefined;
type Listener = (event: InferStreamEvent<unknown>) => void;

type NativeContext = Omit<StrategyContext, "signal">;

const execute = nativeTask<
  (
    node: string,
    input: unknown,
    call: InferCall,
    timeoutMs: number | undefined,
    listener: Listener | undefined,
    wantsDeltas: boolean,
    ...setup: Setup
  ) => Promise<NodeResult<unknown>>
>(core.infer.execute);

export class InferCall extends Deadline {
  readonly #onDelta: OnDelta | undefined;

  constructor(parent: AbortSignal | undefined, onDelta?: OnDelta) {
    super(parent);
    this.#onDelta = onDelta;
  }

  async run(
    node: string,
    input: unknown,
    setup: Setup,
    timeoutMs?: number,
    listener?: Listener,
  ): Promise<NodeResult<unknown>> {
    try {
      return await execute(node, input, this, timeoutMs, listener, !!this.#onDelta, ...setup);
    } finally {
      this.end();
    }
  }

  /** Finds the provider and calls it, in one crossing. */
  callModel(providers: ProviderResolver, name: string | undefined, input: SampleInput) {
    return this.invoke(providers.get(name), "invoke", input);
  }

  forward(delta: ModelDelta): Promise<void> {
    return this.race(() => this.#onDelta?.(delta));
  }

  /** Nothing if the provider cannot stream. A run must not differ for being watched. */
  openStream(provider: ModelProvider, input: SampleInput) {
    if (!provider.stream || (this.#onDelta && bypassesInvoke(provider))) return undefined;
    this.check();
    const events = provider.stream(input, { signal: this.signal })[Symbol.asyncIterator]();
    const close = async () => events.return?.();
    return {
      next: () => {
        this.renew();
        return this.race(() => events.next());
      },
      // A provider that is stuck in `next` would never finish closing, so nobody waits for that.
      close: () => void close().catch(() => {}),
    };
  }

  /** The core's functions end with the call, so these answer for them after an abort. */
  runStrategy(strategy: TrajectoryStrategy, native: NativeContext): Promise<Message> {
    const context: StrategyContext = {
      input: native.input,
      messages: native.messages,
      signal: this.signal,
      sample: async (messages, trace) => {
        this.check();
        return native.sample(messages, trace);
      },
      deliberate: async (candidates, mode, options) => {
        this.check();
        return native.deliberate(candidates, mode, options);
      },
      step: (step) => {
        this.check();
        return native.step(step);
      },
    };
    return this.defer(() => strategy(context));
  }
}
