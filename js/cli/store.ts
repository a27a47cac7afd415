/** Where the command keeps its runs. */

import { dirname, join } from "node:path";

/** To be spread into the options of a command that uses the store. */
export const STORE_OPTION = {
  store: { value: "FILE", help: "The run store (default: .ditto/runs.sqlite)" },
} as const;

export function storePath({ store }: { readonly store?: string }): string {
  return store ?? ".ditto/runs.sqlite";
}

/** The default MEMORY Worker keeps its records beside the runs. */
export function memoryPath(options: { readonly store?: string }): string {
  return join(dirname(storePath(options)), "memory.sqlite");
}
