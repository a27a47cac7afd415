import { join } from "node:path";
import { createMemory } from "@codesoul-co/ditto/worker/memory";
import { runModule, temporaryDirectory } from "../support/process.mjs";
import { openMemory } from "../support/stores.mjs";

export const newPath = (t) => join(temporaryDirectory(t), "memory.sqlite");

/** A store, and the MEMORY client in front of it. */
export function open(t, options, path = newPath(t)) {
  const { store, close } = openMemory(path, options);
  t.after(close);
  const memory = createMemory({ store });
  return {
    path,
    store,
    close,
    memory,
    save: (...memories) => store.write({ memories }),
    find: async (strategy, query, rest) =>
      (await store.search({ strategy, query, ...rest })).map((hit) => hit.memory.content),
  };
}

/** Runs `body` in another process, with `store` open on `path` through the module `from`. */
export const elsewhere = (path, body, from = "@codesoul-co/ditto/backends") =>
  runModule(`import { openSqliteMemory } from "${from}";
    const path = ${JSON.stringify(path)};
    const { store, close } = openSqliteMemory(path);
    ${body}`);

/** The same through `node:sqlite`. */
export const withExampleStore = (path, body) =>
  elsewhere(path, body, "./examples/json-agent/npm-scenarios/sqlite-memory.ts");

/** Counts each of the letters a to e. */
export const embed = ({ contents }) =>
  contents.map((text) => [..."abcde"].map((letter) => text.split(letter).length - 1));
