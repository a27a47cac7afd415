import assert from "node:assert/strict";
import { test } from "node:test";
import { AgentSuspendedError, reconcileGraphCheckpoint } from "@codesoul-co/ditto";
import { agent, harness, node, op, ref, repeating } from "../support/agent.mjs";
import { same, thrower } from "../support/runtime.mjs";
import { resealed, saving } from "../support/saves.mjs";

const each = (extra) =>
  agent({
    nodes: [
      node("a", [], ref("item"), { forEach: { items: ref("input"), concurrency: 2 }, ...extra }),
    ],
    output: ref("nodes.a"),
  });
const inner = (checkpoint) => checkpoint.state.graphCheckpoint;
const stages = ({ saved }) =>
  saved
    .filter(inner)
    .map(inner)
    .map(({ state }) => `${Object.keys(state.outputs)}/${state.uncertain}`);
const failingOn = (bad) => ({
  nodes: { "T.ECHO": (item) => (item === bad ? thrower(bad)() : item) },
});

async function interrupted(definition, input, bad) {
  const stateCheckpoint = saving();
  await assert.rejects(
    harness(definition, failingOn(bad)).run(input, { stateCheckpoint }),
    same(bad),
  );
  return stateCheckpoint;
}

test("the elements of a forEach are announced and confirmed one by one", async () => {
  const stateCheckpoint = saving();
  assert.deepEqual(await harness(each()).run([..."xyz"], { stateCheckpoint }), [..."xyz"]);
  assert.deepEqual(stages(stateCheckpoint), [
    "/",
    "/a[0],a[1]",
    "a[0],a[1]/",
    "a[0],a[1]/a[2]",
    "a/",
  ]);
  assert.deepEqual(await harness(each()).run([], { stateCheckpoint: saving() }), []);
});

test("a resume repeats no finished element, and asks about an uncertain one", async () => {
  const resume = (await interrupted(each(), [..."wxyz"], "y")).saved.at(-1);
  const { run, ran } = harness(each());
  const resumeFrom = (resume) => run([..."wxyz"], { stateCheckpoint: saving({ resume }) });
  await assert.rejects(resumeFrom(resume), {
    message: "Graph checkpoint has uncertain operations: a[2]",
  });
  const resolved = (resolution) =>
    resealed(resume, {
      graphCheckpoint: reconcileGraphCheckpoint(inner(resume), { "a[2]": resolution }),
    });
  assert.deepEqual(
    [await resumeFrom(resolved({ output: "known" })), ran],
    [["w", "x", "known", "z"], []],
  );
  assert.deepEqual([await resumeFrom(resolved({ retry: true })), ran], [[..."wxyz"], ["a[2]"]]);
});

test("an idempotent Node is retried by a resume, but never beside an uncertain one that is not", async () => {
  const definition = each({ idempotent: true });
  const { run, ran } = harness(definition);
  const resume = (await interrupted(definition, [..."xyz"], "y")).saved.at(-1);
  assert.deepEqual(
    [await run([..."xyz"], { stateCheckpoint: saving({ resume }) }), ran],
    [[..."xyz"], ["a[1]", "a[2]"]],
  );

  const mixed = agent({
    nodes: [node("safe", [], "x", { idempotent: true }), node("unsafe", [], "x")],
  });
  const both = (await interrupted(mixed, null, "x")).saved.at(-1);
  await assert.rejects(
    harness(mixed, failingOn("x")).run(null, { stateCheckpoint: saving({ resume: both }) }),
    { code: "UNCERTAIN_GRAPH_OPERATIONS" },
  );
});

test("all attempts of a retried Node lie between its two saves", async () => {
  const definition = agent({
    nodes: [node("a", [], "x", { retry: { maxAttempts: 3, delayMs: 0 } })],
  });
  assert.deepEqual(stages(await interrupted(definition, null, "x")), ["/", "/a"]);
  const [stateCheckpoint, answers] = [saving(), [thrower("down"), () => "up"]];
  await harness(definition, { nodes: { "T.ECHO": () => answers.shift()() } }).run(null, {
    stateCheckpoint,
  });
  assert.deepEqual(stages(stateCheckpoint), ["/", "/a", "a/"]);
});

const beforeNode = async ({ input }) => ({ suspend: input === "risky" });

test("a suspended call is saved with its input, is not uncertain, and waits for an answer", async () => {
  const input = ["first", "second", "safe", "risky"];
  const { run, ran } = harness(each());
  const stateCheckpoint = saving();
  const error = await run(input, { stateCheckpoint, beforeNode }).catch((it) => it);
  assert.ok(
    error instanceof AgentSuspendedError && error.checkpoint === stateCheckpoint.saved.at(-1),
  );
  assert.deepEqual(
    [error.nodes, inner(error.checkpoint).state.uncertain],
    [[{ id: "a[3]", node: "T.ECHO", input: "risky" }], []],
  );
  assert.deepEqual(ran.splice(0), ["a[0]", "a[1]"]);

  const resume = (answer) =>
    run(input, {
      stateCheckpoint: saving({ resume: error.checkpoint }),
      approvals: { "a[3]": answer },
    });
  await assert.rejects(resume(undefined), {
    code: "AGENT_SUSPENDED",
    message: "Agent suspended before: a[3]",
  });
  await assert.rejects(resume(false), { code: "NODE_REFUSED", message: "Node was refused: a[3]" });
  await assert.rejects(resume("yes"), {
    message: "An approval must be true, false or { output }: a[3]",
  });
  assert.deepEqual(ran, []);
  assert.deepEqual(
    [await resume({ output: "denied" }), ran.splice(0)],
    [input.with(3, "denied"), ["a[2]"]],
  );
  assert.deepEqual([await resume(true), ran], [input, ["a[2]", "a[3]"]]);
  await assert.rejects(run(input, { beforeNode }), {
    message: "beforeNode requires a run store or an Agent stateCheckpoint",
  });
});

test("an approval covers one call, with the input that was shown", async () => {
  const loop = repeating({
    state: { n: 0 },
    assign: { n: op("add", ref("state.n"), 1) },
    until: op("eq", ref("state.n"), 2),
  });
  const { run, ran } = harness(agent({ nodes: [node("a", [], "risky")] }, { loop }));
  const attempt = (resume) =>
    run(null, { stateCheckpoint: saving({ resume }), beforeNode, approvals: { a: true } }).catch(
      (it) => it.checkpoint,
    );
  const first = await attempt(undefined);
  const other = resealed(inner(first), {
    suspended: [{ id: "a", node: "T.ECHO", input: "harmless" }],
  });
  assert.deepEqual([await attempt(resealed(first, { graphCheckpoint: other })), ran], [first, []]);
  const second = await attempt(first);
  assert.deepEqual([second.state.iteration, ran], [1, ["a"]]);
  assert.deepEqual(await attempt(second), { n: 2 });
});
