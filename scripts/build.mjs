// Builds the addon, the JavaScript and the typings into dist/.
//
//   node scripts/build.mjs [--profile dev|profiling|release] [--only addon|js|types]

import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const { profile, only } = parseArgs({
  options: {
    profile: { type: "string", default: "release" },
    only: { type: "string", multiple: true, default: ["addon", "js", "types"] },
  },
}).values;
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

function installTools() {
  if (Object.keys(manifest.devDependencies).every((name) => existsSync(`node_modules/${name}`)))
    return;
  // Without --ignore-scripts, `prepare` would start this script again.
  const shell = process.platform === "win32";
  execFileSync("npm", ["ci", "--ignore-scripts", "--include=dev"], {
    stdio: ["ignore", 2, 2],
    shell,
  });
}

function buildAddon() {
  const messages = execFileSync(
    "cargo",
    ["build", "--profile", profile, "--message-format=json-render-diagnostics"],
    { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: 1 << 28 },
  );
  const library = messages
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.kind.includes("cdylib")).filenames[0];
  const addon = `dist/ditto.${process.platform}-${process.arch}.node`;
  // Overwriting a library that a process has loaded would crash that process.
  rmSync(addon, { force: true });
  copyFileSync(library, addon);
}

/** Bundles each entry, since every file that Node.js has to load adds to the start-up time. */
async function buildJavaScript() {
  const { build } = await import("esbuild");
  const entryPoints = Object.values(manifest.exports)
    .filter((entry) => entry.types)
    .map((entry) => ({
      in: entry.types.replace(/^\.\/(dist\/types\/)?(.*)\.d\.ts$/, "js/$2.ts"),
      out: entry.import.replace(/^\.\/dist\/(.*)\.js$/, "$1"),
    }));
  for (const name of readdirSync("dist").filter((name) => name.endsWith(".js"))) {
    rmSync(join("dist", name));
  }
  await build({
    entryPoints,
    outdir: "dist",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    packages: "external",
    logLevel: "warning",
  });
}

function buildTypes() {
  rmSync("dist/types", { recursive: true, force: true });
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: ["ignore", 2, 2] });
}

installTools();
mkdirSync("dist", { recursive: true });
if (only.includes("addon")) buildAddon();
if (only.includes("js")) await buildJavaScript();
if (only.includes("types")) buildTypes();
