/** `@codesoul-co/ditto/opentelemetry`. It needs the optional peer `@opentelemetry/api`. */

import { context, propagation, type TracerProvider, trace } from "@opentelemetry/api";
import { around, type Telemetry } from "../runtime/telemetry.js";
import { vendors } from "../worker/infer/providers/built-in.js";
import { tracedProvider } from "./provider.js";
import { Recording } from "./recording.js";

export type { Telemetry };

export interface OpenTelemetryOptions {
  /** Defaults to the global one, which may be registered later. */
  readonly tracerProvider?: TracerProvider;
  /** Records the inputs, outputs and error messages of Nodes and model calls. Off by default. */
  readonly capturePayloads?: boolean;
}

/** The `telemetry` option of `createDitto` and `createAgent`. Runtimes may share it. */
export function openTelemetry(options: OpenTelemetryOptions = {}): Telemetry {
  const { tracerProvider = trace.getTracerProvider(), capturePayloads } = options;
  const tracer = tracerProvider.getTracer("@codesoul-co/ditto");
  return {
    open: (sort, name) => new Recording(tracer, sort, name),

    middleware(call, next) {
      const carried = call.envelope?.traceContext;
      const parent = carried ? propagation.extract(context.active(), carried) : context.active();
      const recording = new Recording(tracer, "node", call, parent);
      if (capturePayloads) recording.capture(call.input);
      return around(recording, () => next());
    },

    provider: (provider, name) =>
      tracedProvider(provider, (input, streams) => {
        const vendor = vendors.get(provider.invoke);
        const recording = new Recording(tracer, "model", { input, streams, name, ...vendor });
        if (capturePayloads) recording.capture(input.messages);
        return recording;
      }),

    traceContext() {
      const carrier = {};
      propagation.inject(context.active(), carrier);
      return carrier;
    },
  };
}
