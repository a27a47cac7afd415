/** The built-in state stores and operation queue. None opens a connection or starts a timer. */

import { core, nativeFunction, nativeObject, nativeTask } from "../../bridge/index.js";
import type { Context } from "../../contracts/index.js";
import { throwIfAborted } from "../../runtime/signals.js";
import type { ContextScope } from "./contracts.js";
import { type ContextHost, host } from "./host.js";
import { RecentStates } from "./recent-states.js";
import type { ContextOperationQueue, ContextStateStore, StoredContext } from "./services.js";

const scopeKey = nativeFunction<typeof contextScopeKey>(core.context.scopeKey);

/** `scope:` and 64 hex digits. Throws if the scope is invalid. */
export function contextScopeKey(scope: ContextScope): string {
  return scopeKey(scope);
}

export interface InMemoryContextOptions {
  /** How long an entry lives after its last write. Defaults to an hour. */
  readonly ttlMs?: number;
  /** Beyond this many entries, the least recently used one goes. Defaults to 1,000. */
  readonly maxEntries?: number;
  readonly now?: () => number;
}

type Write = [scope: ContextScope, expectedVersion: string | undefined, next: Context];

interface MemoryStore {
  get(scope: ContextScope, signal: unknown, now: number): StoredContext | undefined;
  compareAndSet(...values: [...Write, signal: unknown, now: number]): StoredContext;
}

const memoryStore = nativeObject<[ContextHost, InMemoryContextOptions], MemoryStore>(
  core.context.memoryStore,
);

/** A store for one process. */
export function createInMemoryContextStore(
  options: InMemoryContextOptions = {},
): ContextStateStore {
  const store = memoryStore(host, options);
  const now = options.now ?? Date.now;
  return Object.freeze<ContextStateStore>({
    get: async (scope, call) => store.get(scope, call?.signal, now()),
    compareAndSet: async (scope, expectedVersion, next, call) =>
      store.compareAndSet(scope, expectedVersion, next, call?.signal, now()),
  });
}

/** The part of a connected `redis` client that the store uses. */
export interface RedisContextClient {
  get(key: string): Promise<string | null>;
  eval(script: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

export interface RedisContextOptions {
  /** Goes in front of `contextScopeKey(scope)`. Defaults to `ditto:context:`. */
  readonly keyPrefix?: string;
  /** How long a key lives after its last write. Defaults to an hour. */
  readonly ttlMs?: number;
}

type Redis = [client: RedisContextClient, options: RedisContextOptions];

const redisOptions = nativeFunction<(...redis: Redis) => RedisContextOptions>(
  core.context.redisOptions,
);
const redisGet = nativeTask<
  (
    ...values: [ContextHost, RecentStates, ...Redis, ContextScope]
  ) => Promise<StoredContext | undefined>
>(core.context.redisGet);
const redisSet = nativeTask<
  (...values: [ContextHost, RecentStates, ...Redis, ...Write]) => Promise<StoredContext>
>(core.context.redisSet);

/** A store that processes can share. The client stays the caller's to connect and close. */
export function createRedisContextStore(
  client: RedisContextClient,
  options: RedisContextOptions = {},
): ContextStateStore {
  const recent = new RecentStates();
  const checked = redisOptions(client, options);
  return Object.freeze<ContextStateStore>({
    get: (scope) => redisGet(host, recent, client, checked, scope),
    compareAndSet: (scope, expectedVersion, next) =>
      redisSet(host, recent, client, checked, scope, expectedVersion, next),
  });
}

const readMaxPending = nativeFunction<(options: object) => number>(core.context.maxPending);
const admit = nativeFunction<(pending: number, maxPending: number) => void>(core.context.admit);

/**
 * Runs the operations of each scope one at a time, in order. Beyond `maxPending` (1,024) running
 * and waiting operations in all, `enqueue` rejects with `QUEUE_FULL`.
 */
export function createContextOperationQueue(
  options: { readonly maxPending?: number } = {},
): ContextOperationQueue {
  const maxPending = readMaxPending(options);
  /** For each busy scope, the end of its last operation. */
  const tails = new Map<string, Promise<void>>();
  let pending = 0;

  async function run<T>(key: string, operation: () => Promise<T>, signal?: AbortSignal) {
    admit(pending, maxPending);
    pending++;
    const previous = tails.get(key);
    let finish!: () => void;
    const tail = new Promise<void>((resolve) => {
      finish = resolve;
    });
    tails.set(key, tail);
    try {
      await previous;
      throwIfAborted(signal);
      return await operation();
    } finally {
      pending--;
      if (tails.get(key) === tail) tails.delete(key);
      finish();
    }
  }

  return Object.freeze<ContextOperationQueue>({
    enqueue(scope, operation, call) {
      throwIfAborted(call?.signal);
      return run(contextScopeKey(scope), operation, call?.signal);
    },
  });
}
