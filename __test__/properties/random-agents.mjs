// Random definitions that use every way of ordering work, and a plain model of what they compute.

import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { agent, call, node, op, ref, repeating } from "../support/agent.mjs";

/** An arbitrary of what `build` makes from its choices. `pick(n)` is below `n`. */
export const builtBy = (build) =>
  fc.noBias(fc.array(fc.nat(9999), { minLength: 400, maxLength: 400 })).map((choices) => {
    let next = 0;
    return build((count) => choices[next++ % choices.length] % count);
  });

export const definitions = builtBy((pick) => {
  const graphs = { inner: graphOf(pick, []), outer: graphOf(pick, ["inner"]) };
  const main = graphOf(pick, ["inner", "outer"]);
  const loop = repeating({
    state: { seen: [] },
    input: ref("state.seen"),
    assign: { seen: op("append", ref("state.seen"), ref("result")) },
    until: op("gt", op("length", ref("state.seen")), pick(2)),
  });
  return agent(main, { graphs, ...(pick(2) && { loop }) });
});

function graphOf(pick, callable) {
  const ids = ["a", "b", "c", "d", "e"].slice(0, 1 + pick(3 + callable.length));
  const hasDigit = () => op("contains", op("stringifyJson", ref("result")), `${1 + pick(9)}`);
  const nodes = ids.map((id, position) => {
    const dependsOn = ids.slice(0, position).filter(() => pick(2));
    const input = [id, ref("input"), ...dependsOn.map((it) => ref(`nodes.${it}`))];
    const join = dependsOn.length > 0 && pick(3) === 0 && { join: "any" };
    if (callable.length > 0 && pick(3) === 0) {
      return { ...call(id, callable[pick(callable.length)], dependsOn, input), ...join };
    }
    if (pick(4) > 0) return node(id, dependsOn, input, join);
    const forEach = { items: [7, 8, 9].slice(pick(4)), concurrency: 1 + pick(2) };
    return node(id, dependsOn, [...input, ref("item")], { ...join, forEach });
  });
  const conditions = nodes
    .flatMap(({ id, dependsOn }) => dependsOn.map((from) => ({ from, to: id, when: hasDigit() })))
    .filter(() => pick(3) === 0);
  const end = ids[pick(ids.length)];
  const entries = [...ancestry(nodes, end)];
  const loop = { entry: entries[pick(entries.length)], end, maxIterations: 1 + pick(3) };
  return {
    nodes: pick(2) ? nodes : nodes.toReversed(),
    conditions,
    loops: pick(2) ? [] : [{ ...loop, ...(pick(3) && { until: hasDigit() }) }],
    output: ids.map((id) => ref(`nodes.${id}`)),
  };
}

/** A node, and all that it waits for. */
function ancestry(nodes, id) {
  const { dependsOn } = nodes.find((it) => it.id === id);
  return new Set([id, ...dependsOn.flatMap((it) => [...ancestry(nodes, it)])]);
}

const digest = (input, rounds) =>
  createHash("sha256")
    .update(JSON.stringify([input, rounds]))
    .digest()
    .readUInt32BE();

/** What the Worker answers. It differs between the rounds of a local loop, which its id tells. */
export function answer(input, { execution }) {
  const rounds = [...execution.nodeId.matchAll(/#\d+\.\d+\.(\d+)/g)];
  return digest(
    input,
    rounds.reduce((sum, [, round]) => sum + Number(round) + 1, 0),
  );
}

const SKIPPED = null;
const holds = (when, value) => JSON.stringify(value).includes(when.args[1]);

/** The result of a run on `input`, and the answers that it takes, as docs/agent-json.md has it. */
export function model({ graphs, loop }, input) {
  const answers = [];

  function runGraph({ nodes, conditions, loops: [local], output }, input, outerRounds) {
    const values = new Map();
    const isInLoop = (id) =>
      local && ancestry(nodes, local.end).has(id) && ancestry(nodes, id).has(local.entry);

    function runNode(id, rounds, read) {
      const { dependsOn, join, graph, forEach } = nodes.find((it) => it.id === id);
      const isOpen = (from) =>
        read(from) !== SKIPPED &&
        conditions.every((it) => it.from !== from || it.to !== id || holds(it.when, read(from)));
      const own = [id, input, ...dependsOn.map((it) => (isOpen(it) ? read(it) : SKIPPED))];
      if (!(join ? dependsOn.some(isOpen) : dependsOn.every(isOpen))) return SKIPPED;
      if (graph) return runGraph(graphs[graph], own, rounds);
      const ask = (input) => answers[answers.push(digest(input, rounds)) - 1];
      return forEach ? forEach.items.map((item) => ask([...own, item])) : ask(own);
    }

    function runLoop({ end, maxIterations, until }) {
      for (let round = 1; round <= maxIterations; round++) {
        for (const id of values.keys()) if (isInLoop(id)) values.delete(id);
        const rounds = outerRounds + (round % maxIterations);
        const read = (id) =>
          isInLoop(id) ? remember(id, () => runNode(id, rounds, read)) : get(id);
        if (read(end) !== SKIPPED && until && holds(until, read(end))) return;
      }
    }

    const remember = (id, make) => (values.has(id) ? values : values.set(id, make())).get(id);
    function get(id) {
      if (isInLoop(id) && !values.has(id)) runLoop(local);
      return remember(id, () => runNode(id, outerRounds, get));
    }
    return output.map(({ $ref }) => get($ref.split(".")[1]));
  }

  if (!loop) return { result: runGraph(graphs.main, input, 0), answers };
  const seen = [];
  do seen.push(runGraph(graphs.main, [...seen], 0));
  while (seen.length <= loop.steps.s.transitions[0].when.args[1]);
  return { result: { seen }, answers };
}
