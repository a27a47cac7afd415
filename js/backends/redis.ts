/** The native Redis client, and the INFER cache that lives in Redis. */

import { core, nativeObject } from "../bridge/index.js";
import { builtin } from "../builtins.js";
import type { RedisContextClient } from "../worker/context/stores.js";
import type { InferCacheProvider } from "../worker/infer/cache.js";

export interface RedisOptions {
  /** How long a command waits for a connection, TLS and login included. The default is 5,000. */
  readonly connectTimeoutMs?: number;
  /** How long a command waits for its reply. The default is 5,000. */
  readonly commandTimeoutMs?: number;
  /** For a `rediss://` URL. Each is PEM text. */
  readonly tls?: {
    /** Trusted besides the system's authorities and `NODE_EXTRA_CA_CERTS`. */
    readonly ca?: string;
    /** With `key`, for a server that asks for a client certificate. */
    readonly cert?: string;
    readonly key?: string;
  };
}

/**
 * Fails with an error named `RedisError`, whose `code` is `REDIS_UNAVAILABLE`, `REDIS_REJECTED`,
 * `REDIS_OUTCOME_UNKNOWN` or `REDIS_CLOSED`. No command is ever sent twice.
 */
export interface RedisClient extends RedisContextClient {
  /** Lets the commands in progress finish, then disconnects. It is safe to call twice. */
  close(): Promise<void>;
}

const openClient = nativeObject<[string, RedisOptions], RedisClient & { connect(): Promise<void> }>(
  core.redis.client,
);

/**
 * Connects to `redis[s]://[[user][:password]@]host[:port][/database]`, and rejects if the server
 * does not answer. A connection that is lost later is made again by the next command.
 */
export async function connectRedis(url: string, options: RedisOptions = {}): Promise<RedisClient> {
  const { connect, release, ...client } = openClient(url, options);
  try {
    await connect();
  } catch (error) {
    release();
    throw error;
  }
  return client;
}

export interface RedisInferCacheOptions {
  /** Goes in front of every key. Defaults to `ditto:infer:`. */
  readonly keyPrefix?: string;
}

/** The format behind `structuredClone`, so that values come back as from the in-memory cache. */
const codec = {
  encode: (value: unknown) => builtin("node:v8").serialize(value).toString("base64"),
  decode: (text: string): unknown => builtin("node:v8").deserialize(Buffer.from(text, "base64")),
};

const openCache = nativeObject<
  [Pick<RedisContextClient, "eval">, string | undefined, typeof codec],
  InferCacheProvider
>(core.infer.redisCache);

/** An INFER cache that processes can share. The client stays the caller's to close. */
export function createRedisInferCache(
  client: Pick<RedisContextClient, "eval">,
  options: RedisInferCacheOptions = {},
): InferCacheProvider {
  const { lookup, write, invalidate } = openCache(client, options.keyPrefix, codec);
  return { lookup, write, invalidate };
}
