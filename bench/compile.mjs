// How compiling, and a Loop that gathers its results, grow with their size.

import assert from "node:assert/strict";
import { compileAgent } from "@codesoul-co/ditto";
import { report, timeEach } from "./measure.mjs";
import { agentDefinition, dittoAgent, shape } from "./shapes.mjs";

/** A chain of calls of a Graph of ten leaves, which counts toward the total itself. */
function withLeaves(count) {
  const { graphs, ...definition } = agentDefinition(shape("chain", 10));
  const calls = shape("chain", count / 10 - 1).nodes.map(([id, before]) => ({
    id,
    kind: "subgraph",
    graph: "ten",
    dependsOn: before ? [before] : [],
    input: { $ref: before ? `nodes.${before}` : "input" },
  }));
  return { ...definition, graphs: { main: { nodes: calls }, ten: graphs.main } };
}

/** A chain of single leaves. Its inputs are constant, to stay within the limit on JSON values. */
function flat(count) {
  const definition = agentDefinition(shape("chain", count));
  for (const node of definition.graphs.main.nodes) node.input = 0;
  return definition;
}

async function appending(count) {
  const list = { $ref: "state.list" };
  const length = { $op: "length", args: [list] };
  const step = {
    graph: "main",
    input: length,
    assign: { list: { $op: "append", args: [list, { $ref: "result" }] } },
    transitions: [{ when: { $op: "gte", args: [length, count] }, end: "done" }, { next: "step" }],
  };
  const loop = { entry: "step", maxIterations: count, state: { list: [] }, steps: { step } };
  const run = await dittoAgent({ ...agentDefinition(shape("chain", 1)), loop });
  return async () => assert.equal((await run()).list.at(-1), count);
}

export async function run() {
  const compiling = (definition) => () => compileAgent(definition);
  const workloads = [
    ["compile 12,000 leaves in calls", compiling(withLeaves(12_000)), compiling(withLeaves(1200))],
    ["compile 12,000 leaves in a chain", compiling(flat(12_000)), compiling(flat(1200))],
    ["Loop appending 10,000 results", await appending(10_000), await appending(1000)],
  ];
  for (const [label, large, small] of workloads) {
    const times = await timeEach({ large, small });
    report(`B4 ${label}`, {
      ours: times.large / 1000,
      reference: times.small / 1000,
      name: "a tenth",
      unit: "ms",
      atMost: 13,
    });
  }
}
