// Nothing falls back: with a part down the task fails, and it goes on once the part is back.

import assert from "node:assert/strict";
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { startRedis } from "../../support/redis.mjs";
import { cases } from "./cases.mjs";
import { scenario } from "./support.mjs";

scenario("message", "Redis goes down before the effect", async (task, t) => {
  const replacement = await startRedis();
  t.after(replacement.stop);
  const { answer } = task.model;
  task.model.answer = (request) => task.redis.stop().then(() => answer(request));
  await task.fails(/Redis|cache/i);
  task.assertNoEffect();

  task.redis = replacement;
  await task.succeeds();
  assert.equal(task.model.requests.length, 1);
});

scenario("message", "Memory cannot be opened", async (task) => {
  await task.checkpoint();
  const intact = task.bytes("memory.sqlite");
  writeFileSync(task.path("memory.sqlite"), "This is no database. ".repeat(100));
  await task.fails(/not a database/);
  task.assertNoEffect();
  writeFileSync(task.path("memory.sqlite"), intact);
  await task.succeeds();
});

scenario("message", "Memory refuses the receipt of a mail that has gone out", async (task) => {
  await task.checkpoint();
  const trigger = "BEFORE INSERT ON memories BEGIN SELECT RAISE(ABORT, 'full'); END";
  task.rows(`CREATE TRIGGER outage ${trigger}`, "memory.sqlite");
  await task.fails(/MEMORY\.WRITE failed/);
  cases.message.check(task);
  task.rows("DROP TRIGGER outage", "memory.sqlite");
  await task.succeeds();
});

scenario("api", "the model is down", async (task) => {
  const { answer } = task.model;
  task.model.answer = () => 503;
  await task.fails(/INFER\.REASONING\.SAMPLE failed/);
  task.model.answer = answer;
  await task.succeeds();
});

for (const [mode, file, message] of [
  ["selection", "business.sqlite", /unable to open database file/],
  ["database", "business.sqlite", /unable to open database file/],
  ["system-write", "business.sqlite", /unable to open database file/],
  ["files", "workspace/draft.txt", /ENOENT.*draft.txt/],
]) {
  scenario(mode, `${file} is gone`, async (task) => {
    await task.checkpoint();
    renameSync(task.path(file), task.path("away"));
    await task.fails(message);
    assert.ok(!task.has(file));
    renameSync(task.path("away"), task.path(file));
    await task.succeeds();
  });
}

const outages = [
  ["api", "the service is down", { fault: "targets-down" }, /did not answer/],
  ["parameters", "the service is overloaded", { fault: "targets-busy" }, /answered 503/],
  ["api", "the answer is malformed", { fault: "targets-garbled" }, /Invalid answer to \/rates/],
  ["api", "the answer is to another question", { fault: "targets-confused" }, /other currencies/],
  ["system-write", "the CRM is down", { fault: "targets-down" }, /did not answer/],
  ["message", "the inbox is down", { fault: "targets-down" }, /ECONNRESET|Connection closed/],
  ["browser", "the site is down", { fault: "targets-down" }, /net::ERR_/],
  ["browser", "Chromium is missing", { env: { PATH: "/nowhere" } }, /no chromium on PATH/],
  ["desktop", "the display is missing", { env: { PATH: "/nowhere" } }, /Xvfb ENOENT/],
  ["code", "bubblewrap is missing", { env: { PATH: "/nowhere" } }, /bwrap ENOENT/],
];

for (const [mode, name, options, message] of outages) {
  scenario(mode, name, async (task) => {
    await task.fails(message, options);
    assert.deepEqual(task.stages, ["input", "plan"]);
    task.assertNoEffect();
    await task.succeeds();
    assert.equal(task.model.requests.length, 1);
  });
}

scenario("api", "an original port is taken", async (task) => {
  await task.checkpoint();
  for (const port of Object.values(task.json("ports.json"))) {
    const squatter = createServer().listen(port, "127.0.0.1");
    await once(squatter, "listening");
    await task
      .fails(new RegExp(`original port ${port}, which is in use`))
      .finally(() => once(squatter.close(), "close"));
  }
  await task.succeeds();
});
