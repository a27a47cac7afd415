// What the command writes is kept from other users, and out of Git.

import assert from "node:assert/strict";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chain, project } from "./support.mjs";

const remember = { id: "a", type: "MEMORY.WRITE", input: { memories: [{ content: "secret" }] } };
const files = { "agent.json": chain([remember]) };
const RECORD = "ditto run agent.json --id r >/dev/null && ditto report r >/dev/null";

test("stores and reports are for their owner alone, and Git passes over them", async (t) => {
  const { shell, cwd } = project(t, files);
  const { stdout } = await shell(`git init -q && ${RECORD} && git add -A && git ls-files`);
  assert.equal(stdout, "agent.json\n");
  for (const name of [".ditto", ".ditto/runs.sqlite", ".ditto/memory.sqlite", "report-r.html"]) {
    assert.equal(statSync(join(cwd, name)).mode & 0o077, 0, name);
  }
});

test("a .ditto that is there is made private once, and the user's own folder never", async (t) => {
  const { ditto, cwd } = project(t, { ...files, ".ditto/note": "", "data/note": "" });
  const modeAfterRun = async (folder) => {
    chmodSync(join(cwd, folder), 0o755);
    await ditto(["run", "agent.json", "--store", `${folder}/runs.sqlite`]);
    return statSync(join(cwd, folder)).mode & 0o777;
  };
  assert.equal(await modeAfterRun(".ditto"), 0o700);
  assert.equal(await modeAfterRun(".ditto"), 0o755);
  assert.equal(await modeAfterRun("data"), 0o755);
});

test("init adds what a .gitignore lacks, once, and in its own line ends", async (t) => {
  const { json, cwd } = project(t, { ".gitignore": "\uFEFFnode_modules\r\ndist" });
  assert.deepEqual((await json(["init"])).updated, [".gitignore"]);
  assert.deepEqual((await json(["init"])).updated, []);
  assert.equal(
    readFileSync(join(cwd, ".gitignore"), "utf8"),
    "\uFEFFnode_modules\r\ndist\r\n.ditto\r\n.env\r\nreport-*.html\r\n",
  );
});
