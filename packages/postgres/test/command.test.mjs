// `ditto --store postgres://...`, installed as a user has it.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ANY_TOOL, chain, project, ref, toolNode } from "../../../__test__/cli/support.mjs";
import { PASSWORD } from "../../../__test__/support/postgres.mjs";
import { freePort } from "../../../__test__/support/redis.mjs";
import { turn } from "../../../__test__/support/threads.mjs";
import { place, urlWith } from "./support/database.mjs";
import { install } from "./support/install.mjs";

const note = { id: "note", type: "MEMORY.WRITE", input: { memories: [{ content: ref("input") }] } };
const files = {
  "agent.json": chain([note, toolNode("pay", "pay")], "paid"),
  "host.mjs": `export const tools = [{
    name: "pay", requiresApproval: true, inputSchema: { type: "object" }, validate() {},
    execute: async () => ({ status: "success", content: "done" }),
  }];`,
};

test("one URL has the runs and the Memory, and its password shows nowhere", async (t) => {
  const { schema, memory, sql } = place(t);
  const { cwd, ditto } = project(t, files, ANY_TOOL, install(t));
  const said = [];
  async function succeeds(code, args, options) {
    const ended = await ditto(args, options);
    said.push(ended.stdout, ended.stderr);
    assert.equal(ended.code, code, ended.stderr);
    return ended;
  }
  const store = ["--store", urlWith({ search: `schema=${schema}&password=${PASSWORD}` })];
  const start = ["run", "agent.json", "--host", "host.mjs", "--id", "r", "--input", '"tea"'];
  const { stderr } = await succeeds(3, [...start, ...store]);
  const shown = urlWith({ password: "", search: `schema=${schema}` });
  assert.ok(stderr.includes(shown), stderr);
  await succeeds(0, ["runs", "r", ...store]);
  await succeeds(0, ["report", "r", "--out", "page.html", ...store]);
  said.push(readFileSync(join(cwd, "page.html"), "utf8"));

  const env = { PGPASSWORD: PASSWORD };
  const resumed = await succeeds(0, ["resume", "r", "--approve", "pay", "--store", shown], { env });
  assert.equal(resumed.stdout, "paid\n");
  assert.deepEqual(await sql("SELECT content FROM $s.memories"), [{ content: '"tea"' }]);
  await (await memory()).store.write({ memories: [turn("ada", "chat", 1)] });
  assert.match((await succeeds(0, ["threads", "--user", "ada", ...store])).stdout, /chat +1/);

  assert.match((await succeeds(0, ["chat", "agent.json", ...store])).stderr, /To continue/);

  const stored = await sql("SELECT header FROM $s.run_heads UNION SELECT text FROM $s.run_values");
  assert.ok(!JSON.stringify([said, stored]).includes(PASSWORD));
  assert.deepEqual(readdirSync(cwd).sort(), [...Object.keys(files), "page.html"]);
});

test("a store that cannot be opened is named with the cause, and makes no folder", async (t) => {
  const [full, bare] = [true, false].map((has) => project(t, files, {}, install(t, has)));
  const { host } = new URL(urlWith({}));
  for (const [{ cwd, ditto }, command, store, message] of [
    [bare, "runs", urlWith({}), /npm install @codesoul-co\/ditto-postgres pg/],
    [full, "runs", urlWith({ password: `${PASSWORD}!` }), /authentication failed.*PGPASSWORD/s],
    [full, "runs", urlWith({ password: "" }), /password.*PGPASSWORD/s],
    [full, "runs", urlWith({ port: await freePort() }), /cannot open postgres:..ditto@.*REFUSED/],
    [full, "threads", urlWith({ pathname: "absent" }), /"absent" does not exist/],
    [full, "runs", `postgres://ditto:1/${PASSWORD}@${host}/postgres`, /write \/ as %2F/],
    [full, "runs", `postgres://ditto:${PASSWORD}@127.0.0.1:port/postgres`, /cannot open/],
    [full, "runs", `mysql://ditto:${PASSWORD}@${host}/postgres`, /begins with postgres:\/\//],
  ]) {
    const { code, stdout, stderr } = await ditto([command, "--store", store]);
    assert.match(stderr, message);
    assert.deepEqual([code > 0, (stdout + stderr).includes(PASSWORD)], [true, false]);
    assert.deepEqual(readdirSync(cwd).sort(), Object.keys(files));
  }
});
