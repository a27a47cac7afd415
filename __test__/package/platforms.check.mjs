// A release for several platforms, as `scripts/pack.mjs` packs it, installed by npm and by pnpm.
// Build first. Only this platform's package holds a real binary.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { listen } from "../support/http.mjs";
import { projectRoot } from "../support/process.mjs";
import { emptyProject, quickStart, tracedCopy } from "../support/project.mjs";
import { skipWithoutProgram } from "../support/requirements.mjs";
import { here, MAIN, system } from "./installed.mjs";

const platforms = readdirSync(join(projectRoot, "npm"));

/** The tarballs by package name, each with the manifest that it holds. */
async function packRelease(t) {
  const { cwd, run } = emptyProject(t);
  for (const platform of platforms) {
    const binary = join(cwd, "binaries", platform, "built.node");
    mkdirSync(join(binary, ".."), { recursive: true });
    if (platform === here) cpSync(join(projectRoot, `dist/ditto.${system}.node`), binary);
    else writeFileSync(binary, `for ${platform}`);
  }
  await run(process.execPath, join(projectRoot, "scripts/pack.mjs"), "binaries", "tarballs");
  const release = new Map();
  for (const name of readdirSync(join(cwd, "tarballs"))) {
    const path = join(cwd, "tarballs", name);
    const manifest = JSON.parse(await run("tar", "-xOf", path, "package/package.json"));
    release.set(manifest.name, { path, manifest });
  }
  return release;
}

/** As much of a registry as an install asks for. */
async function serve(t, release) {
  const origin = await listen(t, (request, response) => {
    const [name, file] = decodeURIComponent(request.url.slice(1)).split("/-/");
    if (!release.has(name)) return response.writeHead(404).end("{}");
    const { path, manifest } = release.get(name);
    const bytes = readFileSync(path);
    if (file) return response.end(bytes);
    const dist = {
      tarball: `${origin}/${name}/-/${basename(path)}`,
      integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}`,
    };
    const versions = { [manifest.version]: { ...manifest, dist } };
    response.end(JSON.stringify({ name, versions, "dist-tags": { latest: manifest.version } }));
  });
  return origin;
}

/** A project that has added `values` with `installer`, knowing no registry but this one. */
async function projectWith(t, installer, registry, ...values) {
  const project = emptyProject(t, { npm_config_update_notifier: "false" });
  const own = {
    npm: ["--cache=.cache", "--no-audit"],
    pnpm: ["--store-dir=.store", "--cache-dir=.cache"],
  };
  await project.run(installer, "add", `--registry=${registry}`, ...own[installer], ...values);
  return project;
}

const binariesOf = ({ cwd }) => [
  ...new Set(
    readdirSync(join(cwd, "node_modules"), { recursive: true })
      .filter((path) => path.endsWith(".node"))
      .map((path) => basename(join(path, ".."))),
  ),
];

async function assertTraceable(t, project) {
  const { run } = await tracedCopy(t, project);
  assert.equal(await run(process.execPath, "app.mjs"), "Hello Ditto");
}

test("platform packages", async (t) => {
  const release = await packRelease(t);
  const [registry, emptyRegistry] = [await serve(t, release), await serve(t, new Map())];
  const { version, optionalDependencies } = release.get(MAIN).manifest;
  const tarballs = [MAIN, `${MAIN}-${here}`].map((name) => release.get(name).path);

  await t.test("the main package asks for each of them at its own version", () => {
    const expected = platforms.map((platform) => [`${MAIN}-${platform}`, version]);
    assert.deepEqual(Object.entries(optionalDependencies), expected);
  });

  for (const installer of ["npm", "pnpm"]) {
    const skip = skipWithoutProgram(installer, `npm install --global ${installer}`);

    await t.test(`${installer} takes one binary from a registry`, { skip }, async (t) => {
      const project = await projectWith(t, installer, registry, MAIN);
      assert.deepEqual(binariesOf(project), [`ditto-${here}`]);
      assert.equal(await quickStart(project), "Hello Ditto");
      await assertTraceable(t, project);
    });

    await t.test(`${installer} installs the two tarballs`, { skip }, async (t) => {
      const project = await projectWith(t, installer, emptyRegistry, ...tarballs);
      assert.equal(await quickStart(project), "Hello Ditto");
      await assertTraceable(t, project);
    });
  }

  await t.test("each platform gets its own package", async (t) => {
    for (const platform of platforms.filter((each) => each !== here)) {
      const target = platform
        .split("-")
        .map((part, at) => `--${["os", "cpu", "libc"][at]}=${part}`);
      const project = await projectWith(t, "npm", registry, MAIN, ...target);
      assert.deepEqual(binariesOf(project), [`ditto-${platform}`]);
      assert.deepEqual(binariesOf(await tracedCopy(t, project)), [`ditto-${platform}`]);
    }
  });

  await t.test("binaries of other platforms and C libraries are passed over", async (t) => {
    const all = platforms.map((platform) => `${MAIN}-${platform}`);
    const project = await projectWith(t, "npm", registry, "--force", MAIN, ...all);
    assert.equal(binariesOf(project).length, platforms.length);
    assert.equal(await quickStart(project), "Hello Ditto");
  });

  await t.test("a platform package that is not beside the main one is found", async (t) => {
    const project = await projectWith(t, "npm", registry, MAIN, "--install-strategy=nested");
    assert.equal(existsSync(`${project.installed}-${here}`), false);
    assert.equal(await quickStart(project), "Hello Ditto");
    await assertTraceable(t, project);
  });

  const remedy = new RegExp(`no usable binary for ${here}. Install ${MAIN}-${here}@${version},`);

  await t.test("without a binary, the error names the package to install", async (t) => {
    const project = await projectWith(t, "npm", registry, MAIN, "--omit=optional");
    await assert.rejects(quickStart(project), remedy);
  });

  await t.test("the binary of another release is not loaded", async (t) => {
    const project = await projectWith(t, "npm", registry, MAIN);
    const folder = `${project.installed}-${here}`;
    renameSync(join(folder, `${version}.node`), join(folder, "0.0.1.node"));
    await assert.rejects(quickStart(project), remedy);
  });
});
