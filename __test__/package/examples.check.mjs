// Checks example applications against the installed tarballs, in a project outside the checkout.
// It packs what is in dist/, so build first.
//
//   node __test__/package/examples.check.mjs <suite>

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { projectRoot } from "../support/process.mjs";

/**
 * `examples` are copied beside `_shared`. Importing those of `silent` must do nothing. `tests` are
 * filters for scripts/test.mjs, and `dependencies` are installed at the lockfile's versions.
 */
const suites = {
  content: {
    examples: ["capabilities/content", "package-basics", "quickstart", "graph-loop-worker.ts"],
    silent: "capabilities/content",
    tests: ["examples/content/", "examples/basics"],
    dependencies: [],
  },
  tools: {
    examples: ["capabilities/tools"],
    silent: "capabilities/tools",
    tests: ["examples/tools/"],
    dependencies: ["nodemailer", "playwright-core", "postal-mime", "smtp-server", "zod"],
  },
};

/** For the type checker, and for the tests' own view of Redis. */
const commonDependencies = ["typescript", "@types-24/node", "redis"];
const commonFiles = [
  "agent_example.json",
  "ditto.yaml",
  "examples/tsconfig.json",
  "examples/_shared",
  "scripts/test.mjs",
  "__test__/support",
  "__test__/examples",
];

const suite = suites[process.argv[2]];
if (!suite) throw new Error(`Name a suite: ${Object.keys(suites).join(", ")}`);

const project = mkdtempSync(join(tmpdir(), "ditto-examples-"));
const readJson = (name) => JSON.parse(readFileSync(join(projectRoot, name), "utf8"));

function run(program, values, options) {
  const env = { ...process.env, DITTO_TEST_REQUIRE_ALL: "1" };
  return execFileSync(program, values, { cwd: project, env, stdio: "inherit", ...options });
}

function install() {
  const { packages } = readJson("package-lock.json");
  const pinned = [...commonDependencies, ...suite.dependencies].map((alias) => {
    const { name = alias, version } = packages[`node_modules/${alias}`];
    return `${alias}@npm:${name}@${version}`;
  });
  const scripts = Object.entries(readJson("package.json").scripts).filter(([name]) =>
    name.startsWith("example:"),
  );
  const manifest = { type: "module", scripts: Object.fromEntries(scripts) };
  writeFileSync(join(project, "package.json"), JSON.stringify(manifest));

  const quiet = ["--ignore-scripts", "--loglevel=error"];
  run("npm", ["pack", ...quiet, projectRoot, join(projectRoot, "packages/retrieval")]);
  const tarballs = readdirSync(project)
    .filter((name) => name.endsWith(".tgz"))
    .map((name) => `./${name}`);
  run("npm", ["install", ...quiet, "--prefer-offline", "--no-audit", ...tarballs, ...pinned]);

  for (const path of [...commonFiles, ...suite.examples.map((name) => `examples/${name}`)]) {
    const filter = (source) => basename(source) !== ".env";
    cpSync(join(projectRoot, path), join(project, path), { recursive: true, filter });
  }
}

/** Only what the suite imports is checked, since `_shared` also serves the other suites. */
function checkTypes() {
  const config = { extends: "./tsconfig.json", include: suite.examples };
  writeFileSync(join(project, "examples/tsconfig.suite.json"), JSON.stringify(config));
  run("node_modules/.bin/tsc", ["--project", "examples/tsconfig.suite.json"]);
}

/** A package's `exports` keep its private files from a bare name, and the hook from a path. */
function checkImports() {
  const source = `
    import { globSync } from "node:fs";
    import { registerHooks } from "node:module";
    const examples = import.meta.resolve("./examples/");
    registerHooks({
      resolve(specifier, context, next) {
        const found = next(specifier, context);
        if (!context.parentURL.startsWith(examples)) return found;
        const byPath = /^(\\.|\\/|file:)/.test(specifier);
        if (byPath ? !found.url.startsWith(examples) : specifier.endsWith("ditto/internal")) {
          throw new Error(context.parentURL + " imports what is not public: " + specifier);
        }
        return found;
      },
    });
    const entries = globSync("./examples/${suite.silent}/*.ts");
    if (entries.length === 0) throw new Error("There is nothing to import");
    for (const entry of entries) await import("./" + entry);`;
  const printed = run(process.execPath, ["--input-type=module", "--eval", source], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (printed.length > 0) throw new Error(`Importing the entries printed: ${printed}`);
}

try {
  install();
  checkTypes();
  checkImports();
  run(process.execPath, ["scripts/test.mjs", ...suite.tests]);
} finally {
  rmSync(project, { recursive: true, force: true });
}
