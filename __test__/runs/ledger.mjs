// An Agent whose every call leaves a line in a file, so that a repeat shows in any process.

import { appendFileSync, readFileSync } from "node:fs";
import { agent, harness, node, op, ref, repeating } from "../support/agent.mjs";

const plusOne = (path) => op("add", ref(path), 1);

/** Each iteration makes six calls, and adds 3 to `n` until that reaches the input. */
const definition = agent(
  {
    nodes: [
      node("a", [], plusOne("input")),
      node("safe", [], plusOne("input"), { idempotent: true }),
      node("never", ["a"], null),
      node("each", ["a", "safe"], op("add", ref("nodes.a"), ref("item")), {
        forEach: { items: [0, 1, 2], concurrency: 2 },
      }),
      node("last", ["each"], plusOne("nodes.each.1")),
    ],
    conditions: [{ from: "a", to: "never", when: false }],
  },
  {
    loop: repeating({
      maxIterations: 1000,
      state: { n: 0 },
      input: ref("state.n"),
      assign: { n: ref("result.last") },
      until: op("gte", ref("state.n"), ref("input")),
    }),
  },
);

/** `tick` is awaited before and after each effect. */
export function ledgerAgent(path, tick = () => {}) {
  const effect = async (output, { execution: { runId, nodeId } }) => {
    const [, iteration] = JSON.parse(runId);
    await tick();
    appendFileSync(`${path}.ledger`, `${JSON.stringify({ iteration, nodeId, output })}\n`);
    await tick();
    return output;
  };
  return harness(definition, { nodes: { "T.ECHO": effect } });
}

export function effectsOf(path) {
  const text = readFileSync(`${path}.ledger`, { encoding: "utf8", flag: "a+" });
  return text.split("\n").filter(Boolean).map(JSON.parse);
}

/** Asks the ledger what became of a run's uncertain calls. */
export function resolutionsFor(path, { iteration, uncertain }) {
  const effects = effectsOf(path).filter((effect) => effect.iteration === iteration);
  const resolve = ({ id }) => {
    const effect = effects.find(({ nodeId }) => nodeId === id.split("@")[0]);
    return [id, effect ? { output: effect.output } : { retry: true }];
  };
  return Object.fromEntries(uncertain.map(resolve));
}

export const placeOf = ({ iteration, nodeId }) => `${iteration} ${nodeId}`;
