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

const targets = variants.map((variant) => platform + variant);

const pathOf = (url: URL) => builtin("node:url").fileURLToPath(url);

/** The two halves of the bridge change together, so the name keeps other releases' binaries out. */
const beside = (target: string) =>
  pathOf(new URL(`../../ditto-${target}/${PACKAGE_VERSION}.node`, import.meta.url));

/** The build writes that file. It spells out each platform package, for file tracers to follow. */
function resolved(target: string): string {
  const path = pathOf(new URL("platform-packages.cjs", import.meta.url));
  return builtin("node:module").createRequire(path)(path)(target);
}

/** npm and pnpm put a platform package beside this one. Resolving it costs milliseconds more. */
const places = [
  // A file tracer sees a path only where it is written out in `new URL`.
  () => pathOf(new URL(`ditto.${platform}.node`, import.meta.url)),
  ...targets.map((target) => () => beside(target)),
  ...targets.map((target) => () => resolved(target)),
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
