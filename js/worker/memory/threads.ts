/** The conversations that agent nodes keep. `src/workers/memory/thread_client.rs` has the rules. */

import { core, nativeTask } from "../../bridge/index.js";
import type { Message } from "../infer/types.js";
import type { RuntimeClient } from "../node/context.js";
import type { MemoryInput, MemoryNode } from "./contracts.js";

export interface ThreadsOptions {
  /** As the runs named it. Without it, these are the threads of runs that named no user. */
  readonly user?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface ThreadSummary {
  id: string;
  turns: number;
}

/** One user's threads. The methods need no `this`, and reject with a `MemoryError` if the store fails. */
export interface Threads {
  /** In order of id. */
  list(): Promise<ThreadSummary[]>;
  /** Every message, oldest first, tool turns included. There are none in an unknown thread. */
  read(id: string): Promise<Message[]>;
  /** Resolves to the number of turns that it removed. */
  delete(id: string): Promise<number>;
}

type Invoke = <N extends MemoryNode>(node: N, input: MemoryInput<N>) => Promise<unknown>;
type OfThread<T> = (invoke: Invoke, options: ThreadsOptions, id: string) => Promise<T>;

const list = nativeTask<(invoke: Invoke, options: ThreadsOptions) => Promise<ThreadSummary[]>>(
  core.memory.listThreads,
);
const read = nativeTask<OfThread<Message[]>>(core.memory.readThread);
const remove = nativeTask<OfThread<number>>(core.memory.deleteThread);

/** A user's threads, reached through the MEMORY Nodes of a Runtime or of a handler's context. */
export function threadsOf(
  runtime: Pick<RuntimeClient, "invoke">,
  options: ThreadsOptions = {},
): Threads {
  const invoke: Invoke = (node, input) =>
    runtime.invoke(node, input as never, options.signal && { signal: options.signal });
  return {
    list: () => list(invoke, options),
    read: (id) => read(invoke, options, id),
    delete: (id) => remove(invoke, options, id),
  };
}
