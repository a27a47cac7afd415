import { compileAgent } from "@codesoul-co/ditto";
import { runtimeWith } from "./runtime.mjs";

export const ref = (path, fallback) => ({
  $ref: path,
  ...(fallback !== undefined && { default: fallback }),
});
export const op = (name, ...args) => ({ $op: name, args });
export const node = (id, dependsOn = [], input = id, extra = {}) => ({
  id,
  type: "T.ECHO",
  dependsOn,
  input,
  ...extra,
});
export const call = (id, graph, dependsOn = [], input = null) => ({
  id,
  kind: "subgraph",
  graph,
  dependsOn,
  input,
});

/** A definition of the Graph `main`, and of the other `graphs`. */
export const agent = (main, { graphs, ...rest } = {}) => ({
  version: 1,
  id: "test",
  graphs: { main, ...graphs },
  ...rest,
});

/** A `loop` with the single step `s`, which runs `main`. */
export function repeating({ state = {}, assign, until, input = ref("input"), ...rest }) {
  const transitions = until ? [{ when: until, end: "done" }, { next: "s" }] : [{ next: "s" }];
  return {
    entry: "s",
    maxIterations: 8,
    state,
    steps: { s: { graph: "main", input, ...(assign && { assign }), transitions } },
    ...rest,
  };
}

/**
 * Compiles a definition for a Runtime whose `T.ECHO` gives its input back and whose `T.COUNT` counts
 * its calls. `ran` lists the leaves that were dispatched.
 */
export function harness(definition, { nodes, ...options } = {}) {
  const ran = [];
  let count = 0;
  const handlers = { "T.ECHO": (input) => input, "T.COUNT": () => ++count, ...nodes };
  const logged = ([type, handler]) => [
    type,
    async (input, context) => ran.push(context.execution.nodeId) && handler(input, context),
  ];
  const runtime = runtimeWith(Object.fromEntries(Object.entries(handlers).map(logged)), options);
  const compiled = compileAgent(definition);
  return {
    compiled,
    runtime,
    ran,
    run: (input = null, options) => compiled.run(runtime, input, options),
  };
}

/** A validator for `assert.rejects` and `assert.throws`. */
export const invalidAt = (path, message) => ({
  name: "AgentValidationError",
  message: `Agent ${path}: ${message}`,
});
