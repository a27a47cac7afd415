// Runs or resumes an Agent in a directory, and kills itself just before or after a chosen save.
//
//   node crashing-host.mjs DIRECTORY [before|after NUMBER]

import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { reconcileGraphCheckpoint } from "@codesoul-co/ditto";
import { agent, harness, node, op, ref, repeating } from "../support/agent.mjs";
import { resealed } from "../support/saves.mjs";

const [directory, moment, fatalSave] = process.argv.slice(2);
process.chdir(directory);

const plusOne = (path) => op("add", ref(path), 1);
const definition = agent(
  {
    nodes: [
      node("a", [], plusOne("input")),
      node("b", [], plusOne("input")),
      node("c", ["a", "b"], plusOne("nodes.b")),
    ],
  },
  {
    loop: repeating({
      state: { n: 0 },
      input: ref("state.n"),
      assign: { n: ref("result.c") },
      until: op("gte", ref("state.n"), 4),
    }),
  },
);

function recordEffect(output, { execution }) {
  appendFileSync("ledger", `${JSON.stringify([execution.runId, execution.nodeId, output])}\n`);
  return output;
}

let saves = 0;
function save(checkpoint) {
  const isFatal = saves++ === Number(fatalSave);
  if (!isFatal || moment === "after") writeFileSync("checkpoint.json", JSON.stringify(checkpoint));
  if (isFatal) process.kill(process.pid, "SIGKILL");
}

/** Asks the ledger what became of each uncertain Node. */
function reconciled(outer, inner) {
  const effects = existsSync("ledger")
    ? readFileSync("ledger", "utf8").trim().split("\n").map(JSON.parse)
    : [];
  const resolve = (id) => {
    const effect = effects.find(([runId, nodeId]) => runId === inner.state.runId && nodeId === id);
    return [id, effect ? { output: effect[2] } : { retry: true }];
  };
  return resealed(outer, {
    graphCheckpoint: reconcileGraphCheckpoint(
      inner,
      Object.fromEntries(inner.state.uncertain.map(resolve)),
    ),
  });
}

const { run } = harness(definition, { nodes: { "T.ECHO": recordEffect } });
const start = (resume) => run(null, { stateCheckpoint: { id: "job", version: "1", resume, save } });
const stored = existsSync("checkpoint.json")
  ? JSON.parse(readFileSync("checkpoint.json", "utf8"))
  : undefined;
let reported = [];
const result = await start(stored).catch((error) => {
  if (error.code !== "UNCERTAIN_GRAPH_OPERATIONS") throw error;
  reported = error.checkpoint.state.uncertain;
  return start(reconciled(stored, error.checkpoint));
});
console.log(
  JSON.stringify({
    result,
    saves,
    reported,
    stored: stored?.state.graphCheckpoint?.state.uncertain ?? [],
  }),
);
