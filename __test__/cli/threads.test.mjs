// `ditto threads`.

import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "../sqlite/support.mjs";
import { turn, turns } from "../support/threads.mjs";
import { project } from "./support.mjs";

test("threads are listed, shown and deleted for one user at a time", async (t) => {
  const { cwd, ditto } = project(t);
  assert.equal((await ditto(["threads", "--json"])).stdout.trim(), "[]");
  assert.ok(!existsSync(join(cwd, ".ditto")));

  mkdirSync(join(cwd, ".ditto"));
  const asking = turn("ada", "b", 1, "Where is \x1b[2Jorder 7?");
  const actionRequests = [{ id: "c", name: "find", arguments: { id: 7 } }];
  asking.content.messages[1] = { role: "assistant", content: "", metadata: { actionRequests } };
  await open(t, {}, join(cwd, ".ditto/memory.sqlite")).save(...turns("ada", "a", 2), asking);

  const ofAda = async (...words) => (await ditto(["threads", ...words, "--user", "ada"])).stdout;
  assert.equal(await ofAda(), "ID  TURNS\na   2\nb   1\n");
  assert.match(
    await ofAda("b"),
    /^user: Where is \\u001b\[2Jorder 7\?\nassistant calls find {"id":7}\n.*No result .*\n$/,
  );
  const stranger = await ditto(["threads", "a", "--delete"]);
  assert.equal(stranger.code, 1);
  assert.match(stranger.stderr, /there is no thread a without a user/);
  assert.equal((await ditto(["threads", "--delete"])).code, 2);
  assert.equal((await ditto(["threads", "a", "--delete", "--user", ""])).code, 2);
  assert.equal(await ofAda("a", "--delete"), "Deleted a, with 2 turns\n");
  assert.deepEqual(JSON.parse(await ofAda("--json")), [{ id: "b", turns: 1 }]);
});

test("a host's MEMORY Worker is used in place of the default", async (t) => {
  const items = JSON.stringify([{ ...turn("", "theirs", 1), id: "1" }]);
  const host = `import { createMemoryWorker } from "${import.meta.resolve("@codesoul-co/ditto")}";
    export const workers = { own: createMemoryWorker({ store: { query: () => ({ items: ${items} }) } }) };`;
  const { stdout } = await project(t, { "host.mjs": host }).ditto([
    "threads",
    "--host",
    "host.mjs",
  ]);
  assert.match(stdout, /^theirs +1$/m);
});
