// Builds the binaries for Linux with glibc, on any machine, so that they load on glibc 2.28.
//
//   node scripts/build-linux.mjs [--arch x64|arm64] [--profile release|dev] BINARIES
//
// It needs cargo-zigbuild, Zig, readelf and Rust's library for each target. BINARIES is then ready
// for scripts/pack.mjs.

import { cpSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { OLDEST_GLIBC, tooNewIn } from "./glibc.mjs";
import { buildLibrary, outputOf } from "./tools.mjs";

const TARGETS = { x64: "x86_64-unknown-linux-gnu", arm64: "aarch64-unknown-linux-gnu" };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    arch: { type: "string", multiple: true, default: Object.keys(TARGETS) },
    profile: { type: "string", default: "release" },
  },
});
if (positionals.length !== 1 || !values.arch.every((arch) => Object.hasOwn(TARGETS, arch))) {
  throw new Error("Usage: node scripts/build-linux.mjs [--arch x64|arm64] BINARIES");
}
const binaries = resolve(positionals[0]);
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

for (const arch of values.arch) {
  // A linker that is named here would be taken over Zig's, and link against the machine's own glibc.
  delete process.env[`CARGO_TARGET_${TARGETS[arch].toUpperCase().replaceAll("-", "_")}_LINKER`];
  const target = `--target=${TARGETS[arch]}.${OLDEST_GLIBC}`;
  const library = buildLibrary("cargo-zigbuild", values.profile, "--locked", target);
  const tooNew = tooNewIn(outputOf("readelf", ["--dyn-syms", "--wide", library]));
  if (tooNew.length > 0) throw new Error(`glibc ${OLDEST_GLIBC} lacks ${tooNew.join(", ")}`);
  const binary = join(binaries, `linux-${arch}-glibc`, `ditto.linux-${arch}.node`);
  rmSync(binary, { force: true });
  cpSync(library, binary);
  console.log(`${binary} needs nothing newer than glibc ${OLDEST_GLIBC}`);
}
