import type { NodeType } from "../contracts/index.js";
import type { ExecutionScope } from "./invocation.js";
import type { InvocationEnvelope } from "./transport.js";

/** A Node call, as middleware sees it. */
export interface NodeCall {
  readonly node: NodeType;
  readonly input: unknown;
  readonly execution?: ExecutionScope;
  readonly signal?: AbortSignal;
  /** Present when the call is pinned to a Worker. */
  readonly workerId?: string;
  /** Present when another process made the call. */
  readonly envelope?: InvocationEnvelope;
}

/**
 * Runs around a Node call. `next()` goes on with it, and `next(input)` with another input. What
 * this returns is the call's output, and what it throws is the call's error.
 */
export type Middleware = (call: NodeCall, next: (input?: unknown) => Promise<unknown>) => unknown;

/** @internal The first of `chain` is the outermost. */
export async function through(
  chain: readonly Middleware[],
  call: NodeCall,
  last: (input: unknown) => unknown,
  position = 0,
): Promise<unknown> {
  const middleware = chain[position];
  if (!middleware) return last(call.input);
  return middleware(call, (...replaced) =>
    through(
      chain,
      replaced.length > 0 ? { ...call, input: replaced[0] } : call,
      last,
      position + 1,
    ),
  );
}
