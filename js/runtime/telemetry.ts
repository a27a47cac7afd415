import type { ModelProvider } from "../worker/infer/providers/types.js";
import type { Middleware } from "./middleware.js";

type Sort = "agent" | "loop" | "graph";

/** A span that has begun. */
export interface OpenSpan {
  /** Does `work` with the span active. */
  within<T>(work: () => T): T;
  /** Only the first call counts. */
  end(threw: boolean, value: unknown): void;
}

/** Where a Runtime lets itself be traced. `@codesoul-co/ditto/opentelemetry` makes one. */
export interface Telemetry {
  /** Begins the span of a run or a Graph. */
  open(sort: Sort, name: unknown): OpenSpan;
  /** Goes around every Node call, outside the host's own middleware. */
  readonly middleware: Middleware;
  /** Wraps the provider of each model call that an INFER Worker makes. */
  provider(provider: ModelProvider, name: string | undefined): ModelProvider;
  /** The `traceContext` for an envelope that is being sent. */
  traceContext(): Record<string, string> | undefined;
}

/** @internal Does `work` within `span`, and ends that with the outcome. */
export async function around<T>(span: OpenSpan, work: () => Promise<T>): Promise<T> {
  try {
    const output = await span.within(work);
    span.end(false, output);
    return output;
  } catch (error) {
    span.end(true, error);
    throw error;
  }
}

/** @internal Does `work`, in a span if there is `telemetry`. */
export function traced<T>(
  telemetry: Telemetry | undefined,
  sort: Sort,
  name: unknown,
  work: () => Promise<T>,
): Promise<T> {
  return telemetry ? around(telemetry.open(sort, name), work) : work();
}
