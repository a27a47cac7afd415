// A tool marked `requiresApproval`, with and without a terminal.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { skipWithoutProgram } from "../support/requirements.mjs";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

const run = ["run", "agent.json", "--id", "r", ...HOST];
const pay = { ...toolNode("pay", "pay", { amount: ref("item") }), forEach: { items: [5, 7] } };
const outcomes = {
  $map: {
    items: ref("nodes.pay"),
    value: { ...ref("item.content"), default: ref("item.error.code") },
  },
};
const payments = (t) =>
  project(t, { "agent.json": chain([toolNode("first", "note"), pay], outcomes) }, ANY_TOOL);

test("without a terminal the run pauses, and says how to go on", async (t) => {
  const { ditto, json, effects } = payments(t);
  const { code, stdout, stderr } = await ditto(run);
  assert.deepEqual([code, stdout, effects()], [3, "", ["note"]]);
  assert.match(stderr, /pay\[1\] wants to call pay with {\n {2}"amount": 7\n}/);
  assert.ok(stderr.includes("To go on: ditto resume r --approve 'pay[0]' --approve 'pay[1]'\n"));

  const half = await json(["resume", "r", "--approve", "pay[0]"]);
  assert.deepEqual([half.exit, half.status, effects()], [3, "suspended", ["note", "pay 5"]]);
  const again = await ditto(["resume", "r", "--approve", "pay[0]"]);
  assert.equal(again.code, 2);
  assert.match(again.stderr, /pay\[0\] had been decided already/);
  const { exit, result } = await json(["resume", "r", "--approve", "pay[0]", "--deny", "pay[1]"]);
  assert.deepEqual([exit, result], [0, ["paid 5", "APPROVAL_DENIED"]]);
  assert.deepEqual(effects(), ["note", "pay 5"]);
});

test("what is to be approved hides no character", async (t) => {
  const definition = chain([toolNode("pay", "pay", { amount: "5\u200b\u{e0030} é" })]);
  const { stderr } = await project(t, { "agent.json": definition }, ANY_TOOL).ditto(run);
  assert.ok(stderr.includes(String.raw`"amount": "5\u200b\udb40\udc30 é"`), stderr);
});

test("a call whose tool has no proper name is listed by its Node", async (t) => {
  const { ditto } = project(t, { "agent.json": chain([toolNode("odd", 7)]) }, ANY_TOOL);
  await ditto(run);
  assert.match((await ditto(["runs", "r", "--calls"])).stdout, /odd +INTERACTION.ACT.TOOL +failed/);
});

test("an answer must be to a call that waits, and only one", async (t) => {
  const { ditto, effects } = payments(t);
  await ditto(run);
  for (const [answers, message] of [
    [["--approve", "pay"], /pay does not wait for --approve\n.*pay\[0\], pay\[1\]/],
    [["--retry", "pay[0]"], /does not wait for --retry/],
    [["--approve", "pay[0]", "--deny", "pay[0]"], /answered twice/],
  ]) {
    const { code, stderr } = await ditto(["resume", "r", ...answers]);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.deepEqual(effects(), ["note"]);
});

test("an approval covers one call, however alike the next", async (t) => {
  const twice = chain(["a", "b"].map((id) => ({ ...toolNode("same", "pay", { amount: 1 }), id })));
  const { ditto, json, effects } = project(t, { "agent.json": twice }, ANY_TOOL);
  await ditto(run);
  const { exit, suspended } = await json(["resume", "r", "--approve", "a"]);
  assert.deepEqual([exit, suspended[0].id, effects()], [3, "b", ["pay 1"]]);
});

test("a Worker cannot call such a tool unasked", async (t) => {
  const nested = chain([{ ...toolNode("inner", "pay"), type: "APP.DELEGATE" }]);
  const { json, effects } = project(t, { "agent.json": nested }, ANY_TOOL);
  assert.match((await json(run)).error.message, /The tool pay needs approval/);
  assert.deepEqual(effects(), []);
});

test("nor can it repeat a call that was approved", async (t) => {
  const again = { ...toolNode("first", "pay"), id: "again", type: "APP.DELEGATE" };
  const definition = chain([toolNode("first", "pay"), again]);
  const { json, effects } = project(t, { "agent.json": definition }, ANY_TOOL);
  const { id } = await json(run);
  assert.match((await json(["resume", id, "--approve", "first"])).error.message, /needs approval/);
  assert.deepEqual(effects(), ["pay"]);
});

test("a host's own Worker and its beforeNode are honoured", async (t) => {
  const host = `
    import { createInteractionWorker } from "${import.meta.resolve("@codesoul-co/ditto")}";
    import { tools } from "${import.meta.resolve("./host.mjs")}";
    export const workers = { interaction: createInteractionWorker({ tools }) };
    export const beforeNode = ({ id }) => ({ suspend: id === "first" });`;
  const definition = chain([toolNode("first", "note"), toolNode("pay", "pay")]);
  const { json, effects } = project(t, { "agent.json": definition, "own.mjs": host }, ANY_TOOL);
  const first = await json(["run", "agent.json", "--id", "r", "--host", "own.mjs"]);
  const second = await json(["resume", "r", "--approve", "first"]);
  assert.deepEqual(
    [first.suspended[0].id, second.suspended[0].id, effects()],
    ["first", "pay", ["note"]],
  );
});

describe("at a terminal", {
  skip: skipWithoutProgram("script", "apt-get install bsdutils"),
}, () => {
  test("each call is shown and asked about, and the default is no", async (t) => {
    const { atTerminal, json, effects } = payments(t);
    const { child, says, ended } = atTerminal(run);
    for (const [amount, keys] of [
      [5, "y\r"],
      [7, "\r"],
    ]) {
      await says(`"amount": ${amount}`);
      await says("Approve? [y/N] ");
      assert.deepEqual(effects(), ["note"]);
      child.stdin.write(keys);
    }
    assert.equal((await ended).code, 0);
    assert.deepEqual((await json(["runs", "r"])).result, ["paid 5", "APPROVAL_DENIED"]);
  });

  for (const [name, key, exit] of [
    ["Ctrl-C", "\x03", 130],
    ["Ctrl-D", "\x04", 3],
  ]) {
    test(`${name} leaves the question open`, async (t) => {
      const { atTerminal, json, effects } = payments(t);
      const { child, says, ended } = atTerminal(run);
      await says("Approve? [y/N] ");
      child.stdin.write(key);
      assert.equal((await ended).code, exit);
      assert.deepEqual([(await json(["runs", "r"])).status, effects()], ["suspended", ["note"]]);
    });
  }

  test("Ctrl-C stops a run, and resuming asks before it repeats a call", async (t) => {
    const { atTerminal, effects } = project(
      t,
      { "agent.json": chain([toolNode("work", "slow")]) },
      ANY_TOOL,
    );
    const first = atTerminal(run, { HANG: "1" });
    await first.says("hanging");
    first.child.stdin.write("\x03");
    assert.equal((await first.ended).code, 130);
    const second = atTerminal(["resume", "r"]);
    await second.says("Run it again? [y/N] ");
    second.child.stdin.write("yes\r");
    assert.deepEqual([(await second.ended).code, effects()], [0, ["slow", "slow"]]);
  });
});
