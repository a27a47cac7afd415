/** The spans that `DITTO_LOG` shows, as a `Telemetry`. `src/telemetry/log.rs` writes the lines. */

import { core, nativeFunction } from "../bridge/index.js";
import { spans } from "../bridge/log.js";
import type { ExecutionScope } from "./invocation.js";
import { around, type OpenSpan, type Telemetry } from "./telemetry.js";

type Open = (span: number, sort: string, name: unknown, execution?: ExecutionScope) => void;

const open = nativeFunction<Open>(core.log.open);
const close = nativeFunction<(span: number, threw: boolean, value: unknown) => void>(
  core.log.close,
);

let lastSpan = 0;

/** Adds the log's spans to the host's. With the log off, this is `hosts` itself. */
export function withLog(hosts: Telemetry | undefined): Telemetry | undefined {
  if (!spans) return hosts;
  return {
    open: (sort, name) => new LogSpan(sort, name, undefined, hosts?.open(sort, name)),
    middleware: (call, next) =>
      around(new LogSpan("node", call.node, call.execution), async () =>
        hosts ? hosts.middleware(call, next) : next(),
      ),
    provider: (provider, name) => hosts?.provider(provider, name) ?? provider,
    traceContext: () => hosts?.traceContext(),
  };
}

class LogSpan implements OpenSpan {
  readonly #number = ++lastSpan;
  readonly #inner: OpenSpan | undefined;

  constructor(sort: string, name: unknown, execution?: ExecutionScope, inner?: OpenSpan) {
    this.#inner = inner;
    open(this.#number, sort, name, execution);
  }

  within<T>(work: () => T): T {
    const inner = this.#inner;
    return (spans as NonNullable<typeof spans>).run(this.#number, () =>
      inner ? inner.within(work) : work(),
    );
  }

  end(threw: boolean, value: unknown): void {
    this.#inner?.end(threw, value);
    close(this.#number, threw, value);
  }
}
