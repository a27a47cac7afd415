/** An `ArtifactStore` that processes can share. */

import type { Reference } from "../contracts/index.js";
import { uuid } from "../id.js";
import type { ArtifactStore } from "../runtime/artifacts.js";
import { stringify } from "../size.js";
import type { RedisContextClient } from "../worker/context/stores.js";

export interface RedisArtifactOptions {
  /** Goes in front of every key. Defaults to `ditto:artifact:`. */
  readonly keyPrefix?: string;
  /** How long an artifact lives. By default it stays until it is deleted. */
  readonly ttlMs?: number;
}

const SCHEME = "ditto://artifact/";
const SET = "return redis.call('SET', KEYS[1], unpack(ARGV))";
const DELETE = "return redis.call('DEL', KEYS[1])";

/** Keeps each value as JSON under a key of its own. The client stays the caller's to close. */
export function createRedisArtifactStore(
  client: RedisContextClient,
  { keyPrefix = "ditto:artifact:", ttlMs }: RedisArtifactOptions = {},
): ArtifactStore {
  if (ttlMs !== undefined && !(Number.isSafeInteger(ttlMs) && ttlMs > 0)) {
    throw new TypeError("ttlMs must be a positive integer");
  }
  const expiry = ttlMs === undefined ? [] : ["PX", `${ttlMs}`];

  function keyOf({ uri }: Reference): string {
    if (!uri.startsWith(SCHEME)) throw new Error(`Not the URI of an artifact: ${uri}`);
    return keyPrefix + uri.slice(SCHEME.length);
  }

  return Object.freeze<ArtifactStore>({
    async put(value) {
      const text = stringify(value);
      if (text === undefined) throw new TypeError("An artifact must be JSON");
      const reference = { uri: SCHEME + uuid() };
      await client.eval(SET, { keys: [keyOf(reference)], arguments: [text, ...expiry] });
      return reference;
    },
    async get(reference) {
      const text = await client.get(keyOf(reference));
      if (text === null) throw new Error(`Artifact not found: ${reference.uri}`);
      return JSON.parse(text);
    },
    async delete(reference) {
      return (await client.eval(DELETE, { keys: [keyOf(reference)], arguments: [] })) === 1;
    },
  });
}
