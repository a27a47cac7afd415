// `ditto runs`, `replay`, `fork` and `prune`.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

/** Notes `word` with the counts 0, 1 and 2. */
function counter(word) {
  const step = {
    graph: "main",
    input: ref("state"),
    assign: { count: { $op: "add", args: [ref("state.count"), 1] } },
    transitions: [
      { when: { $op: "gte", args: [ref("state.count"), 3] }, end: "done" },
      { next: "step" },
    ],
  };
  return {
    ...chain([toolNode("tick", "note", { word: ref("input.word"), count: ref("input.count") })]),
    loop: { entry: "step", maxIterations: 9, state: { word, count: 0 }, steps: { step } },
  };
}

async function recorded(t, ...ids) {
  const folder = project(t, { "agent.json": counter("old"), "new.json": counter("new") }, ANY_TOOL);
  for (const id of ids) await folder.ditto(["run", "agent.json", "--id", id, ...HOST]);
  return folder;
}

test("runs are listed newest first, shown one by one, and pruned", async (t) => {
  const { ditto, json } = await recorded(t, "a", "b", "c");
  const { stdout } = await ditto(["runs", "--limit", "2"]);
  assert.match(stdout, /^ID +AGENT.*\nc +demo +completed +\d{4}-\d\d-\d\d [\d:]{8} +3 +0\nb .*\n$/);
  assert.equal((await json(["runs", "--status", "failed"])).length, 0);
  assert.match((await ditto(["runs", "a"])).stdout, /Boundary 2 +after step, .*"count":2/);
  assert.match((await ditto(["runs", "a", "--calls"])).stdout, /^2 +tick +note +finished +\d/m);
  assert.equal((await json(["runs", "a", "--calls"]))[1].input.call.arguments.count, 1);

  assert.equal((await ditto(["prune"])).code, 2);
  assert.equal((await ditto(["prune", "--status", "complete"])).code, 2);
  assert.deepEqual((await json(["prune", "--older-than", "1"])).deleted, []);
  assert.deepEqual((await json(["prune", "b"])).deleted, ["b"]);
  assert.deepEqual((await json(["prune", "--keep", "1"])).deleted, ["a"]);
});

test("a replay calls nothing, and shows the first input that differs", async (t) => {
  const { ditto, json, effects } = await recorded(t, "r");
  assert.equal((await json(["replay", "r"])).matches, true);
  assert.equal(
    (await ditto(["replay", "r", "agent.json"])).stdout,
    "agent.json matches the run, over 3 calls\n",
  );
  const { code, stdout } = await ditto(["replay", "r", "new.json"]);
  assert.equal(code, 1);
  assert.match(stdout, /tick.*\/call\/arguments\/word.*- "old".*\+ "new"/s);
  assert.equal(effects().length, 3);
});

test("a fork goes on from a boundary with another state, and its host", async (t) => {
  const { ditto, json, effects } = await recorded(t, "r");
  const copy = (await ditto(["fork", "r", "--at", "1", "--set", 'word="new"'])).stdout.trim();
  assert.deepEqual((await json(["resume", copy])).result, { word: "new", count: 3 });
  assert.deepEqual(effects().slice(3), ["note new 1", "note new 2"]);
  assert.deepEqual((await json(["runs", "r"])).result, { word: "old", count: 3 });
});

test("what does not exist is named", async (t) => {
  const { ditto } = await recorded(t, "r");
  for (const [args, exit, message] of [
    [["resume", "nope"], 1, /nope\n.*ditto runs/],
    [["prune", "nope"], 1, /nope/],
    [["fork", "r", "--set", "wrod=1"], 0, /no key wrod\n.*it has: word, count/],
    [["run", "agent.json", "--id", "r"], 1, /already/],
    [["fork", "r", "--at", "9"], 1, /boundary/i],
    [["fork", "r", "--at", "last"], 2, /--at takes a whole number/],
    [["fork", "r", "--set", "word"], 2, /--set word lacks "="/],
  ]) {
    const { code, stderr } = await ditto(args);
    assert.equal(code, exit);
    assert.match(stderr, message);
  }
});

test("looking in a folder without runs leaves nothing there", async (t) => {
  const { ditto, cwd } = project(t);
  assert.deepEqual(await ditto(["runs"]), { code: 0, stdout: "", stderr: "No runs\n" });
  assert.match((await ditto(["replay", "r"])).stderr, /no run store at .ditto\/runs.sqlite/);
  assert.deepEqual(readdirSync(cwd), []);
});
