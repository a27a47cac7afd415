import { core, nativeFunction } from "./bridge/index.js";

const UUID_LENGTH = 36;
const BATCH = 32;

const uuids = nativeFunction<(count: number) => string>(core.value.uuids);

let batch = "";
let used = 0;

/** A random version 4 UUID. They come from the core in batches, which spares loading `node:crypto`. */
export function uuid(): string {
  if (used === batch.length) {
    batch = uuids(BATCH);
    used = 0;
  }
  used += UUID_LENGTH;
  return batch.slice(used - UUID_LENGTH, used);
}
