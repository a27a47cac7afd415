/** Finds and loads the binary: the one built beside this file, or else that of a platform package. */

import { builtin } from "../builtins.js";

/** The build fills this in. */
declare const PACKAGE_VERSION: string;

const platform = `${process.platform}-${process.arch}`;

/**
 * Asking which C library this is takes longer than trying both, and some installers bring both.
 * musl is first because its binary fails cleanly on glibc, while `gcompat` may let glibc's load.
 */
const variants = process.platform === "linux" ? ["-musl", "-glibc"] : [""];

/** The two halves of the bridge change together, so the name keeps other releases' binaries out. */
const packaged = variants.map((variant) => `ditto-${platform}${variant}/${PACKAGE_VERSION}.node`);

const near = (path: string) => builtin("node:url").fileURLToPath(new URL(path, import.meta.url));
const resolved = (path: string) =>
  builtin("node:module")
    .createRequire(import.meta.url)
    .resolve(path);

/** npm and pnpm put a platform package beside this one. Resolving it costs milliseconds more. */
const places = [
  () => near(`ditto.${platform}.node`),
  ...packaged.map((path) => () => near(`../../${path}`)),
  ...packaged.map((path) => () => resolved(`@codesoul-co/${path}`)),
];

export function loadBinary(): object {
  const failures: unknown[] = [];
  for (const place of places) {
    // Unlike `require`, this gives each copy of this module (a test runner may make several) an
    // environment of its own, and so its own tape.
    const module = { exports: {} };
    try {
      process.dlopen(module, place());
      return module.exports;
    } catch (failure) {
      failures.push(failure);
    }
  }
  const wanted = platform + currentVariant();
  throw new Error(
    `@codesoul-co/ditto has no usable binary for ${wanted}. Install ` +
      `@codesoul-co/ditto-${wanted}@${PACKAGE_VERSION}, or install from the git URL, which builds ` +
      "one. If you bundle, mark the package external.",
    { cause: new AggregateError(failures, "No binary could be loaded") },
  );
}

function currentVariant(): string {
  if (process.platform !== "linux") return "";
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime ? "-glibc" : "-musl";
}
