// Definitions whose Nodes belong to a Worker of the type APP.

export const ref = (path) => ({ $ref: path });
export const op = (name, ...args) => ({ $op: name, args });

/** A call of `APP.<ID>` with the Graph's input. */
export const node = (id, extra) => ({
  id,
  type: `APP.${id.toUpperCase()}`,
  input: ref("input"),
  ...extra,
});

export const once = (...nodes) => ({ version: 1, id: "test", graphs: { main: { nodes } } });

/** Runs `nodes` on the rounds from 0, until there have been `input` of them or `stop` is set. */
export function rounds(...nodes) {
  const isOver = op("or", ref("state.stop"), op("eq", ref("state.round"), ref("input")));
  const step = {
    graph: "main",
    input: ref("state.round"),
    assign: {
      round: op("add", ref("state.round"), 1),
      results: op("concat", ref("state.results"), [ref("result")]),
    },
    transitions: [{ when: isOver, end: "done" }, { next: "step" }],
  };
  const state = { round: 0, stop: false, results: [] };
  return {
    ...once(...nodes),
    loop: { entry: "step", maxIterations: 1000, state, steps: { step } },
  };
}
