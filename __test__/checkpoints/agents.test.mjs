import assert from "node:assert/strict";
import { test } from "node:test";
import { AgentPausedError, reconcileGraphCheckpoint, stateDigest } from "@codesoul-co/ditto";
import { agent, call, harness, invalidAt, node, op, ref, repeating } from "../support/agent.mjs";
import { same, thrower } from "../support/runtime.mjs";
import { resealed, saving } from "../support/saves.mjs";

const demo = {
  version: 1,
  id: "demo",
  graphs: { main: { nodes: [{ id: "a", type: "X.Y", input: ref("input") }] } },
};
const demoHarness = (options) => harness(demo, { nodes: { "X.Y": (input) => input }, ...options });
const counting = agent(
  { nodes: [node("a", [], op("add", ref("input"), 1))] },
  {
    loop: repeating({
      state: { n: 0 },
      input: ref("state.n"),
      assign: { n: ref("result.a") },
      until: op("gte", ref("state.n"), 2),
    }),
  },
);

async function savesOf({ run }, input, extra) {
  const stateCheckpoint = saving(extra);
  await run(input, { stateCheckpoint });
  return stateCheckpoint.saved;
}

test("the saves of a one-leaf Agent are those of the JavaScript package", async () => {
  const saved = await savesOf(demoHarness(), "hi", { id: "run-1" });
  assert.deepEqual(
    saved.map(({ state }) => state.phase),
    ["running", "running", "running", "boundary", "completed"],
  );
  assert.equal(
    JSON.stringify(saved[4]),
    '{"format":1,"scope":"agent:run-1","version":"v1","state":{' +
      '"definitionHash":"f47ef0efd8668f51c0f1830771997bf4a18da752e15fb714ef49533264e808fe",' +
      '"inputHash":"b49177e05868b7af8e82a644c1ce20e521af46497adeaffe861d294d9b4bb75e",' +
      '"iteration":1,"step":"main","state":{},"result":{"a":"hi"},"phase":"completed","termination":"completed"},' +
      '"digest":"70f6cac800790cec3d9c8cce667f04a18230243c28e9e86c54ffcdfcdbe135f9"}',
  );
  const { scope, version, state } = saved[1].state.graphCheckpoint;
  assert.deepEqual(
    [scope, version],
    ["graph:main", "5760fecee2a3c30a7ac9dded87a9087a2c1697eb8d69fc79bc3c87905b25d0d1"],
  );
  assert.deepEqual(
    [state.runId, state.uncertain, state.graphHash],
    ['["run-1",0]', ["a"], stateDigest([["a", "X.Y", []]])],
  );
});

test("a running checkpoint of the JavaScript package resumes, whatever its graphHash", async () => {
  const confirmed = (await savesOf(demoHarness(), "hi"))[2];
  const graphCheckpoint = resealed(confirmed.state.graphCheckpoint, {
    graphHash: "0".repeat(64),
    runId: undefined,
    executionId: undefined,
  });
  const { run, ran } = demoHarness();
  const resume = resealed(confirmed, { graphCheckpoint });
  assert.deepEqual(
    [await run("hi", { stateCheckpoint: saving({ resume }) }), ran],
    [{ a: "hi" }, []],
  );
});

test("resuming from any save equals the unbroken run, with calls, gates and rounds", async () => {
  const child = {
    nodes: [node("x", [], ref("input")), node("off", ["x"])],
    conditions: [{ from: "x", to: "off", when: false }],
    output: [ref("input"), ref("nodes.off")],
  };
  const main = {
    nodes: [
      node("a", [], op("add", ref("input"), 1)),
      call("c", "child", ["a"], ref("nodes.a")),
      node("side"),
      node("z", ["c"], ref("nodes.c")),
    ],
    loops: [{ entry: "a", end: "c", maxIterations: 3, until: true }],
  };
  const definition = {
    ...counting,
    graphs: { main, child },
    loop: { ...counting.loop, output: ref("result") },
  };
  const saved = await savesOf(harness(definition), null);
  assert.deepEqual(saved.at(-1).state.result, { a: 2, side: "side", c: [2, null], z: [2, null] });
  assert.deepEqual(saved.at(-3).state.graphCheckpoint.state.skipped, [
    "c/off#0.0.0",
    "c/off#0.0.1",
    "c/off",
  ]);
  for (let resume of saved) {
    const inner = resume.state.graphCheckpoint;
    if (inner?.state.uncertain.length) {
      const refused = harness(definition).run(null, {
        stateCheckpoint: saving({ resume, save: assert.fail }),
      });
      await assert.rejects(refused, { code: "UNCERTAIN_GRAPH_OPERATIONS", checkpoint: inner });
      const retries = Object.fromEntries(inner.state.uncertain.map((id) => [id, { retry: true }]));
      resume = resealed(resume, { graphCheckpoint: reconcileGraphCheckpoint(inner, retries) });
    }
    const stateCheckpoint = saving({ resume });
    assert.deepEqual(
      await harness(definition).run(null, { stateCheckpoint }),
      saved.at(-1).state.result,
    );
    assert.deepEqual(stateCheckpoint.saved.at(-1) ?? resume, saved.at(-1));
  }
});

test("a pause saves its update and its transition, and is not asked about again", async () => {
  const { run, ran } = harness(counting);
  const stateCheckpoint = saving();
  const paused = await run(null, {
    stateCheckpoint,
    onBoundary: () => ({ pause: true, update: { note: "kept" } }),
  }).catch((it) => it);
  assert.ok(
    paused instanceof AgentPausedError && paused.checkpoint === stateCheckpoint.saved.at(-1),
  );
  assert.deepEqual([paused.code, paused.checkpoint.state.phase], ["AGENT_PAUSED", "ready"]);
  const ids = [];
  const result = await run(null, {
    stateCheckpoint: saving({ resume: paused.checkpoint }),
    onBoundary: ({ id }) => void ids.push(id),
  });
  assert.deepEqual([result, ids, ran], [{ n: 2, note: "kept" }, ["job:2"], ["a", "a"]]);
});

test("a failed hook is called again on resume, without its Graph", async () => {
  const { run, ran } = demoHarness();
  const stateCheckpoint = saving();
  await assert.rejects(run("hi", { stateCheckpoint, onBoundary: thrower("down") }), same("down"));
  const ids = [];
  await run("hi", {
    stateCheckpoint: saving({ resume: stateCheckpoint.saved.at(-1) }),
    onBoundary: ({ id }) => void ids.push(id),
  });
  assert.deepEqual([ids, ran], [["job:1"], ["a"]]);
});

test("a tampered or mismatched checkpoint is refused before anything happens", async () => {
  const resume = (await savesOf(harness(counting), null)).find(
    ({ state }) => state.phase === "ready",
  );
  const [mismatch, incompatible, invalid] = [
    "Checkpoint scope, version or integrity mismatch",
    "Agent checkpoint definition or input is incompatible",
    "Invalid Agent checkpoint execution state",
  ];
  const cases = [
    [{ id: " " }, "Checkpoint ID and version are required"],
    [{ id: "other" }, mismatch],
    [{ version: "v2" }, mismatch],
    [{ resume: { ...resume, state: { ...resume.state, iteration: 0 } } }, mismatch],
    [{}, incompatible, "other input"],
    [{}, incompatible, null, { workers: { main: { a: "w" } } }],
    [{ resume: resealed(resume, { iteration: 9 }) }, invalid],
    [{ resume: resealed(resume, { phase: "running" }) }, invalid],
    [
      { resume: resealed(resume, { step: "gone" }) },
      invalidAt("/loop/steps", "unknown step gone").message,
    ],
  ];
  for (const [change, message, input = null, options] of cases) {
    const stateCheckpoint = saving({ resume, save: assert.fail, ...change });
    await assert.rejects(
      harness(counting).run(input, { stateCheckpoint, onGraph: assert.fail, ...options }),
      { message },
    );
  }
});

test("the Agent's checkpoint events come before its Graph's", async () => {
  const events = [];
  const observed = demoHarness({
    onExecutionEvent: ({ type, scope }) => events.push(`${type} ${scope}`),
  });
  const saved = await savesOf(observed, "hi");
  assert.deepEqual(events.slice(0, 2), [
    "checkpoint.saved agent:job",
    "checkpoint.saved graph:main",
  ]);
  events.length = 0;
  assert.deepEqual(
    [await savesOf(observed, "hi", { resume: saved.at(-1) }), events],
    [[], ["checkpoint.restored agent:job"]],
  );
});

test("runGraph ties a Graph's checkpoints to the definition and the bindings", async () => {
  const { compiled, runtime, ran } = demoHarness();
  const run = (checkpoint, workers) =>
    compiled.runGraph("main", runtime, "hi", { checkpoint, workers });
  const first = saving();
  await run(first);
  const resume = first.saved.at(-1);
  assert.equal(resume.version, stateDigest([stateDigest(demo), {}, "v1"]));
  const second = saving({ resume });
  assert.deepEqual([await run(second), second.saved.length, ran], [{ a: "hi" }, 1, ["a"]]);
  await assert.rejects(run(saving({ resume }), { a: "w" }), /integrity mismatch/);
});
