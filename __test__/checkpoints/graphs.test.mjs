import assert from "node:assert/strict";
import { test } from "node:test";
import { graph, reconcileGraphCheckpoint, UncertainGraphCheckpointError } from "@codesoul-co/ditto";
import { echo, runtimeWith, same, thrower } from "../support/runtime.mjs";
import { resealed, saving } from "../support/saves.mjs";

const diamond = graph("g")
  .node("a", "T.ECHO", [], (input) => input.a)
  .node(
    "b",
    "T.ECHO",
    [],
    (input) => input.b,
    (output) => assert.notEqual(output, "invalid"),
  )
  .node("c", "T.ECHO", ["a", "b"], (_, outputs) => outputs);
const input = { a: 1, b: 2 };
const stages = ({ saved }) =>
  saved.map(({ state }) => `${Object.keys(state.outputs)}/${state.uncertain}`);

async function savesOf(options, nodes = echo) {
  const checkpoint = saving();
  await runtimeWith(nodes)
    .run(diamond, input, { checkpoint, ...options })
    .catch(() => {});
  return checkpoint;
}

test("each wave is announced and then confirmed", async () => {
  assert.deepEqual(stages(await savesOf()), ["/", "/a,b", "a,b/", "a,b/c", "a,b,c/"]);
  assert.deepEqual(stages(await savesOf({ concurrency: 1 })), [
    "/",
    "/a",
    "a/",
    "a/b",
    "a,b/",
    "a,b/c",
    "a,b,c/",
  ]);
  assert.deepEqual(
    stages(await savesOf({}, { "T.ECHO": async (n) => (n === 1 ? thrower(n)() : n) })),
    ["/", "/a,b", "b/a"],
  );
  assert.deepEqual(stages(await savesOf({}, { "T.ECHO": async () => undefined })), ["/", "/a,b"]);
});

test("the state has the stored format, down to the hash of a binder's source", async () => {
  const checkpoint = saving();
  const bind = new Function("return i => i")();
  await runtimeWith({ "X.Y": async (it) => it }).run(graph().node("a", "X.Y", [], bind), null, {
    checkpoint,
    runId: "r",
  });
  const { scope, state } = checkpoint.saved.at(-1);
  assert.deepEqual(
    [scope, ...Object.entries(state)],
    [
      "graph:agent",
      ["runId", "r"],
      ["executionId", "r"],
      ["graphHash", "8b150a30815e3d519d88925a829dbf92e4d4a86067ba3d84bccce42205c851da"],
      ["inputHash", "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"],
      ["outputs", { a: null }],
      ["uncertain", []],
    ],
  );
});

test("a large input is not stored, and saves share nothing with live values", async () => {
  const output = { small: true };
  const wide = Array.from({ length: 200 }).reduce(
    (plan, _, n) => plan.node(`n${n}`, "T.ECHO", [], (it) => it),
    graph(),
  );
  const checkpoint = saving();
  const result = await runtimeWith({ "T.ECHO": async () => output }).run(
    wide,
    "x".repeat(100_000),
    { checkpoint },
  );
  assert.ok(JSON.stringify(checkpoint.saved).length < 10_000);
  assert.ok(result.n0 === output && checkpoint.saved.at(-1).state.outputs.n0 !== output);
});

test("what cannot be saved stops the run", async () => {
  const run = (nodes, extra, value = input) =>
    runtimeWith(nodes).run(diamond, value, { checkpoint: saving(extra) });
  const unreached = { "T.ECHO": assert.fail };
  await assert.rejects(run(unreached, {}, new Map()), /cannot contain live resources/);
  await assert.rejects(run(unreached, { version: " " }), {
    message: "Checkpoint scope and version are required",
  });
  await assert.rejects(run(unreached, { save: thrower("full") }), same("full"));
  await assert.rejects(run({ "T.ECHO": async () => {} }), {
    message: "Checkpoint Node outputs must be JSON; use null instead of undefined",
  });
  await assert.rejects(run({ "T.ECHO": async () => 1n }), {
    message: "Checkpoint state must be acyclic JSON",
  });
});

test("an abort during the announcement leaves the wave uncertain and unstarted", async () => {
  const controller = new AbortController();
  const save = ({ state }) => state.uncertain.length > 0 && controller.abort("stop");
  const options = { signal: controller.signal, checkpoint: saving({ save }) };
  await assert.rejects(
    runtimeWith({ "T.ECHO": assert.fail }).run(diamond, input, options),
    same("stop"),
  );
});

test("a resume keeps the stored ids and runs only what is left", async () => {
  const { saved } = await savesOf({ runId: "first" });
  const events = [];
  const checkpoint = saving({ resume: saved[2] });
  const runtime = runtimeWith(echo, { onExecutionEvent: (event) => events.push(event) });
  assert.deepEqual(
    { ...(await runtime.run(diamond, { b: 2, a: 1 }, { checkpoint, runId: "second" })) },
    { ...input, c: input },
  );
  assert.deepEqual(checkpoint.saved, saved.slice(2));
  assert.deepEqual(
    events.filter((it) => it.type === "operation.dispatched").map((it) => it.operationId),
    ['["first","g","c"]'],
  );
  const { timestamp, ...restored } = events[0];
  assert.deepEqual(restored, {
    type: "checkpoint.restored",
    scope: "graph:g",
    digest: saved[2].digest,
    runId: "first",
    executionId: "first",
    confirmed: ["a", "b"],
    uncertain: [],
  });
  const older = resealed(saved[4], { runId: undefined, executionId: undefined });
  assert.equal(
    (
      await runtimeWith({ "T.OTHER": assert.fail }).run(diamond, input, {
        checkpoint: saving({ resume: older }),
      })
    ).a,
    1,
  );
});

test("a tampered or mismatched checkpoint is refused before anything happens", async () => {
  const [, announced, confirmed] = (await savesOf()).saved;
  const invalidSet = "Graph checkpoint has an invalid completed dependency set";
  const cases = [
    [
      { ...confirmed, state: { ...confirmed.state, outputs: {} } },
      "Checkpoint scope, version or integrity mismatch",
    ],
    [resealed(confirmed, { graphHash: "other" }), "Graph checkpoint is incompatible"],
    [resealed(confirmed, { inputHash: "other" }), "Graph checkpoint is incompatible"],
    [announced, "Graph checkpoint has uncertain operations: a, b"],
    [resealed(confirmed, { skipped: ["a"] }), "Graph checkpoint has an invalid skipped node"],
    [resealed(confirmed, { outputs: { z: 1 } }), invalidSet],
    [resealed(confirmed, { outputs: { a: 1, c: 1 } }), invalidSet],
    [resealed(confirmed, { outputs: { b: "invalid" } }), /strictly unequal/],
  ];
  for (const [resume, message] of cases) {
    const checkpoint = saving({ resume, save: assert.fail });
    await assert.rejects(
      runtimeWith({ "T.ECHO": assert.fail }).run(diamond, input, { checkpoint }),
      { message },
    );
  }
});

test("uncertain tasks are reconciled by the host, in stages", async () => {
  const announced = (await savesOf()).saved[1];
  const resume = (from) =>
    runtimeWith(echo).run(diamond, input, { checkpoint: saving({ resume: from }) });
  await assert.rejects(
    resume(announced),
    (error) => error instanceof UncertainGraphCheckpointError && error.checkpoint === announced,
  );
  assert.throws(() => reconcileGraphCheckpoint(announced, { c: { retry: true } }), {
    message: "Operation is not uncertain: c",
  });
  for (const a of [null, {}, { retry: 1 }, { output: undefined }, { output: 1, retry: true }]) {
    assert.throws(() => reconcileGraphCheckpoint(announced, { a }), {
      message: "Invalid operation resolution: a",
    });
  }
  const events = [];
  const half = reconcileGraphCheckpoint(announced, { a: { output: null } }, (event) =>
    thrower(events.push(event))(),
  );
  assert.deepEqual(
    [half.state.uncertain, events[0].confirmed, events[0].retry, events[0].digest],
    [["b"], ["a"], [], half.digest],
  );
  assert.deepEqual((await resume(reconcileGraphCheckpoint(half, { b: { retry: true } }))).c, {
    a: null,
    b: 2,
  });
});

test("a state Loop saves after each iteration, and its budget spans restarts", async () => {
  const definition = {
    graph: diamond,
    maxIterations: 2,
    bind: () => input,
    update: (n) => n + 1,
    done: (n) => n === 3,
  };
  const run = (stateCheckpoint, maxIterations) =>
    runtimeWith(echo).loop({ ...definition, maxIterations }, 0, { stateCheckpoint });
  const first = saving();
  await assert.rejects(run(first, 2), /limit reached/);
  const resume = first.saved.at(-1);
  assert.deepEqual(
    [resume.scope, resume.state],
    ["loop:job", { iteration: 2, state: 2, completed: false }],
  );
  await assert.rejects(run(saving({ resume }), 1), {
    message: "Invalid loop checkpoint iteration",
  });
  await assert.rejects(run(saving({ resume }), 2), /limit reached/);
  const second = saving({ resume });
  assert.deepEqual([await run(second, 3), second.saved.length], [3, 1]);
  assert.equal(await run(saving({ resume: second.saved[0], save: assert.fail }), 3), 3);
});

test("a resumed state is one object, and a resumed result keeps its order of completion", async () => {
  const taken = [];
  const bind = (state) => taken.push(state.queue.shift()) && input;
  const definition = {
    graph: diamond,
    bind,
    update: (state) => state,
    done: (state) => state.queue.length === 0,
  };
  const run = (stateCheckpoint) =>
    runtimeWith(echo).loop(definition, { queue: [1, 2, 3] }, { stateCheckpoint });
  const first = saving();
  await run(first);
  await run(saving({ resume: first.saved[0] }));
  assert.deepEqual(taken, [1, 2, 3, 2, 3]);

  const resume = resealed((await savesOf()).saved[2], { outputs: { b: 2, a: 1 } });
  const result = await runtimeWith(echo).run(diamond, input, { checkpoint: saving({ resume }) });
  assert.deepEqual(Object.keys(result), ["b", "a", "c"]);
});
