// Packs a release for several platforms: a package for each binary, the main package without one,
// and the optional packages that have been built. Build the JavaScript and the typings first.
//
//   node scripts/pack.mjs BINARIES OUTPUT
//
// BINARIES has a folder for each platform, named as in npm/, which holds its `.node` file.

import { execSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { manifestOf } from "./tools.mjs";

const [binaries, output] = process.argv.slice(2).map((path) => resolve(path));
if (!output) throw new Error("Usage: node scripts/pack.mjs BINARIES OUTPUT");
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const isBinary = (name) => name.endsWith(".node");
const staging = mkdtempSync(join(tmpdir(), "ditto-pack-"));

function stagePlatform(platform) {
  const [binary, ...others] = readdirSync(join(binaries, platform)).filter(isBinary);
  if (!binary || others.length > 0) throw new Error(`${platform} must hold one .node file`);
  const folder = join(staging, platform);
  cpSync(join("npm", platform), folder, { recursive: true });
  cpSync(join(binaries, platform, binary), join(folder, `${manifestOf(folder).version}.node`));
  cpSync("LICENSE", join(folder, "LICENSE"));
  return folder;
}

/**
 * The checkout's own manifest names no platform package, so that `npm pack` and an install from git
 * ask no registry for one.
 */
function stageMain(platformFolders) {
  const { scripts, devDependencies, ...manifest } = manifestOf(".");
  manifest.optionalDependencies = Object.fromEntries(
    platformFolders.map(manifestOf).map(({ name, version }) => [name, version]),
  );
  const folder = join(staging, "main");
  for (const name of [...manifest.files, "README.md", "LICENSE"]) {
    cpSync(name, join(folder, name), { recursive: true, filter: (path) => !isBinary(path) });
  }
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  return folder;
}

try {
  const platforms = readdirSync(binaries).map(stagePlatform);
  const optional = readdirSync("packages")
    .map((name) => join("packages", name))
    .filter((root) => existsSync(join(root, "dist")));
  mkdirSync(output, { recursive: true });
  const env = { ...process.env, npm_config_pack_destination: output };
  for (const cwd of [...platforms, stageMain(platforms), ...optional]) {
    execSync("npm pack --ignore-scripts --loglevel=warn", { cwd, env, stdio: "inherit" });
  }
} finally {
  rmSync(staging, { recursive: true });
}
