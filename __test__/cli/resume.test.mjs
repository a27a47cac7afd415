// Runs that were cut off, and carrying them on in another process.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

const run = ["run", "agent.json", "--id", "r", ...HOST];
const steps = chain(
  [toolNode("first", "note"), toolNode("work", "slow")],
  ref("nodes.work.content"),
);

async function hanging(t, { definition = steps, hang = "1" } = {}) {
  const folder = project(t, { "agent.json": definition }, ANY_TOOL);
  const running = folder.start(run, { env: { HANG: hang } });
  await running.says("hanging");
  return { ...folder, ...running };
}

for (const [signal, code] of [
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGKILL", null],
]) {
  test(`after ${signal}, a resume repeats only what it is told to`, async (t) => {
    const { child, ended, ditto, json, effects } = await hanging(t);
    child.kill(signal);
    assert.equal((await ended).code, code);
    assert.equal((await json(["runs"]))[0].status, "interrupted");

    const undecided = await ditto(["resume", "r"]);
    assert.equal(undecided.code, 3);
    assert.match(undecided.stderr, /work \(slow\) did not finish.*ditto resume r --retry work\n/s);
    assert.equal((await ditto(["resume", "r", "--retry", "work"])).stdout, "ok\n");
    assert.deepEqual(effects(), ["note", "slow", "slow"]);
  });
}

test("a second Ctrl-C does not wait, and --output settles the call", async (t) => {
  const { child, says, ended, ditto, effects } = await hanging(t, { hang: "deaf" });
  child.kill("SIGINT");
  await says("Stopping");
  child.kill("SIGINT");
  assert.equal((await ended).code, 130);
  const { stdout } = await ditto(["resume", "r", "--output", 'work={"content":"a=b"}']);
  assert.deepEqual([stdout, effects()], ["a=b\n", ["note", "slow"]]);
});

test("a run that another process has is refused", async (t) => {
  const { ditto, effects } = await hanging(t);
  const { code, stderr } = await ditto(["resume", "r", "--retry", "work"]);
  assert.deepEqual([code, stderr], [1, "error: another process is running r\n"]);
  assert.deepEqual(effects(), ["note", "slow"]);
});

test("a Context's scope is as it was before the crash", async (t) => {
  const scope = { sessionId: "s" };
  const context = (id, type, input) => ({
    id,
    type: `CONTEXT.${type}`,
    input: { scope, ...input },
  });
  const definition = chain(
    [
      context("load", "LOAD", { sources: [{ id: "a", content: "A" }] }),
      context("add", "UPDATE", { add: [{ id: "b", content: "B" }] }),
      { ...toolNode("work", "slow"), idempotent: true },
      context("more", "UPDATE", { add: [{ id: "c", content: "C" }] }),
    ],
    { $map: { items: ref("nodes.more.items"), value: ref("item.content") } },
  );
  const { child, ended, json } = await hanging(t, { definition });
  child.kill("SIGKILL");
  await ended;
  assert.deepEqual((await json(["resume", "r"])).result, ["A", "B", "C"]);
});

test("a run finds its files from another folder, and a completed one just gives its result", async (t) => {
  const home = project(t, {
    "agent.json": chain([toolNode("a", "pay")]),
    "my.env": "DITTO_SHARED_SANDBOX_ALLOW_TOOLS=pay",
  });
  await home.ditto([...run, "--env", "my.env"]);
  const away = project(t);
  const resume = ["resume", "r", "--store", join(home.cwd, ".ditto/runs.sqlite")];
  assert.equal((await away.json([...resume, "--approve", "a"])).status, "completed");
  assert.equal((await away.json(resume)).result.status, "success");
  assert.deepEqual(away.effects(), ["pay"]);
});
