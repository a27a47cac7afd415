// Which C library a binary for Linux needs.

/** That of RHEL 8, and the oldest that Node.js itself supports. */
export const OLDEST_GLIBC = "2.28";

/**
 * The symbols that would keep a library from loading there, from what `readelf --dyn-syms --wide`
 * prints. One that the linker did not find has no version. A weak one is needed only for its version.
 */
export function tooNewIn(table) {
  const wanted = [...table.matchAll(/ (GLOBAL|WEAK) .* UND (\S+)/g)];
  if (wanted.length === 0) throw new Error("This is no table of a library's symbols");
  const isTooNew = ([, binding, symbol]) => {
    if (!symbol.includes("@")) return binding === "GLOBAL";
    const version = symbol.split("@GLIBC_")[1] ?? "";
    return version.localeCompare(OLDEST_GLIBC, "en", { numeric: true }) > 0;
  };
  return wanted.filter(isTooNew).map(([, , symbol]) => symbol);
}
