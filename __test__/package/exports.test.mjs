// The entries of the packages, and the values that each one exports.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/process.mjs";
import { skipUnless } from "../support/requirements.mjs";
import { entryNames, valuesOf } from "./exports.mjs";

const [main, ...optional] = [".", "packages/retrieval", "packages/postgres"].map((folder) =>
  JSON.parse(readFileSync(join(projectRoot, folder, "package.json"), "utf8")),
);
const modules = await Promise.all(entryNames.map((entry) => import(entry)));
const exported = modules.flatMap(Object.entries);

test("every public entry is listed", () => {
  const declared = [main, ...optional].flatMap(({ name, exports }) =>
    Object.keys(exports)
      .filter((path) => exports[path].import && path !== "./internal")
      .map((path) => name + path.slice(1)),
  );
  assert.deepEqual(declared.toSorted(), entryNames.toSorted());
});

for (const [index, entry] of entryNames.entries()) {
  test(`${entry} exports exactly its values`, () => {
    assert.deepEqual(Object.keys(modules[index]), valuesOf(entry));
  });
}

test("`require` gives the same modules", {
  skip: skipUnless(process.features.require_module, "needs a Node that can require ES modules"),
}, () => {
  const require = createRequire(import.meta.url);
  for (const [index, entry] of entryNames.entries()) assert.equal(require(entry), modules[index]);
});

test("a name is the same object in every entry that has it", () => {
  const byName = new Map(exported);
  for (const [name, value] of exported) assert.equal(value, byName.get(name), name);
});

test("functions and classes carry their names, for stack traces and logs", () => {
  const misnamed = exported.filter(
    ([name, value]) => typeof value === "function" && value.name !== name,
  );
  assert.deepEqual(misnamed, []);
});

test("each optional package asks for exactly the main one whose addon holds its rules", () => {
  for (const { peerDependencies } of optional)
    assert.equal(peerDependencies[main.name], main.version);
});
