/** Finds and loads the binary: the one built beside this file, or else that of a platform package. */

import { builtin } from "../builtins.js";

/** The build fills this in. */
declare const PACKAGE_VERSION: string;

/** These exist only in a bundle of webpack's. The second is Node's own `require`. */
declare const __webpack_require__: unknown;
declare const __non_webpack_require__: NodeJS.Require;

const platform = `${process.platform}-${process.arch}`;

/**
 * Asking which C library this is takes longer than trying both, and some installers bring both.
 * musl is first because its binary fails cleanly on glibc, while `gcompat` may let glibc's load.
 */
const variants = process.platform === "linux" ? (["-musl", "-glibc"] as const) : ([""] as const);

/** Our own binary, that of the platform package beside us, or the module that finds one elsewhere. */
type File = "own" | (typeof variants)[number] | "resolver";

/** npm and pnpm put a platform package beside this one. Resolving it costs milliseconds more. */
const places = [
  () => pathOf("own"),
  ...variants.map((variant) => () => pathOf(variant)),
  ...variants.map((variant) => () => resolved(platform + variant)),
];

export function loadBinary(): object {
  const failures: unknown[] = [];
  for (const place of places) {
    // Unlike `require`, this gives each copy of this module (a test runner may make several) an
    // environment of its own, and so its own tape.
    const module = { exports: {} };
    try {
      // Windows loads from a path of over 260 characters only in this form.
      process.dlopen(module, builtin("node:path").toNamespacedPath(place()));
      return module.exports;
    } catch (failure) {
      failures.push(failure);
    }
  }
  const wanted = platform + currentVariant();
  throw new Error(
    `@codesoul-co/ditto has no usable binary for ${wanted}. Install ` +
      `@codesoul-co/ditto-${wanted}@${PACKAGE_VERSION}, or install from the git URL, which builds ` +
      "one. If you bundle, mark the package external (in Next.js, `serverExternalPackages`).",
    { cause: new AggregateError(failures, "No binary could be loaded") },
  );
}

/** The build writes that file. It spells out each platform package, for file tracers to follow. */
function resolved(target: string): string {
  const path = pathOf("resolver");
  return builtin("node:module").createRequire(path)(path)(target);
}

/**
 * A tracer or a bundler sees a file only where `new URL` spells it out, and Turbopack lets one be
 * missing only in a `try`. webpack would not, but it skips each `else`. The two halves of the bridge
 * change together, so the version in a name keeps other releases' binaries out.
 */
function pathOf(file: File): string {
  const { fileURLToPath: path } = builtin("node:url");
  try {
    if (typeof __webpack_require__ === "function") return installedPathOf(file);
    else if (file === "own") return path(new URL(`ditto.${platform}.node`, import.meta.url));
    else if (file === "resolver") return path(new URL("platform-packages.cjs", import.meta.url));
    else if (file === "-musl")
      return path(new URL(`../../ditto-${platform}-musl/${PACKAGE_VERSION}.node`, import.meta.url));
    else if (file === "-glibc")
      return path(
        new URL(`../../ditto-${platform}-glibc/${PACKAGE_VERSION}.node`, import.meta.url),
      );
    else return path(new URL(`../../ditto-${platform}/${PACKAGE_VERSION}.node`, import.meta.url));
  } catch (cause) {
    throw new Error("The bundle lacks this file", { cause });
  }
}

/** webpack fixes `import.meta.url` at where it was built, so the installed package is asked. */
function installedPathOf(file: File): string {
  const { version } = __non_webpack_require__("@codesoul-co/ditto/package.json");
  if (version !== PACKAGE_VERSION) throw new Error(`Version ${version} is installed`);
  const { join } = builtin("node:path");
  const folder = join(__non_webpack_require__.resolve("@codesoul-co/ditto"), "..");
  if (file === "own") return join(folder, `ditto.${platform}.node`);
  if (file === "resolver") return join(folder, "platform-packages.cjs");
  return join(folder, `../../ditto-${platform}${file}/${version}.node`);
}

function currentVariant(): string {
  if (process.platform !== "linux") return "";
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime ? "-glibc" : "-musl";
}
