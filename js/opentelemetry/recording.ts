/** Holds one open span. `src/telemetry/spans.rs` decides what it says. */

import {
  type Attributes,
  type Context,
  context,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { core, nativeFunction } from "../bridge/index.js";
import type { OpenSpan } from "../runtime/telemetry.js";

type Sort = "agent" | "loop" | "graph" | "node" | "model";

const opening = nativeFunction<(sort: Sort, subject: unknown) => SpanOptions & { name: string }>(
  core.telemetry.opening,
);
const closing = nativeFunction<(sort: Sort, threw: boolean, value: unknown) => Attributes>(
  core.telemetry.closing,
);
const payload = nativeFunction<(value: unknown) => string | undefined>(core.telemetry.payload);

export class Recording implements OpenSpan {
  readonly #sort: Sort;
  readonly #span: Span;
  readonly #context: Context;
  #capturesOutput = false;

  constructor(tracer: Tracer, sort: Sort, subject: unknown, parent = context.active()) {
    const { name, ...options } = opening(sort, subject);
    this.#sort = sort;
    this.#span = tracer.startSpan(name, options, parent);
    this.#context = trace.setSpan(parent, this.#span);
  }

  /** Records `input` now, and the output or the error at the end. */
  capture(input: unknown): void {
    this.#capturesOutput = this.#span.isRecording();
    if (this.#capturesOutput) this.#span.setAttributes({ "ditto.input": payload(input) });
  }

  within<T>(work: () => T): T {
    return context.with(this.#context, work);
  }

  end(threw: boolean, value: unknown): void {
    const span = this.#span;
    if (!span.isRecording()) return;
    const attributes = closing(this.#sort, threw, value);
    span.setAttributes(attributes);
    if ("error.type" in attributes) span.setStatus({ code: SpanStatusCode.ERROR });
    if (this.#capturesOutput && !threw) span.setAttributes({ "ditto.output": payload(value) });
    if (this.#capturesOutput && threw && value instanceof Error) span.recordException(value);
    span.end();
  }
}
