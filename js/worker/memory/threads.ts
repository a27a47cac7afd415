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

export interface ThreadTurn {
  /** That of its record. */
  id: string;
  messages: Message[];
}

/** One user's threads. The methods need no `this`, and reject with a `MemoryError` if the store fails. */
export interface Threads {
  /** In order of id. */
  list(): Promise<ThreadSummary[]>;
  /** Every message, oldest first, tool turns included. There are none in an unknown thread. */
  read(id: string): Promise<Message[]>;
  /** The same messages, turn by turn. */
  turns(id: string): Promise<ThreadTurn[]>;
  /** Removes that turn and all later ones, and resolves to their number. */
  rewind(id: string, turnId: string): Promise<number>;
  /** Resolves to the number of turns that it removed. */
  delete(id: string): Promise<number>;
}

type Invoke = <N extends MemoryNode>(node: N, input: MemoryInput<N>) => Promise<unknown>;
type OfThread<T> = (invoke: Invoke, options: ThreadsOptions, id: string) => Promise<T>;

const list = nativeTask<(invoke: Invoke, options: ThreadsOptions) => Promise<ThreadSummary[]>>(
  core.memory.listThreads,
);
const turns = nativeTask<OfThread<ThreadTurn[]>>(core.memory.readTurns);
const rewind = nativeTask<(...values: [...Parameters<OfThread<never>>, string]) => Promise<number>>(
  core.memory.rewindThread,
);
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
    read: async (id) => (await turns(invoke, options, id)).flatMap(({ messages }) => messages),
    turns: (id) => turns(invoke, options, id),
    rewind: (id, turnId) => rewind(invoke, options, id, turnId),
    delete: (id) => remove(invoke, options, id),
  };
}
