// `ditto init`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { project } from "./support.mjs";

test("what init writes has no problems", async (t) => {
  const { ditto } = project(t);
  assert.equal((await ditto(["init"])).code, 0);
  for (const file of ["agent.json", "ask.json", "chat.json"]) {
    assert.equal((await ditto(["check", file, "--env", ".env.example"])).stdout, "No problems\n");
  }
});

test("init overwrites nothing", async (t) => {
  const { ditto, cwd } = project(t, { "app/agent.json": "mine" });
  const { created, kept } = JSON.parse((await ditto(["init", "app", "--json"])).stdout);
  assert.deepEqual(kept, ["app/agent.json"]);
  assert.ok(created.includes("app/.gitignore"));
  assert.equal(readFileSync(join(cwd, "app/agent.json"), "utf8"), "mine");
});
