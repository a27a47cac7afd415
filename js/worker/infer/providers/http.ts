/** Sends the requests that `src/workers/infer/providers` builds, and feeds it the replies. */

import { nativeFunction, nativeObject } from "../../../bridge/index.js";
import { Exchange } from "../../../exchange.js";
import type { ProviderConfig } from "../../../runtime/config.js";
import type { Sandbox } from "../../../runtime/sandbox/sandbox.js";
import type { SampleInput, SampleOutput } from "../types.js";
import { IdleClock } from "./idle-clock.js";
import type { ModelProvider, ModelStreamEvent } from "./types.js";

export interface HttpProviderOptions extends ProviderConfig {
  /** Asked before every request whether the origin of `baseUrl` may be reached. */
  readonly sandbox: Pick<Sandbox, "assert">;
  /** From the start of a request to the last byte of its reply. The default is 30,000. */
  readonly timeoutMs?: number;
  /** How long a stream may go without generating anything. Off by default. */
  readonly idleTimeoutMs?: number;
  /** The default is `globalThis.fetch`, as it is at the time of each request. */
  readonly fetch?: typeof fetch;
}

interface Settings {
  readonly kind: string;
  readonly timeoutMs: number;
  readonly idleTimeoutMs: number | undefined;
}

interface Request {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: object;
}

interface Decoder {
  /** Takes bytes as Latin-1 text, or nothing at the end of the body. */
  push(chunk?: string): [deltas: ModelStreamEvent[], progressed: boolean, wantsMore: boolean];
  finish(): SampleOutput;
}

type Fault = "status" | "invalidJson" | "noBody" | "idle";
type Prepare = (...values: [Settings, HttpProviderOptions, SampleInput, boolean]) => Request;

const settingsOf = nativeFunction<(options: HttpProviderOptions) => Settings>("providers.settings");
const prepare = nativeFunction<Prepare>("providers.prepare");
const readReply =
  nativeFunction<(kind: string, reply: unknown) => SampleOutput>("providers.readReply");
const openDecoder = nativeObject<[kind: string], Decoder>("providers.decoder");
const fail: (fault: Fault, status?: number) => never = nativeFunction("providers.fail");

/**
 * A provider for a model server that speaks the OpenAI, Anthropic or Gemini protocol. Each call is
 * one request: nothing is retried, and no redirect is followed.
 * @throws if the URL, the kind or a timeout is invalid.
 */
export function createHttpProvider(options: HttpProviderOptions): ModelProvider {
  const settings = settingsOf(options);

  async function send(exchange: Exchange, { url, headers, body }: Request): Promise<Response> {
    const text = JSON.stringify(body);
    exchange.start(settings.timeoutMs, "The operation was aborted due to timeout");
    exchange.unref();
    const response = await exchange.post(url, headers, text, options.fetch);
    return response.ok ? response : fail("status", response.status);
  }

  return {
    async invoke(input, call) {
      const request = prepare(settings, options, input, false);
      const exchange = new Exchange(call?.signal);
      try {
        const reply = await exchange.json(await send(exchange, request)).catch(() => {
          exchange.check();
          fail("invalidJson");
        });
        return readReply(settings.kind, reply);
      } finally {
        exchange.end();
      }
    },

    async *stream(input, call) {
      const request = prepare(settings, options, input, true);
      const exchange = new Exchange(call?.signal);
      const decoder = openDecoder(settings.kind);
      const idle = new IdleClock(settings.idleTimeoutMs, () => abortAsIdle(exchange));
      let output: SampleOutput;
      try {
        idle.resume();
        const body = (await send(exchange, request)).body ?? fail("noBody");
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
        idle.pause();
        decoder.release();
        exchange.end();
      }
      yield { type: "result", output };
    },
  };
}

function abortAsIdle(exchange: Exchange): void {
  try {
    fail("idle");
  } catch (error) {
    exchange.abort(error);
  }
}
