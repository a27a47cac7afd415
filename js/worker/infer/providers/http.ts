/** Sends the requests that `src/workers/infer/providers` builds, and feeds it the replies. */

import { core, nativeFunction } from "../../../bridge/index.js";
import type { ProviderConfig, ProviderPreset } from "../../../runtime/config.js";
import type { Sandbox } from "../../../runtime/sandbox/sandbox.js";
import type { SampleInput, SampleOutput } from "../types.js";
import { type Expectation, pair, vendors } from "./built-in.js";
import { Delivery, fail, type Request, type Settings } from "./delivery.js";
import { Slots } from "./slots.js";
import type { ModelProvider } from "./types.js";

export interface HttpProviderOptions extends ProviderConfig {
  /** Asked before every call whether the origin of `baseUrl` may be reached. */
  readonly sandbox: Pick<Sandbox, "assert">;
  /** From the start of a request to the last byte of its reply. The default is 30,000, except for a `patient` call. */
  readonly timeoutMs?: number;
  /** How long a stream may go without generating anything. Off by default. */
  readonly idleTimeoutMs?: number;
  /** The default is `globalThis.fetch`, as it is at the time of each request. */
  readonly fetch?: typeof fetch;
}

/** A preset gives `kind` and `baseUrl`, unless they are written too. */
export interface PresetProviderOptions
  extends Omit<HttpProviderOptions, "kind" | "baseUrl">,
    Partial<Pick<HttpProviderOptions, "kind" | "baseUrl">> {
  readonly preset: ProviderPreset;
}

type Prepare = (...values: [Settings, object, SampleInput, boolean]) => Request;

const settingsOf = nativeFunction<(options: object) => Settings>(core.providers.settings);
const prepare = nativeFunction<Prepare>(core.providers.prepare);
const readReply = nativeFunction<(expectation: Expectation, text: string) => SampleOutput>(
  core.providers.readReply,
);

/**
 * A provider for a model server that speaks one of OpenAI's protocols, Anthropic's or Gemini's.
 * Without `retry`, each call is one request. No redirect is followed.
 * @throws if an option is invalid.
 */
export function createHttpProvider(
  options: HttpProviderOptions | PresetProviderOptions,
): ModelProvider {
  const settings = settingsOf(options);
  const slots = settings.concurrency ? new Slots(settings.concurrency) : undefined;

  const provider = pair({
    async invoke(input, call) {
      const request = prepare(settings, options, input, false);
      const delivery = new Delivery(settings, request, slots, call?.signal, options.fetch, false);
      try {
        await delivery.send();
        const reply = await delivery.exchange.reply(settings.maxReplyBytes).catch(() => {
          delivery.exchange.check();
          fail("invalidJson");
        });
        return readReply(request.expectation, reply ?? fail("tooLarge"));
      } finally {
        delivery.end();
      }
    },

    async *stream(input, call) {
      const request = prepare(settings, options, input, true);
      const delivery = new Delivery(settings, request, slots, call?.signal, options.fetch, true);
      let output: SampleOutput;
      try {
        await delivery.send();
        const { exchange, idle } = delivery;
        const stream = exchange.stream() ?? fail("noBody");
        for (let reading = true; reading; ) {
          const [deltas, progressed, wantsMore] = await stream.read();
          reading = wantsMore;
          exchange.renew();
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
  });
  vendors.set(provider.invoke, { kind: settings.kind, preset: settings.preset });
  return provider;
}
