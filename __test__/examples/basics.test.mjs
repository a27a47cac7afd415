// The beginner examples, each as a process.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  entryOf,
  runNode,
  says,
  skipWithoutApplications,
  startModel,
  workingDirectory,
} from "../support/examples.mjs";
import { startRedis } from "../support/redis.mjs";
import { skipBeforeNode24 } from "../support/requirements.mjs";

const programs = [
  ["quickstart", [], "Hello Ditto\n"],
  ["basics:context", [], "Answer in one sentence.\nReturns are free for 30 days.\n"],
  ["basics:context", ["Shipping?"], "Answer in one sentence.\nShipping takes 3 days.\n"],
  ["basics:tools", [], "11 characters\n"],
  ["basics:tools", ["A😀B"], "3 characters\n"],
  ["basics:retrieval", [], "Shipping takes 3 days.\n"],
  ["basics:retrieval", ["support"], "Support answers on weekdays.\n"],
  ["agent", ["a.txt", "package.json"], "a.txt: 3 lines\npackage.json: 2 lines\n"],
];

for (const [name, values, printed] of programs) {
  test(`example:${name} ${values.join(" ")}`, { skip: skipBeforeNode24() }, async (t) => {
    const cwd = workingDirectory(t);
    writeFileSync(join(cwd, "a.txt"), "one\r\n\r\nthree");
    writeFileSync(join(cwd, "package.json"), "{\n}\n");
    const { stdout, stderr } = await runNode([entryOf(`example:${name}`), ...values], { cwd });
    assert.deepEqual({ stdout, stderr }, { stdout: printed, stderr: "" });
  });
}

test("example:basics:agent", { skip: skipWithoutApplications() }, async (t) => {
  const redis = await startRedis();
  t.after(redis.stop);
  const counting = () => says(`r${model.requests.length}`);
  const model = await startModel(t, counting);
  const env = { ...model.env, DITTO_WORKER_CONTEXT_REDIS_URL: redis.url };
  const cwd = workingDirectory(t);
  const say = (session, text) =>
    runNode([entryOf("example:basics:agent"), "--session", session, text], { cwd, env });
  const lastPrompt = () =>
    model.requests
      .at(-1)
      .messages.slice(1)
      .map(({ role, content }) => `${role}: ${content.slice(0, 5)}`);

  await t.test("remembers a session across processes, though Redis has lost it", async () => {
    assert.equal((await say("ada", "one")).stdout, "r1\n");
    assert.equal(await redis.client.dbSize(), 1);
    await redis.client.flushAll();
    assert.equal((await say("ada", "two")).stdout, "r2\n");
    assert.deepEqual(lastPrompt(), ["user: one", "assistant: r1", "user: two"]);
  });

  await t.test("keeps sessions apart, and saves no turn that was cut off", async () => {
    model.answer = () => says("r", "length");
    assert.match((await say("bob", "lost")).stderr, /The model ended with length/);
    model.answer = counting;
    await say("bob", "x".repeat(9000));
    assert.deepEqual(lastPrompt(), ["user: xxxxx"]);
  });

  await t.test("drops the oldest turns to keep within its budget", async () => {
    await say("bob", "short");
    await say("bob", "y".repeat(9000));
    assert.deepEqual(lastPrompt(), ["user: short", "assistant: r5", "user: yyyyy"]);
  });
});
