// Content tasks that are interrupted, and go on from their last commit.

import assert from "node:assert/strict";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { stagesIn } from "../../support/examples.mjs";
import { never } from "../../support/models.mjs";
import { freePort, spawnRedis } from "../../support/redis.mjs";
import {
  artifact,
  artifactNames,
  askedFor,
  assertPublished,
  assertStoppedAfter,
  committed,
  goodAnswer,
  modes,
  newCommand,
  newTask,
  redis,
  skip,
} from "./support.mjs";

async function expireContexts() {
  const keys = await redis.client.keys("ditto:context:*");
  assert.notEqual(keys.length, 0);
  for (const key of keys) await redis.client.pExpireAt(key, 1);
}

/** Calls `action` as the model is asked for `stage`, once, and answers when that is done. */
function whenAskedFor(model, stage, action) {
  model.answer = async (request) => {
    if (askedFor(request) === stage) {
      model.answer = goodAnswer;
      await action();
    }
    return goodAnswer(request);
  };
}

for (const mode of modes) {
  test(`${mode} goes on from each stage, with its Context expired`, { skip }, async (t) => {
    const task = await newTask(t, mode);
    for (const [calls, stopAfter] of ["material", "draft", "review"].entries()) {
      assert.deepEqual(await task.run({ stopAfter }), { status: "checkpoint" });
      await assertStoppedAfter(task.directory, stopAfter);
      assert.equal(task.model.requests.length, calls);
      await expireContexts();
    }
    await assertPublished(task.directory, await task.run());
    assert.equal(task.model.requests.length, 2);
  });
}

for (const [lent, lend] of [
  ["a Runtime", undefined],
  ["`run` alone", (runtime) => ({ run: runtime.run.bind(runtime) })],
]) {
  test(`a Context that expires during a run is rebuilt, with ${lent}`, { skip }, async (t) => {
    const task = await newTask(t, "generate");
    whenAskedFor(task.model, "draft", expireContexts);
    await assertPublished(task.directory, await task.run({ lend }));
    assert.deepEqual(Object.keys(stagesIn(task.model.requests[1])), ["input", "material", "draft"]);
  });
}

test("the snapshot outlives its sources, and a changed request is refused", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  await task.run({ stopAfter: "material" });
  rmSync(join(task.directory, "notes.txt"));
  writeFileSync(join(task.directory, "brief.txt"), "Brief\nIt is called off.\n");
  await assertPublished(task.directory, await task.run());
  assert.match(artifact(task.directory, "sources/brief.txt"), /120 teams/);

  task.setSource("brief", "Brief\nIt is called off.\n");
  await assert.rejects(task.run(), /The request of content:demo:.* has changed/);
});

test("an outage of Redis ends the run, and loses no answer", { skip }, async (t) => {
  const port = await freePort();
  let stop = await spawnRedis(["--port", `${port}`]);
  t.after(() => stop());
  const task = await newTask(t, "generate", `redis://127.0.0.1:${port}`);
  whenAskedFor(task.model, "draft", () => stop());
  await assert.rejects(task.run(), { code: "REDIS_UNAVAILABLE" });
  await assert.rejects(task.run(), { code: "REDIS_UNAVAILABLE" });
  await assertStoppedAfter(task.directory, "draft");

  stop = await spawnRedis(["--port", `${port}`]);
  await assertPublished(task.directory, await task.run());
  assert.deepEqual(task.model.requests.map(askedFor), ["draft", "review"]);
});

test("a review that Memory cannot commit publishes nothing", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  whenAskedFor(task.model, "review", () => task.storage.close());
  await assert.rejects(task.run(), /MEMORY.WRITE failed/);
  await assertStoppedAfter(task.directory, "draft");
  await assertPublished(task.directory, await task.run());
});

test("a damaged Memory file is not replaced", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  const path = join(task.directory, "memory.sqlite");
  writeFileSync(path, "damaged ".repeat(100));
  await assert.rejects(task.run(), /not a database/);
  assert.deepEqual([statSync(path).size, task.model.requests], [800, []]);
});

test("a signal cancels the model call", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  const controller = new AbortController();
  const reason = new Error("Enough");
  whenAskedFor(task.model, "review", () => controller.abort(reason) ?? never());
  await assert.rejects(task.run({ signal: controller.signal }), reason);
  await assertStoppedAfter(task.directory, "draft");
});

test("a file with other content stays, and no manifest is written", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  const report = await task.run();
  const path = (file) => join(task.directory, "artifacts", file);
  rmSync(path("manifest.json"));
  writeFileSync(path("content.html"), "Mine");
  await assert.rejects(task.run(), /content.html already exists with other content/);
  assert.equal(artifact(task.directory, "content.html"), "Mine");
  assert.ok(!artifactNames(task.directory).includes("manifest.json"));

  rmSync(path("content.html"));
  assert.deepEqual(await task.run(), report);
  await assertPublished(task.directory, report);
  assert.equal(task.model.requests.length, 2);
});

async function assertResumes({ run, directory, model }, modelCalls) {
  const { stdout, stderr } = await run(["--directory", directory()]);
  assert.equal(stderr, "");
  await assertPublished(directory(), JSON.parse(stdout).result);
  assert.deepEqual(model.requests.map(askedFor), modelCalls);
}

test("--checkpoint stops after the draft, and --directory goes on", { skip }, async (t) => {
  const command = await newCommand(t, "translate");
  const { stdout } = await command.run(["--checkpoint"]);
  const directory = command.directory();
  assert.deepEqual(JSON.parse(stdout), { directory, result: { status: "checkpoint" } });
  await assertStoppedAfter(directory, "draft");
  await assertResumes(command, ["draft", "review"]);
});

for (const [name, ending] of [
  ["SIGINT", { code: 1, signal: null }],
  ["SIGKILL", { code: null, signal: "SIGKILL" }],
]) {
  test(`${name} during the review keeps the draft`, { skip }, async (t) => {
    const command = await newCommand(t, "generate");
    const running = command.run();
    whenAskedFor(command.model, "review", () => running.child.kill(name) && never());
    const { code, signal } = await running;
    assert.deepEqual({ code, signal }, ending);
    await assertStoppedAfter(command.directory(), "draft");
    await assertResumes(command, ["draft", "review", "review"]);
  });
}

/** Node's options for a process that kills itself as soon as `file` has been published. */
function dyingAfter(file) {
  const source = `
    import files from "node:fs/promises";
    import { syncBuiltinESMExports } from "node:module";
    const { link } = files;
    files.link = async (from, to) => {
      await link(from, to);
      if (to.endsWith("${file}")) process.kill(process.pid, "SIGKILL");
    };
    syncBuiltinESMExports();`;
  return ["--import", `data:text/javascript,${encodeURIComponent(source)}`];
}

for (const file of ["content.json", "manifest.json"]) {
  test(`SIGKILL once ${file} is written repeats no write or model call`, { skip }, async (t) => {
    const command = await newCommand(t, "generate");
    assert.equal((await command.run([], dyingAfter(file))).signal, "SIGKILL");
    const directory = command.directory();
    assert.equal((await committed(directory)).at(-1), "review");
    assert.equal(artifactNames(directory).includes("manifest.json"), file === "manifest.json");

    const inode = () => statSync(join(directory, "artifacts", file)).ino;
    const before = inode();
    await assertResumes(command, ["draft", "review"]);
    assert.equal(inode(), before);
    assert.equal(artifactNames(directory).length, 7);
  });
}

test("publishers that overlap leave one set of files", { skip }, async (t) => {
  const task = await newTask(t, "generate");
  const { draft, review, delivery } = await task.run();
  rmSync(join(task.directory, "artifacts"), { recursive: true });

  const [reader, publisher] = task.tools;
  const { structuredContent: material } = await reader.execute({}, {});
  const publish = () => publisher.execute({ material, draft, review }, {});
  await Promise.all(Array.from({ length: 8 }, publish));
  await assertPublished(task.directory, { draft, delivery });
  assert.equal(artifactNames(task.directory).length, 7);
});
