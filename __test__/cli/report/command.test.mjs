// The file that `ditto report` writes.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agent, node, op, ref, repeating } from "../../support/agent.mjs";
import { ANY_TOOL, chain, project, toolNode } from "../support.mjs";
import { recording } from "./support.mjs";

const single = agent({ nodes: [node("a")] });
const pagesIn = (cwd) => readdirSync(cwd).filter((name) => name.endsWith(".html"));

test("the page is named after the run, and stays in the folder whatever the id", async (t) => {
  const { run, report, cwd } = await recording(t, single);
  await run();
  await run(null, { id: "../a b/c" });
  assert.deepEqual(await report("r"), { code: 0, stdout: "report-r.html\n", stderr: "" });
  const { stdout } = await report("../a b/c", "--json");
  assert.deepEqual(JSON.parse(stdout), { file: "report-.._a_b_c.html" });
  assert.deepEqual(pagesIn(cwd).sort(), ["report-.._a_b_c.html", "report-r.html"]);
});

test("an unknown run and a missing folder are named, and leave no page", async (t) => {
  const { run, report, cwd } = await recording(t, single);
  await run();
  for (const [args, message] of [
    [["other"], /other/],
    [["r", "--out", "nowhere/r.html"], /cannot be written: .*no such file.*nowhere/],
  ]) {
    const { code, stdout, stderr } = await report(...args);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
  assert.deepEqual(pagesIn(cwd), []);
});

test("the page holds neither the run's metadata nor config that no call got", async (t) => {
  const definition = agent({ nodes: [node("a", [], "shown")] }, { config: { key: "private-1" } });
  const { run, report, cwd } = await recording(t, definition);
  await run(null, { metadata: { env: "private-2" } });
  await report("r");
  const page = readFileSync(join(cwd, "report-r.html"), "utf8");
  assert.match(page, /"shown"/);
  assert.doesNotMatch(page, /private-/);
});

test("the page holds no secret of the environment or a .env, and none in an error", async (t) => {
  const host = `export const tools = [
    { name: "leak", inputSchema: {}, execute: () => ({ status: "success", content: process.env.A_KEY,
      structuredContent: { [process.env.B_TOKEN]: process.env.C_SECRET + " is shown" } }) },
    { name: "fail", inputSchema: {}, execute() { throw new Error("no way to https://me:private-4@db/?key=private-5"); } },
  ];`;
  const files = {
    "agent.json": chain([toolNode("a", "leak"), toolNode("b", "fail")]),
    "host.mjs": host,
    "own.env": "A_KEY=private-1",
    ".env": "B_TOKEN=private-2",
  };
  const { ditto, json, cwd } = project(t, files, { ...ANY_TOOL, C_SECRET: "private-3" });
  const start = ["run", "agent.json", "--id", "r", "--host", "host.mjs", "--env", "own.env"];
  await ditto(start, { env: { B_TOKEN: "private-2" } });
  const recorded = JSON.stringify(await json(["runs", "r", "--calls"]));
  assert.equal(new Set(recorded.match(/private-\d/g)).size, 5);
  await ditto(["report", "r"]);
  const page = readFileSync(join(cwd, "report-r.html"), "utf8");
  assert.equal(page.match(/private-\d/g), null);
  assert.ok(page.includes('"[redacted] is shown"') && page.includes("no way to https://"));
});

test("a conversation's page holds each message once", async (t) => {
  const [turns, length] = [6, 20_000];
  const loop = repeating({
    maxIterations: turns,
    state: { messages: [] },
    input: ref("state.messages"),
    assign: { messages: op("concat", ref("state.messages"), [ref("result.say")]) },
    until: op("eq", ref("state.messages.length"), turns),
  });
  const definition = agent({ nodes: [node("say", [], ref("input"), { type: "T.SAY" })] }, { loop });
  const say = async (messages) => ({ content: String(messages.length).padEnd(length, "x") });
  const { run, report, cwd } = await recording(t, definition, { nodes: { "T.SAY": say } });
  await run();
  await report("r");
  const page = readFileSync(join(cwd, "report-r.html"), "utf8");
  const size = /id="report">(.*?)<\/script>/s.exec(page)[1].length;
  assert.ok(size > turns * length && size < 1.5 * turns * length, `${size} bytes`);
});
