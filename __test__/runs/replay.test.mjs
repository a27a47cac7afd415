import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, harness, node, ref } from "../support/agent.mjs";
import { counting, temporaryStore } from "./support.mjs";

const ask = (input = { messages: ["Be brief", ref("input")] }, extra = {}) =>
  node("ask", [], input, { type: "T.COUNT", ...extra });
const tell = node("tell", ["ask"], ref("nodes.ask"));
const asking = (nodes = [ask(), tell], output = ref("nodes.tell")) => agent({ nodes, output });

/** Records a run, and gives a function that replays a definition against it. */
async function recorded(t, definition, { input = "Why?", nodes, ...options } = {}) {
  const { store } = temporaryStore(t);
  await store.run(harness(definition, { nodes }), input, { id: "r", ...options }).catch(() => {});
  const before = await store.get("r");
  return async (definition) => {
    const replay = await store.replay("r", { definition });
    assert.deepEqual(await store.get("r"), before);
    return replay;
  };
}

test("the recorded definition, or one that makes the same calls, matches", async (t) => {
  const replay = await recorded(t, asking());
  const match = { matches: true, callCount: 2, result: 1 };
  assert.deepEqual(await replay(), match);
  assert.deepEqual(await replay(asking([tell, ask(undefined, { timeoutMs: 1 })])), match);
});

test("the first input that differs is reported as a diff", async (t) => {
  const replay = await recorded(t, asking());
  const changed = ask({ messages: ["Be kind", "Be brief", ref("input")], "a/b": 0 });
  assert.deepEqual(await replay(asking([changed, tell])), {
    matches: false,
    callCount: 0,
    difference: {
      kind: "input",
      iteration: 0,
      graphId: "main",
      nodeId: "ask",
      node: "T.COUNT",
      changes: [
        { path: "/messages/0", replayed: "Be kind" },
        { path: "/a~1b", replayed: 0 },
      ],
      message: `The input differs for ask (T.COUNT) in Graph main, iteration 0
/messages/0
+ "Be kind"
/a~1b
+ 0`,
    },
  });
});

test("long text is shown around its first difference", async (t) => {
  const prompt = (word) => ask(`${"a".repeat(5000)} ${word} ${"z".repeat(5000)}`);
  const replay = await recorded(t, asking([prompt("brief"), tell]));
  const { message } = (await replay(asking([prompt("kind"), tell]))).difference;
  assert.match(message, /\n- …a{39} brief z{114}…\n\+ …a{39} kind z{115}…$/);
});

test("each other way of leaving the recording has its kind", async (t) => {
  const replay = await recorded(t, asking());
  const cases = [
    ["node", "ask", asking([ask(undefined, { type: "OTHER.NODE" }), tell])],
    ["added", "more", asking([ask(), tell, node("more", ["ask"])])],
    ["removed", "tell", asking([ask()], ref("nodes.ask"))],
    ["result", undefined, asking(undefined, "fixed")],
    ["error", undefined, asking([ask(undefined, { require: { path: "ok", equals: true } }), tell])],
  ];
  for (const [kind, nodeId, definition] of cases) {
    const { difference } = await replay(definition);
    assert.deepEqual([difference.kind, difference.nodeId], [kind, nodeId]);
  }
  await assert.rejects(replay({ version: 1 }), { name: "AgentValidationError" });
});

test("of two branches that differ, the one that was recorded first is reported", async (t) => {
  const replay = await recorded(t, agent({ nodes: [node("a"), node("b")] }));
  const { difference } = await replay(agent({ nodes: [node("b", [], 2), node("a", [], 1)] }));
  assert.equal(difference.nodeId, "a");
});

test("a Loop is followed through its iterations and the updates of its boundaries", async (t) => {
  const onBoundary = ({ iteration }) => ({ update: { step: iteration + 1 } });
  const replay = await recorded(t, counting, { input: 6, onBoundary });
  assert.deepEqual(await replay(), { matches: true, callCount: 3, result: [1, 3, 6] });

  const changed = structuredClone(counting);
  changed.loop.steps.s.assign.total = 1;
  const { kind, iteration, changes } = (await replay(changed)).difference;
  assert.deepEqual([kind, iteration], ["input", 2]);
  assert.deepEqual(changes, [{ path: "", recorded: 6, replayed: 4 }]);
});

test("an unfinished run is compared as far as it got", async (t) => {
  const nodes = { "T.ECHO": () => Promise.reject(new Error("Down")) };
  const failed = await recorded(t, asking(), { nodes });
  assert.deepEqual(await failed(), { matches: true, callCount: 1 });
  assert.equal((await failed(asking([ask(0), tell]))).difference.kind, "input");
  const renamed = agent({ nodes: [node("other")] });
  assert.equal((await failed(renamed)).difference.kind, "added");

  const paused = await recorded(t, counting, { input: 3, onBoundary: () => ({ pause: true }) });
  assert.deepEqual(await paused(), { matches: true, callCount: 1 });
});

test("a run that missed a require matches when it misses it again", async (t) => {
  const strict = asking([ask(undefined, { require: { path: "ok", equals: true } }), tell]);
  assert.deepEqual(await (await recorded(t, strict))(), { matches: true, callCount: 1 });
});

test("a call is not asked for again, whatever its retry says", async (t) => {
  const strict = (retry) =>
    asking([ask(undefined, { require: { path: "ok", equals: true }, retry }), tell]);
  const replay = await recorded(t, strict({ maxAttempts: 2, delayMs: 0 }));
  assert.deepEqual(await replay(), { matches: true, callCount: 1 });
});
