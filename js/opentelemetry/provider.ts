/** A span for each call of a model provider. */

import { type AbortListener, addAbortListener, removeAbortListener } from "../abort/listeners.js";
import { around } from "../runtime/telemetry.js";
import { pairLike } from "../worker/infer/providers/built-in.js";
import type { ModelProvider } from "../worker/infer/providers/types.js";
import type { SampleInput } from "../worker/infer/types.js";
import type { Recording } from "./recording.js";

export function tracedProvider(
  provider: ModelProvider,
  record: (input: SampleInput, streams: boolean) => Recording,
): ModelProvider {
  const invoke: ModelProvider["invoke"] = (input, options) => {
    const recording = record(input, false);
    const stop = endOnAbort(recording, options.signal);
    return around(recording, () => provider.invoke(input, options)).finally(stop);
  };
  const open = provider.stream?.bind(provider);
  if (!open) return { invoke };
  return pairLike(provider, {
    invoke,
    async *stream(input, options) {
      const recording = record(input, true);
      const stop = endOnAbort(recording, options.signal);
      try {
        const events = recording.within(() => open(input, options)[Symbol.asyncIterator]());
        // A generator runs in the context of whoever resumes it, so each step enters the span anew.
        const steps = {
          next: () => recording.within(() => events.next()),
          return: async () =>
            (await events.return?.()) ?? { done: true as const, value: undefined },
        };
        for await (const event of { [Symbol.asyncIterator]: () => steps }) {
          if (event?.type === "result") recording.end(false, event.output);
          yield event;
        }
      } catch (error) {
        recording.end(true, error);
        throw error;
      } finally {
        stop();
        recording.end(false, undefined);
      }
    },
  });
}

/** INFER does not wait for a provider that ignores its signal, so neither does the span. */
function endOnAbort(recording: Recording, signal: AbortSignal): () => void {
  const listener: AbortListener = { abort: (reason) => recording.end(true, reason) };
  addAbortListener(signal, listener);
  return () => removeAbortListener(signal, listener);
}
