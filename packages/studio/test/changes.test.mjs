// What the canvas does to a definition, judged by the compiler.

import assert from "node:assert/strict";
import { test } from "node:test";
import { validateAgent } from "@codesoul-co/ditto";
import { ref } from "../../../__test__/cli/support.mjs";
import { importEdit } from "./modules.mjs";

const model = await importEdit(
  ...["graph-changes", "loop-changes", "renaming", "references"].map((it) => `model/${it}`),
);

const node = (id, input, rest) => ({ id, type: "APP.WORK", input, ...rest });
const isSet = (path) => ({ $op: "ne", args: [ref(path), null] });

/** Names the node `a` of `inner` in every way there is. `a`, `ab` and `result.a` elsewhere are others. */
const sample = (a = "a", inner = "inner", step = "go") => ({
  version: 1,
  id: "sample",
  graphs: {
    main: {
      nodes: [
        node("a", ref("input")),
        { id: "call", kind: "subgraph", graph: inner, dependsOn: ["a"], input: ref("nodes.a") },
      ],
      conditions: [
        { from: "call", to: "@output", when: isSet(`result.${a}`) },
        { from: "a", to: "call", when: isSet("result.a") },
      ],
      output: ref(`nodes.call.${a}.x`),
    },
    [inner]: {
      nodes: [
        node(a, 1),
        node("ab", { $literal: ref("nodes.a") }, { dependsOn: [a] }),
        node("c", [{ $template: `\${nodes.${a}.x} $\${nodes.a} \${nodes.ab}` }, "nodes.a"], {
          dependsOn: [a, "ab"],
          forEach: { items: ref(`nodes.${a}`) },
        }),
      ],
      conditions: [{ from: a, to: "ab", when: true }],
      loops: [{ entry: a, end: a, maxIterations: 2 }],
    },
  },
  loop: {
    entry: step,
    maxIterations: 3,
    state: {},
    steps: {
      [step]: {
        graph: inner,
        input: null,
        assign: { x: ref(`result.${a}`) },
        transitions: [{ when: isSet(`result.${a}`), next: step }, { end: "done" }],
      },
    },
  },
  deployment: { bindings: { main: { a: "w", [`call/${a}`]: "w" }, [inner]: { [a]: "w" } } },
});

function changed(edit) {
  const draft = sample();
  edit(draft);
  assert.deepEqual(validateAgent(draft, { all: true }), []);
  return draft;
}

const nodePart = (graph, at) => ({ kind: "node", path: ["graphs", graph, "nodes", at] });

test("a new name reaches every use of the old one, and nothing else", () => {
  const path = nodePart("inner", 0).path;
  assert.deepEqual(
    changed((it) => model.renameNode(it, path, "z")),
    sample("z"),
  );
  assert.deepEqual(
    changed((it) => model.renameGraph(it, "inner", "z")),
    sample("a", "z"),
  );
  assert.deepEqual(
    changed((it) => model.renameStep(it, "go", "z")),
    sample("a", "inner", "z"),
  );
});

test("a node takes its connections, conditions, loops and bindings with it", () => {
  const draft = sample();
  model.removeFromGraph(draft, "inner", [nodePart("inner", 0), nodePart("inner", 2)]);
  assert.deepEqual(draft.graphs.inner, { nodes: [node("ab", { $literal: ref("nodes.a") })] });
  assert.deepEqual(draft.deployment.bindings, { main: { a: "w" }, inner: {} });
});

test("pasted nodes get new ids, and refer to each other", () => {
  const { graphs } = changed((it) => {
    const copy = model.copyOfNodes(
      it,
      "inner",
      [0, 1, 2].map((at) => nodePart("inner", at)),
    );
    model.pasteNodes(it, "inner", structuredClone(copy));
  });
  const { nodes, conditions, loops } = graphs.inner;
  assert.deepEqual(nodes.slice(0, 3), sample().graphs.inner.nodes);
  assert.deepEqual(nodes[5].dependsOn, ["a_2", "ab_2"]);
  assert.deepEqual(nodes[5].forEach.items, ref("nodes.a_2"));
  assert.deepEqual([conditions[1].to, loops[1].entry], ["ab_2", "a_2"]);
});

test("JSON that holds no node pastes nothing", () => {
  for (const other of [null, 1, [1], { id: "x" }, { loops: [{}] }]) {
    assert.deepEqual(
      changed((it) => model.pasteNodes(it, "main", other)),
      sample(),
    );
  }
});

test("a step always keeps a transition without a condition, as its last", () => {
  const transitions = (draft) => draft.loop.steps.go.transitions;
  const longer = changed((it) => model.addStep(it, "main", "go"));
  assert.deepEqual(transitions(longer).at(-1), { next: "main" });
  assert.deepEqual(longer.loop.steps.main.transitions, [{ end: "done" }]);
  model.removeFromLoop(longer, [{ kind: "step", name: "main" }]);
  assert.deepEqual(longer, sample());
  const forked = changed((it) => model.addTransition(it, "go", { end: "early" }));
  assert.deepEqual(
    transitions(forked).map(({ end }) => end),
    [undefined, "early", "done"],
  );
});

test("every path that is offered is one that the compiler accepts there", () => {
  const places = [
    ["graphs", "inner", "nodes", 2, "input"],
    ["graphs", "inner", "nodes", 2, "forEach", "items"],
    ["graphs", "inner", "conditions", 0, "when"],
    ["graphs", "inner", "loops", 0, "until"],
    ["graphs", "main", "output"],
    ...["state", "while", "output"].map((key) => ["loop", key]),
    ...[["input"], ["assign", "x"], ["transitions", 0, "when"]].map((it) => [
      "loop",
      "steps",
      "go",
      ...it,
    ]),
  ];
  for (const place of places) {
    const offered = model.referencesAt({ ...sample(), config: { a: { b: 1 } } }, place);
    assert.ok(offered.includes("config.a.b") && offered.length > 3, `${place}`);
    changed((draft) => {
      const parent = place.slice(0, -1).reduce((value, key) => value[key], draft);
      parent[place.at(-1)] = { $op: "eq", args: [offered.map(ref), null] };
    });
  }
});
