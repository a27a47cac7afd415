// A host module that the command line does not name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, project } from "./support.mjs";

const files = {
  "agent.json": chain([{ id: "load", type: "CONTEXT.LOAD", input: { sources: [] } }]),
  "agent.host.mjs": 'console.log("its code ran"); export const tools = [];',
};
const RAN = "its code ran\n";
const told = (reason) => `Loading agent.host.mjs, since ${reason}. To leave it out: --host none\n`;

test("it is named before it runs, even where no progress is shown", async (t) => {
  const { ditto } = project(t, files);
  const beside = told("it lies beside agent.json") + RAN;
  for (const [args, expected] of [
    [["run", "agent.json", "--quiet", "--id", "r"], beside],
    [["chat", "agent.json", "--json"], beside],
    [["resume", "r", "--json"], told("the run began with it") + RAN],
    [["run", "agent.json", "--quiet", "--host", "agent.host.mjs"], RAN],
  ])
    assert.equal((await ditto(args)).stderr, expected, `${args}`);
});

test("a server names it too", async (t) => {
  const { says } = project(t, files).start(["serve", "agent.json", "--port", "0"]);
  await says(told("it lies beside agent.json"));
  await says(RAN);
});

test("--host none leaves it out, also of a resume, and check only offers it", async (t) => {
  const { ditto } = project(t, files);
  for (const [args, expected] of [
    [["run", "agent.json", "--quiet", "--id", "r", "--host", "none"], ""],
    [["resume", "r", "--quiet"], ""],
    [
      ["check", "agent.json"],
      "To check its tools too: ditto check agent.json --host agent.host.mjs\n",
    ],
  ]) {
    const { code, stderr } = await ditto(args);
    assert.deepEqual([code, stderr], [0, expected], `${args}`);
  }
});
