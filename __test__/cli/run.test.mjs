// `ditto run`: inputs, the default Workers, hosts and failures.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/process.mjs";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

const run = ["run", "agent.json"];
const echo = chain([{ id: "load", type: "CONTEXT.LOAD", input: { sources: [] } }], ref("input"));

test("the example Agent runs with no host, its result on stdout and progress on stderr", async (t) => {
  const example = join(projectRoot, "agent_example.json");
  const { code, stdout, stderr } = await project(t).ditto(["run", example, "-i", '"Hello Ditto"']);
  assert.deepEqual([code, stdout], [0, "Hello Ditto\n"]);
  assert.match(stderr, /^done +prepare\/loaded \(CONTEXT.LOAD\) [\d.]+ m?s$/m);
  assert.match(stderr, /^Run \w{12} completed: 2 calls/m);
  assert.ok(!stderr.includes("\x1b"));
});

test("what init writes runs, and its Memory lasts from run to run", async (t) => {
  const { ditto } = project(t);
  await ditto(["init"]);
  for (const count of [1, 2]) {
    assert.deepEqual(await ditto([...run, "--input-file", "input.json", "--quiet"]), {
      code: 0,
      stdout: `Noted: Ada drinks green tea (${count} in memory)\n`,
      stderr: "",
    });
  }
});

test("the input is JSON, a file or stdin, and else {}", async (t) => {
  const saved = '\ufeff{\r\n"a": "é😀"\r\n}\r\n';
  const { json, cwd } = project(t, { "agent.json": echo, "in.json": saved });
  for (const [args, stdin] of [
    [["--input", '{"a":"é😀"}'], "ignored"],
    [["--input-file", "in.json"], "ignored"],
    [["--input-file", "-"], saved],
    [[], saved],
  ]) {
    assert.deepEqual((await json([...run, ...args], { stdin })).result, { a: "é😀" });
  }
  assert.deepEqual((await json(run)).result, {});
  assert.ok(!existsSync(join(cwd, ".ditto/memory.sqlite")));
});

test("a large result reaches a pipe whole, and a reader may leave early", async (t) => {
  const text = "x".repeat(2_000_000);
  const { ditto, start } = project(t, { "agent.json": echo });
  const stdin = JSON.stringify(text);
  assert.equal((await ditto(run, { stdin })).stdout.length, text.length + 1);
  const { child, ended } = start(run, { stdin });
  child.stdout.destroy();
  assert.equal((await ended).code, 0);
});

test("bad input or a bad project is explained, and records nothing", async (t) => {
  const { ditto, cwd } = project(t, { "agent.json": echo, "bad.yaml": "runtme: {}" });
  for (const [args, stdin, exit, message] of [
    [[], '{\n"a": 1,\n}', 1, /^stdin:2:7: error: trailing comma/],
    [["-i", "Hello"], "", 1, /hint: a text needs JSON's quotes/],
    [["-i", "in.json"], "", 2, /hint: for a file, use --input-file/],
    [["-i", "1", "--input-file", "-"], "", 2, /not both/],
    [["--config", "bad.yaml"], "", 1, /^bad.yaml:1:1: error: Unknown setting/],
    [["--host", "gone.mjs"], "", 1, /the host module gone.mjs does not exist/],
  ]) {
    const { code, stdout, stderr } = await ditto([...run, ...args], { stdin });
    assert.deepEqual([code, stdout], [exit, ""]);
    assert.match(stderr, message);
  }
  assert.ok(!existsSync(join(cwd, ".ditto")));
});

test("a warning does not stop a run", async (t) => {
  const { ditto } = project(t, { "agent.json": echo }, { DITTO_RUNTIME_ENVV: "test" });
  const { code, stderr } = await ditto([...run, "-q"]);
  assert.equal(code, 0);
  assert.match(stderr, /^warning: DITTO_RUNTIME_ENVV has no effect/);
});

test("an expression that fails is shown in the definition", async (t) => {
  const definition = chain([{ id: "load", type: "CONTEXT.LOAD", input: ref("input.sources") }]);
  const { code, stderr } = await project(t, { "agent.json": definition }).ditto([...run, "-q"]);
  assert.equal(code, 1);
  assert.match(
    stderr,
    /^agent.json:11:20: error: load: missing reference input.sources\n.*"input"/,
  );
  assert.match(stderr, /hint: the run has no input: give --input JSON or --input-file FILE\n$/);
});

test("an output that misses its `require` is shown", async (t) => {
  const node = { id: "a", type: "APP.UPPER", input: "no", require: { path: "ok", equals: true } };
  const { error } = await project(t, { "agent.json": chain([node]) }).json([...run, ...HOST]);
  assert.equal(error.hint, 'its output was "NO"');
});

test("INTERACTION.OUTPUT goes to stdout, or into the JSON", async (t) => {
  const input = { deliveryId: "d1", message: { role: "assistant", content: "Sent" } };
  const definition = chain([{ id: "say", type: "INTERACTION.OUTPUT", input }], "Over");
  const { ditto, json } = project(t, { "agent.json": definition });
  assert.equal((await ditto(run)).stdout, "Sent\nOver\n");
  assert.deepEqual((await json(run)).deliveries, [input]);
});

test("a host's tools and Workers are added, and its logging stays off stdout", async (t) => {
  const shout = { id: "shout", type: "APP.UPPER", input: ref("nodes.first.content") };
  const { ditto } = project(
    t,
    { "agent.json": chain([toolNode("first", "note"), shout]) },
    ANY_TOOL,
  );
  const { stdout, stderr } = await ditto([...run, ...HOST]);
  assert.equal(stdout, "OK\n");
  assert.match(stderr, /^noting$/m);
  assert.match((await ditto(run)).stderr, /no Worker exposes APP.UPPER/);
});

test("a host may be a function, replace a default Worker, and is closed", async (t) => {
  const host = `
    import { writeFileSync } from "node:fs";
    import { defineWorker } from "${import.meta.resolve("@codesoul-co/ditto")}";
    setInterval(() => {}, 1000);
    export default async ({ config }) => ({
      workers: { mine: defineWorker({ type: "CONTEXT", nodes: { "CONTEXT.LOAD": async () => config.maxTurns } }) },
      middleware: [async (_, next) => (await next()) + 1],
      close: async () => writeFileSync("closed", "yes"),
    });`;
  const load = { id: "load", type: "CONTEXT.LOAD", forEach: { items: [1, 2] }, input: {} };
  const files = {
    "agent.json": chain([load]),
    "host.mjs": host,
    "ditto.yaml": "runtime: { maxTurns: 3 }",
  };
  const { json, cwd } = project(t, files);
  assert.deepEqual((await json([...run, "--host", "host.mjs"])).result, [4, 4]);
  assert.equal(readFileSync(join(cwd, "closed"), "utf8"), "yes");
});

test("a broken host is named, with what is wrong", async (t) => {
  const { ditto, write } = project(t, { "agent.json": echo });
  for (const [source, message] of [
    ["\nnull.length;", /host.mjs failed: Cannot read.*\n.*host.mjs:2:6/],
    ["", /exports nothing/],
    ["export const tools = {};", /`tools` that are not an array/],
    ["export const workers = { app: () => {} };", /no Worker as workers.app/],
  ]) {
    write("host.mjs", source);
    assert.match((await ditto([...run, "--host", "host.mjs"])).stderr, message);
  }
});

test("a tool is denied until the environment permits it", async (t) => {
  const { json, effects } = project(t, { "agent.json": chain([toolNode("first", "note")]) });
  const { exit, status, error } = await json([...run, ...HOST]);
  assert.deepEqual([exit, status, effects()], [1, "failed", []]);
  assert.equal(error.hint, "add note to DITTO_SHARED_SANDBOX_ALLOW_TOOLS");
});

test("a tool that throws is reported with its Node and its line", async (t) => {
  const { ditto } = project(t, { "agent.json": chain([toolNode("till", "crash")]) }, ANY_TOOL);
  const { code, stderr } = await ditto([...run, ...HOST]);
  assert.equal(code, 1);
  assert.match(stderr, /^error: till: the till is jammed\n {2}hint: thrown at .*host.mjs:\d+/m);
});

test("a tool that can never answer does not end the command in silence", async (t) => {
  const { ditto } = project(t, { "agent.json": chain([toolNode("lost", "forget")]) }, ANY_TOOL);
  const { code, stderr } = await ditto([...run, ...HOST]);
  assert.equal(code, 1);
  assert.match(stderr, /a promise that nothing can settle/);
});
