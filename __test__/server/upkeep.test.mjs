// Draining, taking over and pruning. `cli/serve.test.mjs` has the same with signals and processes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { deferred } from "../support/runtime.mjs";
import { cluster, eventually, hang, inOrder, refusal, serve, stepping } from "./support.mjs";

const IDEMPOTENT = { idempotent: true };

test("a server that drains refuses new runs, and lets its streams see theirs end", async (t) => {
  const gate = deferred();
  t.after(() => gate.resolve());
  const steps = stepping(inOrder(["a", "b"]), ([id]) => gate.promise.then(() => id));
  const { get, post, follow, server } = await serve(t, steps, { drainMs: 600_000 });
  await post("/runs", { id: "r" });
  const reader = await follow("r");
  const closed = server.close();
  const answers = [await get("/health"), await post("/runs", {})];
  gate.resolve();
  assert.deepEqual(answers.map(refusal), ["503 DRAINING", "503 DRAINING"]);
  assert.equal((await reader.until("end")).run.result, "b");
  await closed;
});

test("another instance takes up what a drain cut off, under its recorded definition", async (t) => {
  const gate = deferred();
  t.after(() => gate.resolve());
  const start = cluster(t);
  const first = stepping(inOrder(["a", "b"], IDEMPOTENT), (given, call) =>
    given[0] === "a" ? 1 : hang(given, call),
  );
  const second = stepping(inOrder(["other"]), (given) => gate.promise.then(() => given));
  const [old, young] = [await start(first), await start(second)];
  await old.post("/runs", { id: "r", input: 7 });
  const [near, far] = [await old.follow("r"), await young.follow("r")];
  await eventually(() => first.ran.length === 2);
  await old.server.close();

  assert.equal(await near.until("end"), undefined);
  gate.resolve();
  assert.deepEqual((await far.until("end")).run.result, ["b", 7]);
  assert.deepEqual(far.seen.slice(0, -1), (await young.store.readEvents("r")).events);
  assert.deepEqual([second.ran, old.errors, young.errors], [["b"], [], []]);
});

test("runs that need a decision, or that no server started, are left alone", async (t) => {
  const controller = new AbortController();
  t.after(() => controller.abort());
  const start = cluster(t);
  const [hanging, repeatable] = [{}, IDEMPOTENT].map((it) => stepping(inOrder(["a"], it), hang));
  const [one, two] = [await start(hanging), await start(repeatable)];
  const own = one.store.run(repeatable, null, { id: "own", signal: controller.signal });
  await one.post("/runs", { id: "uncertain" });
  await two.post("/runs", { id: "served" });
  await eventually(() => hanging.ran.length + repeatable.ran.length === 3);
  controller.abort();
  await Promise.all([assert.rejects(own), one.server.close(), two.server.close()]);

  const steps = stepping(inOrder(["a"]));
  const { get, post } = await start(steps);
  const status = async (id) => (await get(`/runs/${id}?wait=true`)).status;
  assert.equal(await status("served"), "completed");
  assert.deepEqual(
    [await status("own"), await status("uncertain")],
    ["interrupted", "interrupted"],
  );
  assert.deepEqual(steps.ran, ["a"]);
  const resolutions = { a: { output: 1 } };
  assert.equal((await post("/runs/uncertain/decisions?wait=true", { resolutions })).result, 1);
});

test("a run that cannot go on here is reported once, and does not keep a client waiting", async (t) => {
  const start = cluster(t);
  const steps = stepping(inOrder(["a"], IDEMPOTENT), hang);
  const old = await start(steps);
  await old.post("/runs", { id: "r" });
  await eventually(() => steps.ran.length > 0);
  await old.server.close();
  const { compiled } = steps;
  const { runtime } = stepping(inOrder(["a"]));
  await runtime.close();
  const { get, errors } = await start({ compiled, runtime });
  assert.deepEqual([(await get("/runs/r?wait=true")).status, errors.length], ["interrupted", 1]);
});

test("retention deletes the served runs that are over, and no other", async (t) => {
  const start = cluster(t);
  const act = ([, input], call) =>
    input === "hangs" ? hang(input, call) : input === "fails" ? assert.fail() : 1;
  const steps = stepping(inOrder(["a"]), act);
  const beforeNode = ({ input }) => ({ suspend: input[1] === "waits" });
  const { post, store } = await start(steps, { beforeNode });
  for (const [id, input] of Object.entries({
    done: 1,
    uncertain: "fails",
    waiting: "waits",
    cancelled: "waits",
  }))
    await post("/runs?wait=true", { id, input });
  await post("/runs/cancelled/cancel");
  await post("/runs", { id: "running", input: "hangs" });
  await store.run(steps, 1, { id: "own" });
  const ids = async () => (await store.list()).map(({ id }) => id);

  await (await start(steps, { retentionMs: 600_000 })).get("/runs");
  assert.equal((await ids()).length, 6);
  const pruner = await start(steps, { retentionMs: 0 });
  await eventually(async () => (await ids()).length <= 4);
  await pruner.server.close();
  assert.deepEqual(await ids(), ["own", "running", "waiting", "uncertain"]);
});
