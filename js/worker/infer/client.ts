/** The INFER Nodes without a Runtime, and their streams. */

import type { RuntimeServices } from "../../runtime/services.js";
import { InferCall } from "./call.js";
import type { InferInput, InferNode, InferOutput } from "./contracts.js";
import { checkedOptions, type Setup, type SharedOptions, setupFor } from "./setup.js";
import type { NodeResult, ReasoningStep } from "./types.js";

export interface InferOptions extends SharedOptions {
  /** Lends its configuration and providers. Calls do not pass through it. */
  readonly runtime?: { readonly services: RuntimeServices };
}

export interface InferCallOptions {
  signal?: AbortSignal;
  /** This call's deadline, which may be longer than the client's. */
  timeoutMs?: number;
}

/** A stream is `start`, any number of `text_delta` and `step`, and one `result`. */
export type InferStreamEvent<T = unknown> = { executionId: string; node: string } & (
  | { type: "start" }
  | { type: "text_delta"; delta: string; branch?: number }
  | { type: "step"; step: ReasoningStep }
  | { type: "result"; result: NodeResult<T> }
);

/** Without `model`, a reasoning Node uses the one of the Runtime's configuration. */
type ClientInput<N extends InferNode> = InferInput<N> | Omit<InferInput<N>, "model">;

type PlainMethod<N extends InferNode> = (
  input: ClientInput<N>,
  options?: InferCallOptions,
) => Promise<NodeResult<InferOutput<N>>>;

export interface InferMethod<N extends InferNode> extends PlainMethod<N> {
  /** Starts at the first `next()`. Leaving the loop cancels the call. */
  stream(
    input: ClientInput<N>,
    options?: InferCallOptions,
  ): AsyncGenerator<InferStreamEvent<InferOutput<N>>, void>;
}

/** The methods need no `this`, and never reject: a failure is in the `NodeResult`. */
export interface InferClient {
  execute<N extends InferNode>(
    node: N,
    input: ClientInput<N>,
    options?: InferCallOptions,
  ): Promise<NodeResult<InferOutput<N>>>;
  execute<I = unknown, O = unknown>(
    node: string,
    input: I,
    options?: InferCallOptions,
  ): Promise<NodeResult<O>>;
  readonly reasoning: {
    readonly sample: InferMethod<"INFER.REASONING.SAMPLE">;
    readonly trajectory: InferMethod<"INFER.REASONING.TRAJECTORY">;
    readonly reflect: InferMethod<"INFER.REASONING.REFLECT">;
    readonly deliberate: InferMethod<"INFER.REASONING.DELIBERATE">;
  };
  readonly cache: {
    readonly lookup: PlainMethod<"INFER.CACHE.LOOKUP">;
    readonly write: PlainMethod<"INFER.CACHE.WRITE">;
    readonly invalidate: PlainMethod<"INFER.CACHE.INVALIDATE">;
  };
}

/** Calls models directly, with the checks and results of the Worker. Throws for bad options. */
export function createInfer(options: InferOptions = {}): InferClient {
  const { providers, cache, runtime } = options;
  const setup = setupFor(checkedOptions(options), providers, cache)(runtime?.services);
  const execute = (node: string, input: unknown, call?: InferCallOptions) =>
    new InferCall(call?.signal).run(node, input, setup, call?.timeoutMs);
  const plain = (node: InferNode) => (input: unknown, call?: InferCallOptions) =>
    execute(node, input, call);
  const streamable = (node: InferNode) =>
    Object.assign(plain(node), {
      stream: (input: unknown, call?: InferCallOptions) => stream(node, input, setup, call),
    });
  return {
    execute,
    reasoning: {
      sample: streamable("INFER.REASONING.SAMPLE"),
      trajectory: streamable("INFER.REASONING.TRAJECTORY"),
      reflect: streamable("INFER.REASONING.REFLECT"),
      deliberate: streamable("INFER.REASONING.DELIBERATE"),
    },
    cache: {
      lookup: plain("INFER.CACHE.LOOKUP"),
      write: plain("INFER.CACHE.WRITE"),
      invalidate: plain("INFER.CACHE.INVALIDATE"),
    },
  } as InferClient;
}

/** The call does not wait for the consumer, so its events queue up. */
async function* stream(
  node: string,
  input: unknown,
  setup: Setup,
  options: InferCallOptions | undefined,
): AsyncGenerator<InferStreamEvent, void> {
  const queue: InferStreamEvent[] = [];
  let wake: (() => void) | undefined;
  const push = (event: InferStreamEvent) => {
    queue.push(event);
    wake?.();
  };
  const call = new InferCall(options?.signal);
  const settled = call
    .run(node, input, setup, options?.timeoutMs, push)
    .then((result) => push({ executionId: result.executionId, node, type: "result", result }));
  try {
    for (;;) {
      if (queue.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (const event of queue.splice(0)) {
        yield event;
        if (event.type === "result") return;
      }
    }
  } finally {
    call.abort(new DOMException("Stream consumer closed", "AbortError"));
    await settled;
  }
}
