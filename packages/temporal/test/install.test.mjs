// The package as users get it, in a project outside the checkout. This needs the registry.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { projectRoot, temporaryDirectory } from "../../../__test__/support/process.mjs";
import { skipWithoutTemporal, startTemporal } from "./support/server.mjs";

const packageRoot = join(projectRoot, "packages/temporal");
const tool = (name) => join(projectRoot, "node_modules/.bin", name);
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

test("it asks for the main package of its own version, which knows nothing of it", () => {
  const main = manifestIn(projectRoot);
  assert.equal(manifestIn(packageRoot).peerDependencies[main.name], main.version);
  assert.doesNotMatch(readFileSync(join(projectRoot, "package-lock.json"), "utf8"), /temporalio/);
});

test("from its tarball", { skip: skipWithoutTemporal(), timeout: 900_000 }, async (t) => {
  const server = await startTemporal();
  t.after(server.stop);
  const cwd = temporaryDirectory(t);
  // `npm test` passes this package's .npmrc on, under which no peer would be installed.
  const env = { ...process.env, npm_config_legacy_peer_deps: "", TEMPORAL_ADDRESS: server.address };
  const run = (program, ...values) =>
    promisify(execFile)(program, values, { cwd, env, signal: t.signal }).then(
      ({ stdout }) => stdout.trim(),
      (error) => assert.fail(error.message + error.stdout),
    );
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  await run("npm", "pack", "--ignore-scripts", projectRoot, packageRoot);
  const tarballs = readdirSync(cwd).filter((name) => name.endsWith(".tgz"));
  await run("npm", "install", "--prefer-offline", ...tarballs.map((name) => `./${name}`));

  const page = readFileSync(join(projectRoot, "docs/temporal.md"), "utf8");
  const [source] = matches(page, /```js\n(import .*?)```/gs);

  await t.test("the example of docs/temporal.md prints what it says", async () => {
    writeFileSync(join(cwd, "example.mjs"), source);
    const promised = matches(source, /console\.log.*;\s\/\/ (.*)$/gm);
    assert.equal(await run(process.execPath, "example.mjs"), promised.join("\n"));
  });

  await t.test("a strict consumer compiles", async () => {
    writeFileSync(join(cwd, "consumer.ts"), readFileSync(join(packageRoot, "test/consumer.ts")));
    const strict = ["--strict", "--exactOptionalPropertyTypes", "--skipLibCheck", "--noEmit"];
    await run(tool("tsc"), ...strict, "--module", "nodenext", "--types", "node", "consumer.ts");
  });

  await t.test("publint and attw accept it", async () => {
    const tarball = tarballs.find((name) => name.includes("temporal"));
    await run(tool("publint"), tarball, "--strict");
    await run(tool("attw"), tarball, "--profile=esm-only", "--no-definitely-typed");
  });
});
