// A change to the public typings must be meant. `npm run typings:update` accepts it.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/process.mjs";
import { skipUnless } from "../support/requirements.mjs";
import { describe, entriesOf } from "./typings.mjs";

const skip = skipUnless(existsSync(join(projectRoot, "dist/types")), "needs npm run build");
/** An optional package may have a build of its own, and is checked once that has run. */
const optional = readdirSync(join(projectRoot, "packages"))
  .map((name) => join(projectRoot, "packages", name))
  .filter((root) => existsSync(join(root, "dist")));

for (const root of [projectRoot, ...optional]) {
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  if (entriesOf(root, manifest).length === 0) continue;
  const snapshot = join(projectRoot, "__test__/fixtures/typings", `${basename(manifest.name)}.txt`);

  test(`the typings of ${manifest.name} are as \`typings:update\` left them`, { skip }, () => {
    const current = describe(entriesOf(root, manifest));
    if (process.argv.includes("--update")) writeFileSync(snapshot, current);
    assert.deepEqual(current.split("\n"), readFileSync(snapshot, "utf8").split("\n"));
  });
}
