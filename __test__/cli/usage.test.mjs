// Help, and what a wrong command line is told.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/process.mjs";
import { project } from "./support.mjs";

test("every command that the help lists has a help of its own", async (t) => {
  const { ditto } = project(t);
  const { code, stdout } = await ditto(["--help"]);
  assert.equal(code, 0);
  const names = [...stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  assert.ok(names.includes("check"));
  for (const name of names) {
    assert.match(
      (await ditto([name, "-h"])).stdout,
      new RegExp(`Usage: ditto ${name}.*--json`, "s"),
    );
  }
});

test("--version is the package's", async (t) => {
  const { version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  assert.equal((await project(t).ditto(["--version"])).stdout, `${version}\n`);
});

for (const [args, message] of [
  [["constructor"], /unknown command "constructor"/],
  [["check"], /FILE is missing\n.*usage: ditto check FILE/],
  [["check", "a", "b"], /unexpected argument "b"/],
  [["check", "a", "--fast"], /Unknown option '--fast'\n.*ditto check --help/],
]) {
  test(`ditto ${args.join(" ")} is wrong usage`, async (t) => {
    const { code, stdout, stderr } = await project(t).ditto(args);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  });
}

test("with --json, a failure is JSON too", async (t) => {
  const { code, stdout, stderr } = await project(t).ditto(["check", "a", "b", "--json"]);
  assert.deepEqual([code, stderr], [2, ""]);
  assert.equal(JSON.parse(stdout).error.message, 'unexpected argument "b"');
});
