/** Sends the requests that `src/workers/infer/providers` builds, and feeds it the replies. */

import { nativeFunction, nativeObject } from "../../../bridge/index.js";
import type { ProviderConfig } from "../../../runtime/config.js";
import type { Sandbox } from "../../../runtime/sandbox/sandbox.js";
import type { SampleInput, SampleOutput } from "../types.js";
import { Delivery, fail, type Request, type Settings } from "./delivery.js";
import { Slots } from "./slots.js";
import type { ModelProvider, ModelStreamEvent } from "./types.js";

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

interface Decoder {
  /** Takes bytes as Latin-1 text, or nothing at the end of the body. */
  push(chunk?: string): [deltas: ModelStreamEvent[], progressed: boolean, wantsMore: boolean];
  finish(): SampleOutput;
}

type Prepare = (...values: [Settings, HttpProviderOptions, SampleInput, boolean]) => Request;

const settingsOf = nativeFunction<(options: HttpProviderOptions) => Settings>("providers.settings");
const prepare = nativeFunction<Prepare>("providers.prepare");
const readReply =
  nativeFunction<(kind: string, reply: unknown) => SampleOutput>("providers.readReply");
const openDecoder = nativeObject<[kind: string], Decoder>("providers.decoder");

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
      const delivery = new Delivery(settings, slots, call?.signal);
      try {
        const response = await delivery.send(request, options.fetch);
        const reply = await delivery.exchange.json(response).catch(() => {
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
      const delivery = new Delivery(settings, slots, call?.signal, settings.idleTimeoutMs);
      const decoder = openDecoder(settings.kind);
      let output: SampleOutput;
      try {
        const body = (await delivery.send(request, options.fetch)).body ?? fail("noBody");
        const { exchange, idle } = delivery;
        const read = exchange.reader(body);
        for (let reading = true; reading; ) {
          const chunk = await read();
          const [deltas, progressed, wantsMore] = decoder.push(chunk?.toString("latin1"));
          reading = wantsMore && chunk !== undefined;
          idle.pause(progressed);
          for (const delta of deltas) {
            yield delta;
            exchange.check();
          }
          idle.resume();
        }
        output = decoder.finish();
      } finally {
        decoder.release();
        delivery.end();
      }
      yield { type: "result", output };
    },
  };
  protocols.set(provider.invoke, settings.kind);
  return provider;
}
