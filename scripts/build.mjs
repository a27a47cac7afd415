// Builds the addon, and the JavaScript and typings of each package, into their dist/ folders.
//
//   node scripts/build.mjs [--profile dev|profiling|release] [--only addon|js|types]

import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { writeBoundary } from "./boundary.mjs";
import { noticesOf } from "./notices.mjs";
import { buildLibrary, manifestOf, run } from "./tools.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const { profile, only } = parseArgs({
  options: {
    profile: { type: "string", default: "release" },
    only: { type: "string", multiple: true, default: ["addon", "js", "types"] },
  },
}).values;

/** In order of dependency. `users` are the folders from which a package is imported by name. */
const packages = [
  { root: ".", sources: "js", users: ["packages", "bench"] },
  { root: "packages/retrieval", sources: "src", users: ["__test__", "examples"] },
  { root: "packages/postgres", sources: "src", users: ["packages", "__test__", "bench"] },
];

/** It runs in a browser, so it is a TypeScript project of its own. */
const UI = "js/ui";

const bundling = {
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
};

const entriesOf = (root) => Object.values(manifestOf(root).exports).filter(({ types }) => types);

function installTools() {
  const tools = Object.keys(manifestOf(".").devDependencies);
  if (tools.every((name) => existsSync(`node_modules/${name}`))) return;
  // Without --ignore-scripts, `prepare` would start this script again.
  const shell = process.platform === "win32";
  run("npm", ["ci", "--ignore-scripts", "--include=dev"], { shell });
}

/** The links stay out of the top node_modules, which is npm's to prune and may be shared. */
function linkForUsers({ root, users }) {
  for (const user of users) {
    const link = join(user, "node_modules", manifestOf(root).name);
    if (existsSync(link)) continue;
    mkdirSync(dirname(link), { recursive: true });
    // A junction is the one kind of link that Windows makes without privileges.
    symlinkSync(relative(dirname(link), root), link, "junction");
  }
}

function buildAddon() {
  const library = buildLibrary("cargo", profile);
  const addon = `dist/ditto.${process.platform}-${process.arch}.node`;
  // Overwriting a library that a process has loaded would crash that process.
  rmSync(addon, { force: true });
  cpSync(library, addon);
}

/** Bundles each entry, since every file that Node.js has to load adds to the start-up time. */
async function buildJavaScript({ root, sources }) {
  const { build } = await import("esbuild");
  const outdir = join(root, "dist");
  const entryPoints = entriesOf(root).map((entry) => ({
    in: entry.types.replace(/^\.\/(dist\/types\/)?(.*)\.d\.ts$/, `${root}/${sources}/$2.ts`),
    out: entry.import.replace(/^\.\/dist\/(.*)\.js$/, "$1"),
  }));
  for (const name of readdirSync(outdir).filter((name) => name.endsWith(".js"))) {
    rmSync(join(outdir, name));
  }
  const define = { PACKAGE_VERSION: JSON.stringify(manifestOf(root).version) };
  const library = entryPoints.filter(({ out }) => out !== "server");
  await build({ ...bundling, entryPoints: library, outdir, define, splitting: true });
  if (!manifestOf(root).bin) return;
  await Promise.all([
    buildServer(build, library, define),
    buildCommand(build, entryPoints),
    buildPage(build),
  ]);
}

/** The host in `folder` imports the library's entries as they are built, so that it adds nothing to them. */
function entriesOnly(folder, entries) {
  const toEntry = ({ path, resolveDir }) => {
    const source = resolve(resolveDir, path.replace(/js$/, "ts"));
    if (source.startsWith(resolve(folder)) || !resolveDir.startsWith(resolve(folder))) return;
    const entry = entries.find((entry) => resolve(entry.in) === source);
    if (!entry) throw new Error(`${folder} may import only the entries of the library`);
    return { path: `./${entry.out}.js`, external: true };
  };
  return {
    name: "entries",
    setup: (hooks) => hooks.onResolve({ filter: /^\.\.\/.*\.js$/ }, toEntry),
  };
}

/** Hono is small, and bundling it leaves the package without a required dependency. */
function buildServer(build, entries, define) {
  const notice = (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`;
  const toFile = ({ path }) => ({ path: fileURLToPath(import.meta.resolve(path)) });
  const setup = (hooks) => hooks.onResolve({ filter: /^@?hono\b/ }, toFile);
  return build({
    ...bundling,
    entryPoints: ["js/server/index.ts"],
    outfile: "dist/server.js",
    define,
    footer: {
      js: `/*! Bundled here:\n\n${["hono", "@hono/node-server"].map(notice).join("\n")}*/`,
    },
    plugins: [entriesOnly("js/server", entries), { name: "hono", setup }],
  });
}

function buildCommand(build, entries) {
  // `ditto init` copies all that is there, also a file of an earlier build.
  rmSync("dist/template", { recursive: true, force: true });
  cpSync("js/cli/template", "dist/template", { recursive: true });
  return build({
    ...bundling,
    entryPoints: ["js/cli/main.ts"],
    outfile: manifestOf(".").bin.ditto,
    plugins: [entriesOnly("js/cli", entries)],
  });
}

/** What `ditto report` writes into each page. */
async function buildPage(build) {
  const { metafile } = await build({
    entryPoints: { "report-page": `${UI}/report/main.tsx` },
    outdir: "dist",
    bundle: true,
    minify: true,
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  writeFileSync("dist/report-page-notices.txt", noticesOf(metafile));
}

/** File tracers, which choose what a serverless function ships, follow only literal names. */
function writePlatformPackages() {
  const cases = readdirSync("npm").map((target) => {
    const { name, version } = manifestOf(join("npm", target));
    return `  if (target === "${target}") return require.resolve("${name}/${version}.node");`;
  });
  const otherwise = '  throw new Error("No package has a binary for " + target);';
  const lines = ["module.exports = (target) => {", ...cases, otherwise, "};\n"];
  writeFileSync("dist/platform-packages.cjs", lines.join("\n"));
}

function compileTypes(project) {
  const compiler = ["node_modules/typescript/bin/tsc", "--project", project];
  run(process.execPath, compiler);
}

function buildTypes({ root }) {
  rmSync(join(root, "dist/types"), { recursive: true, force: true });
  compileTypes(root);
  removeInternalTypes(root);
}

/** The compiler declares every module. Only those that an entry reaches are for users. */
function removeInternalTypes(root) {
  const reached = new Set(entriesOf(root).map(({ types }) => join(root, types)));
  for (const file of reached) {
    for (const [, path] of readFileSync(file, "utf8").matchAll(/"(\.\.?\/[^"]*)\.js"/g)) {
      reached.add(join(dirname(file), `${path}.d.ts`));
    }
  }
  const folder = join(root, "dist/types");
  for (const name of readdirSync(folder, { recursive: true })) {
    const file = join(folder, name);
    if (name.endsWith(".d.ts") && !reached.has(file)) rmSync(file);
  }
}

installTools();
writeBoundary();
for (const project of packages) {
  mkdirSync(join(project.root, "dist"), { recursive: true });
  linkForUsers(project);
  if (only.includes("js")) await buildJavaScript(project);
  if (only.includes("types")) buildTypes(project);
}
if (only.includes("js")) cpSync("js/runtime/agent/schema.json", "dist/runtime/agent.schema.json");
if (only.includes("js")) cpSync("js/worker/interaction/converters.cjs", "dist/converters.cjs");
if (only.includes("js")) writePlatformPackages();
if (only.includes("types")) compileTypes(UI);
if (only.includes("addon")) buildAddon();
