// The packages as users get them, in projects outside the checkout. Build first. This is apart from
// `npm test` since the install from git needs the registry, and compiles the crate once more.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { projectRoot, temporaryDirectory } from "../support/process.mjs";
import { emptyProject, fixtures, quickStart, tracedCopy } from "../support/project.mjs";
import { entryNames, typesOf } from "./exports.mjs";

const tool = (name) => join(projectRoot, "node_modules/.bin", name);
const platform = `${process.platform}-${process.arch}`;

/** A folder for the PATH, with what npm needs and nothing else. */
function nodeOnly(t) {
  const folder = temporaryDirectory(t);
  for (const name of ["node", "npm", "sh"]) {
    const found = process.env.PATH.split(delimiter)
      .map((each) => join(each, name))
      .find(existsSync);
    symlinkSync(found, join(folder, name));
  }
  return folder;
}

test("the release binary is under 20 MB", () => {
  const { size } = statSync(join(projectRoot, `dist/ditto.${platform}.node`));
  assert.ok(size < 20e6, `it has ${size} bytes`);
});

test("from tarballs, without Rust", async (t) => {
  const project = emptyProject(t, { PATH: nodeOnly(t) });
  const { cwd, run, installed } = project;
  await run(
    "npm",
    "pack",
    "--ignore-scripts",
    projectRoot,
    join(projectRoot, "packages/retrieval"),
    join(projectRoot, "packages/postgres"),
  );
  const tarballs = readdirSync(cwd)
    .filter((name) => name.endsWith(".tgz"))
    .map((name) => `./${name}`);
  assert.equal(tarballs.length, 3);
  await run("npm", "install", "--offline", ...tarballs);
  cpSync(join(fixtures, "consumer"), cwd, { recursive: true });

  await t.test("the quick start runs", async () => {
    assert.equal(await quickStart(project), "Hello Ditto");
  });

  await t.test("the command makes a project and runs it, and names the peer of --mcp", async () => {
    const ditto = (...args) => run(join(cwd, "node_modules/.bin/ditto"), ...args);
    const notes = ["run", "notes/agent.json", "--input-file", "notes/input.json"];
    await ditto("init", "notes");
    assert.equal(await ditto(...notes), "Noted: Ada drinks green tea (1 in memory)");
    writeFileSync(join(cwd, "mcp.json"), '{ "mcpServers": { "files": { "command": "node" } } }');
    writeFileSync(join(cwd, "mcp.env"), "DITTO_SHARED_SANDBOX_ALLOW_MCP=files");
    const list = { id: "list", type: "INTERACTION.ACT.MCP", input: { operation: "discover" } };
    const lister = { version: 1, id: "lister", graphs: { main: { nodes: [list] } } };
    writeFileSync(join(cwd, "lister.json"), JSON.stringify(lister));
    await assert.rejects(
      ditto("run", "lister.json", "--input", "{}", "--mcp", "mcp.json", "--env", "mcp.env"),
      /npm install @modelcontextprotocol\/sdk/,
    );
  });

  await t.test("retrieval searches with the main package's addon", async () => {
    assert.equal(await run(process.execPath, "search.mjs"), "hit RETRIEVAL_INVALID_BACKEND_OUTPUT");
  });

  await t.test("the schema is where editors and `require.resolve` look for it", async () => {
    const found = await run(
      process.execPath,
      "-p",
      'require.resolve("@codesoul-co/ditto/agent.schema.json")',
    );
    assert.equal(found, join(installed, "dist/runtime/agent.schema.json"));
  });

  await t.test("a bundle runs with the package external, and says so otherwise", async () => {
    const bundle = async (...options) => {
      const output = ["--bundle", "--platform=node", "--format=esm", "--outfile=out/app.mjs"];
      await run(tool("esbuild"), "app.mjs", ...output, ...options);
      return run(process.execPath, "out/app.mjs");
    };
    assert.equal(await bundle("--external:@codesoul-co/ditto"), "Hello Ditto");
    await assert.rejects(bundle(), /mark the package external/);
  });

  await t.test("the files that a tracer finds are enough to run", async (t) => {
    const copy = await tracedCopy(t, project);
    assert.equal(await copy.run(process.execPath, "app.mjs"), "Hello Ditto");
  });

  await t.test("a strict consumer compiles, and finds every type in its entry", async () => {
    symlinkSync(join(projectRoot, "node_modules/@types"), join(cwd, "node_modules/@types"));
    // The optional peer, which only its own entry needs.
    const peer = "node_modules/@opentelemetry";
    symlinkSync(join(projectRoot, peer), join(cwd, peer));
    for (const [index, entry] of entryNames.entries()) {
      writeFileSync(
        join(cwd, `entry${index}.ts`),
        `export type { ${typesOf(entry)} } from "${entry}";`,
      );
    }
    await run(tool("tsc"));
  });

  await t.test("the typings have no `any`", () => {
    const scope = join(installed, "..");
    const typings = readdirSync(scope, { recursive: true }).filter((name) =>
      name.endsWith(".d.ts"),
    );
    assert.notEqual(typings.length, 0);
    for (const name of typings) {
      const code = readFileSync(join(scope, name), "utf8").replace(/\/\*.*?\*\/|".*?"/gs, "");
      assert.doesNotMatch(code, /\bany\b/, name);
    }
  });

  for (const tarball of tarballs) {
    await t.test(`publint and attw accept ${tarball}`, async () => {
      await run(tool("publint"), tarball, "--strict");
      await run(tool("attw"), tarball, "--profile=esm-only", "--no-definitely-typed");
    });
  }

  await t.test("a missing binary is reported with the platform and the remedy", async () => {
    rmSync(join(installed, `dist/ditto.${platform}.node`));
    await assert.rejects(
      quickStart(project),
      new RegExp(`no usable binary for ${platform}(-\\w+)?. Install`),
    );
  });
});

test("from a git URL, which builds the last commit", async (t) => {
  // The dependencies are compiled there already.
  const target = resolve(projectRoot, process.env.CARGO_TARGET_DIR ?? "target");
  const project = emptyProject(t, {
    CARGO_TARGET_DIR: target,
    RUSTC_WORKSPACE_WRAPPER: join(import.meta.dirname, "unoptimised-rustc"),
  });
  // Cargo would later take the clone's build for the checkout's, and miss uncommitted changes.
  t.after(() =>
    spawnSync("cargo", ["clean", "--release", "--package=ditto"], { cwd: projectRoot }),
  );
  await project.run("npm", "install", `git+${pathToFileURL(resolve(projectRoot))}`);
  assert.equal(await quickStart(project), "Hello Ditto");
});
