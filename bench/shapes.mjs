// The same Graphs for each engine. Every node is an async function that adds 1.
//
// A chain passes its number along. A fan-out gives the input to all of its nodes at once. Each
// builder returns a function that runs the Graph on 0, and gives the last node's output.

import {
  createAgent,
  createDitto,
  defineWorker,
  graph,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { GraphAI } from "graphai";

const config = loadRuntimeConfig({});
const adder = defineWorker({
  type: "MATH",
  nodes: { "MATH.ADD": async ({ n }) => ({ n: n + 1 }) },
});

export const dittoOptions = { config, workers: { adder } };

/** Each node as its id, and the id of the node that it follows, if any. */
export function shape(kind, size) {
  const before = (n) => (kind === "chain" && n > 0 ? `n${n - 1}` : undefined);
  const nodes = Array.from({ length: size }, (_, n) => [`n${n}`, before(n)]);
  return {
    label: `${kind} of ${size}`,
    nodes,
    size,
    last: `n${size - 1}`,
    expected: kind === "chain" ? size : 1,
  };
}

export function dittoGraph({ nodes, last }, options = () => undefined) {
  const runtime = createDitto({ config, workers: [adder] });
  const plan = nodes.reduce(
    (plan, [id, before]) =>
      before
        ? plan.node(id, "MATH.ADD", [before], (_, outputs) => ({ n: outputs[before].n }))
        : plan.node(id, "MATH.ADD", [], (n) => ({ n })),
    graph("bench"),
  );
  return async () => (await runtime.run(plan, 0, options()))[last].n;
}

export function agentDefinition({ nodes, last }) {
  const declared = nodes.map(([id, before]) => ({
    id,
    type: "MATH.ADD",
    dependsOn: before ? [before] : [],
    input: { n: { $ref: before ? `nodes.${before}.n` : "input" } },
  }));
  return {
    version: 1,
    id: "bench",
    graphs: { main: { nodes: declared, output: { $ref: `nodes.${last}.n` } } },
  };
}

export async function dittoAgent(definition, options = () => undefined) {
  const agent = await createAgent(definition, dittoOptions);
  return () => agent.run(0, options());
}

/** A GraphAI instance runs once, so making it is part of a run. */
export function graphAi({ nodes, last, size }) {
  const declared = nodes.map(([id, before]) => [
    id,
    { agent: "add", inputs: { n: before ? `:${before}.n` : ":input" }, isResult: id === last },
  ]);
  const data = {
    version: 0.5,
    concurrency: size,
    nodes: { input: { value: 0 }, ...Object.fromEntries(declared) },
  };
  const agents = {
    add: { name: "add", agent: async ({ namedInputs }) => ({ n: namedInputs.n + 1 }) },
  };
  return async () => (await new GraphAI(data, agents).run())[last].n;
}

export function langGraph({ nodes, size }, checkpointer, further) {
  const builder = new StateGraph(
    Annotation.Root({ n: Annotation({ reducer: (_, next) => next }) }),
  );
  const followed = new Set(nodes.map(([, before]) => before));
  for (const [id, before] of nodes) {
    builder.addNode(id, async ({ n }) => ({ n: n + 1 })).addEdge(before ?? START, id);
    if (!followed.has(id)) builder.addEdge(id, END);
  }
  const compiled = builder.compile({ checkpointer });
  let thread = 0;
  const options = () => ({
    recursionLimit: size + 1,
    configurable: { thread_id: `${thread++}` },
    ...further,
  });
  return async () => (await compiled.invoke({ n: 0 }, options())).n;
}

export async function mastra({ nodes, last, expected }) {
  const { createStep, createWorkflow } = await import("@mastra/core/workflows");
  const { z } = await import("zod");
  const schemas = { inputSchema: z.any(), outputSchema: z.any() };
  const steps = nodes.map(([id]) =>
    createStep({ id, ...schemas, execute: async ({ inputData }) => ({ n: inputData.n + 1 }) }),
  );
  const empty = createWorkflow({ id: "bench", ...schemas });
  const isChain = expected > 1;
  const workflow = (
    isChain ? steps.reduce((flow, step) => flow.then(step), empty) : empty.parallel(steps)
  ).commit();
  return async () => {
    const { result } = await (await workflow.createRun()).start({ inputData: { n: 0 } });
    return (isChain ? result : result[last]).n;
  };
}
