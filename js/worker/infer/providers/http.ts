/** Sends the requests that `src/workers/infer/providers` builds, and feeds it the replies. */

import { core, nativeFunction } from "../../../bridge/index.js";
import type { ProviderConfig } from "../../../runtime/config.js";
import type { Sandbox } from "../../../runtime/sandbox/sandbox.js";
import type { SampleInput, SampleOutput } from "../types.js";
import { Delivery, fail, type Request, type Settings } from "./delivery.js";
import { Slots } from "./slots.js";
import type { ModelProvider } from "./types.js";

export interface HttpProviderOptions extends ProviderConfig {
  /** Asked before every call whether the origin of `baseUrl` may be reached. */
  readonly sandbox: Pick<Sandbox, "assert">;
  /** From the start of a request to the last byte of its reply. The default is 30,000. */
  readonly timeoutMs?: number;
  /** How long a stream may go without generating anything. Off by default. */
  readonly idleTimeoutMs?: number;
  /** The default is `globalThis.fetch`, as it is at the time of each request. */
  readonly fetch?: typeof fetch;
}

type Prepare = (...values: [Settings, HttpProviderOptions, SampleInput, boolean]) => Request;

const settingsOf = nativeFunction<(options: HttpProviderOptions) => Settings>(
  core.providers.settings,
);
const prepare = nativeFunction<Prepare>(core.providers.prepare);
const readReply = nativeFunction<(kind: string, reply: unknown) => SampleOutput>(
  core.providers.readReply,
);

/** @internal The `kind` of each built-in provider. The key is `invoke`, which survives a spread. */
export const protocols = new WeakMap<ModelProvider["invoke"], string>();

/**
 * A provider for a model server that speaks the OpenAI, Anthropic or Gemini protocol. Without
 * `retry`, each call is one request. No redirect is followed.
 * @throws if an option is invalid.
 */
export function createHttpProvider(options: HttpProviderOptions): ModelProvider {
  const settings = settingsOf(options);
  const slots = settings.concurrency ? new Slots(settings.concurrency) : undefined;

  const provider: ModelProvider = {
    async invoke(input, call) {
      const request = prepare(settings, options, input, false);
      const delivery = new Delivery(settings, slots, call?.signal, options.fetch, false);
      try {
        await delivery.send(request);
        const reply = await delivery.exchange.reply().catch(() => {
          delivery.exchange.check();
          fail("invalidJson");
        });
        return readReply(settings.kind, reply);
      } finally {
        delivery.end();
      }
    },

    async *stream(input, call) {
      const request = prepare(settings, options, input, true);
      const delivery = new Delivery(settings, slots, call?.signal, options.fetch, true);
      let output: SampleOutput;
      try {
        await delivery.send(request);
        const { exchange, idle } = delivery;
        const stream = exchange.stream() ?? fail("noBody");
        for (let reading = true; reading; ) {
          const [deltas, progressed, wantsMore] = await stream.read();
          reading = wantsMore;
          idle.pause(progressed);
          for (const delta of deltas) {
            yield delta;
            exchange.check();
          }
          idle.resume();
        }
        output = stream.finish();
      } finally {
        delivery.end();
      }
      yield { type: "result", output };
    },
  };
  protocols.set(provider.invoke, settings.kind);
  return provider;
}
