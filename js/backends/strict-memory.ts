import type { MemoryStore } from "../worker/memory/store.js";

/** The MEMORY Worker hands `get` and `delete` no other field, so it does the refusing for them. */
export function markedAsStrict<Store extends MemoryStore>(store: Store): Store {
  for (const method of [store.get, store.delete]) {
    Object.assign(method, { refusesUnknownFields: true });
  }
  return store;
}
