// Runs that were cut off, and carrying them on in another process.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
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

test("a tool that was missing or denied never began, so a resume calls it unasked", async (t) => {
  const { ditto, effects } = project(t, { "agent.json": steps });
  const missing = await ditto(["run", "agent.json", "--id", "r"], { env: ANY_TOOL });
  assert.match(missing.stderr, /module of --host\n.*\nTo go on: ditto resume r\n$/);
  assert.match((await ditto(["resume", "r", ...HOST])).stderr, /Permission denied: tools:note/);
  assert.equal((await ditto(["resume", "r", ...HOST], { env: ANY_TOOL })).stdout, "ok\n");
  assert.deepEqual(effects(), ["note", "slow"]);
});

test("a tool that threw is not called again unasked", async (t) => {
  const { ditto, effects } = project(
    t,
    { "agent.json": chain([toolNode("a", "crash")]) },
    ANY_TOOL,
  );
  await ditto(run);
  const { code, stderr } = await ditto(["resume", "r"]);
  assert.deepEqual([code, effects()], [3, ["crash"]]);
  assert.match(stderr, /a \(crash\) did not succeed, but may have taken effect/);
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

test("a run goes on in its own folder, and a completed one just gives its result", async (t) => {
  const home = project(t, {
    "agent.json": chain([toolNode("a", "pay")]),
    ".env": "DITTO_SHARED_SANDBOX_ALLOW_TOOLS=pay",
    "my.yaml": "{}",
  });
  await home.ditto([...run, "--config", "my.yaml"]);
  const away = project(t, { "bad.yaml": "runtme: {}" });
  const resume = [
    "resume",
    "r",
    "--store",
    relative(away.cwd, join(home.cwd, ".ditto/runs.sqlite")),
  ];
  assert.match((await away.json([...resume, "--config", "bad.yaml"])).error.message, /runtme/);
  assert.equal((await away.json([...resume, "--approve", "a"])).status, "completed");
  assert.equal((await away.json(resume)).result.status, "success");
  assert.deepEqual([home.effects(), readdirSync(away.cwd)], [["pay"], ["bad.yaml"]]);
});

test("of several calls that were refused at once, none is in doubt", async (t) => {
  const graphs = { main: { nodes: [toolNode("a", "note"), toolNode("b", "slow")] } };
  const { json } = project(t, { "agent.json": { version: 1, id: "demo", graphs } });
  const { status, uncertain } = await json(run);
  assert.deepEqual([status, uncertain], ["failed", []]);
  assert.equal((await json(["resume", "r"], { env: ANY_TOOL })).status, "completed");
});

test("the output given for a Context's write is what its scope then holds", async (t) => {
  const scope = { sessionId: "s" };
  const add = (id, add) => ({ id, type: "CONTEXT.UPDATE", input: { scope, add } });
  const definition = chain(
    [add("bad", "not a list"), toolNode("wait", "pay"), add("more", [{ id: "b", content: "B" }])],
    { $map: { items: ref("nodes.more.items"), value: ref("item.content") } },
  );
  const given = ["--output", 'bad={"items":[{"id":"a","content":"A"}]}'];
  const { json, write } = project(t, { "agent.json": definition }, ANY_TOOL);
  await json(run);
  await json(["resume", "r", ...given]);
  assert.deepEqual((await json(["resume", "r", "--approve", "wait"])).result, ["A", "B"]);

  const { nodes, output } = definition.graphs.main;
  write("agent.json", chain([nodes[0], { ...nodes[2], dependsOn: ["bad"] }], output));
  await json(["run", "agent.json", "--id", "direct"]);
  assert.deepEqual((await json(["resume", "direct", ...given])).result, ["A", "B"]);
});

test("a Loop that has used up its iterations goes on under a corrected definition", async (t) => {
  const counted = { $op: "add", args: [ref("state.n"), 1] };
  const transitions = [
    { when: { $op: "eq", args: [ref("state.n"), 2] }, end: "done" },
    { next: "again" },
  ];
  const steps = { again: { graph: "main", input: {}, assign: { n: counted }, transitions } };
  const looping = (maxIterations, given) => ({
    ...chain([toolNode("a", "note", given)]),
    loop: { entry: "again", maxIterations, state: { n: 0 }, steps, output: ref("state.n") },
  });
  const files = {
    "agent.json": looping(1),
    "other.json": looping(2, { x: 1 }),
    "fixed.json": looping(2),
  };
  const { ditto, json, effects } = project(t, files, ANY_TOOL);
  const { stderr } = await ditto(run);
  assert.match(stderr, /Loop iteration limit reached\n.*\n.*corrected: ditto resume r FILE\n$/);
  const refused = await ditto(["resume", "r", "other.json"]);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /The input differs for a .*\n.*\/call\/arguments\/x/);
  assert.deepEqual(
    [(await json(["resume", "r", "fixed.json"])).result, effects()],
    [2, ["note", "note"]],
  );
});
