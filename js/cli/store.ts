/** Where the command keeps its runs. */

/** To be spread into the options of a command that uses the store. */
export const STORE_OPTION = {
  store: { value: "FILE", help: "The run store (default: .ditto/runs.sqlite)" },
} as const;

export function storePath({ store }: { readonly store?: string }): string {
  return store ?? ".ditto/runs.sqlite";
}
