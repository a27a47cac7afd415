// The command lines of docs/cli.md, in order, print what their comments say.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/process.mjs";
import { project } from "./support.mjs";

test("the session of docs/cli.md works", async (t) => {
  const page = readFileSync(join(projectRoot, "docs/cli.md"), "utf8");
  const lines = page.match(/^ditto .*/gm);
  assert.ok(lines.length > 3);
  const { shell } = project(t);
  for (const line of lines) {
    const { code, stdout, stderr } = await shell(line);
    assert.equal(code, 0, stderr);
    assert.ok(stdout.includes(line.split("# ")[1] ?? ""), `${line} printed ${stdout}`);
  }
});
