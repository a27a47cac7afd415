/** Ends a `switch` over a shared enum. A case that is left out then fails to compile. */
export function unknownCase(what: string, number: never): never {
  throw new Error(`Internal Ditto error: unknown ${what} ${number}`);
}
