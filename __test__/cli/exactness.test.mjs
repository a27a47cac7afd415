// What the command reads arrives as it was written, and what it cannot write is told.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { skipUnless } from "../support/requirements.mjs";
import { chain, project, ref } from "./support.mjs";

const run = ["run", "agent.json"];
const echo = chain([{ id: "load", type: "CONTEXT.LOAD", input: { sources: [] } }], ref("input"));

test("JSON that would be changed by reading it is refused, by name", async (t) => {
  const { json } = project(t, { "agent.json": echo });
  const text = '{"a":[{"id":-9007199254740993},{"id":1}],"n":1e999,"b":{"n":1,"\\u006e":2}}';
  const { exit, problems } = await json(run, { stdin: text });
  assert.equal(exit, 1);
  assert.deepEqual(
    problems.map(({ column, message }) => `${column} ${message}`),
    [
      "13 a.0.id is an integer past 2^53, and would lose digits",
      "46 n is too large a number",
      "63 duplicate key n",
    ],
  );
  const bare = await json([...run, "--input", " 12345678901234567890123"]);
  assert.match(bare.error.message, /^the value is an integer past/);

  const exact = '[9007199254740992,1e300,0.12345678901234567890,"12345678901234567890",true,false]';
  assert.deepEqual((await json([...run, "--input", exact])).result, JSON.parse(exact));
});

test("a definition is held to the same rule", async (t) => {
  const text = JSON.stringify({ ...echo, config: { account: 0 } });
  const { json } = project(t, { "agent.json": text.replace(":0", ":1234567890123456789") });
  const { problems } = await json(["check", "agent.json"]);
  assert.match(problems[0].message, /^config.account is an integer past/);
});

test("the values of .env are those that Node.js reads", async (t) => {
  const lines = [
    'V_YAML="a:\n  b: 1  \n \n"',
    "V_KEY='  x\n\ty=\"  '  # note",
    '# V_OFF="open',
    "export V_TICKS=`  a\n  b`",
    'V_ESCAPE="a\\nb"',
    "V_HASH=abc#123",
    "V_PLAIN=  it's  here  ",
  ];
  const show =
    'JSON.stringify(Object.entries(process.env).filter(([name]) => name.startsWith("V_")).sort())';
  for (const ending of ["\n", "\r\n"]) {
    const { ditto, cwd } = project(t, {
      "agent.json": echo,
      ".env": lines.join("\n").replaceAll("\n", ending),
      "host.mjs": `console.error(${show}); export const tools = [];`,
    });
    const expected = execFileSync(process.execPath, ["--env-file=.env", "-p", show], {
      cwd,
    }).toString();
    assert.deepEqual(JSON.parse(expected).at(-1), ["V_YAML", "a:\n  b: 1  \n \n"]);
    assert.equal((await ditto(["check", "agent.json", "--host", "host.mjs"])).stderr, expected);
  }
});

test("a line of .env that sets nothing is told, and costs no other line", async (t) => {
  const { json } = project(t, {
    "agent.json": echo,
    ".env": 'A="x\ny"\n # note\nTOKEN: hunter2\nDITTO_SHARED_SANDBOX_ALLOW_READ=maybe\n',
  });
  const { problems } = await json(["check", "agent.json"]);
  assert.deepEqual(
    problems.map(({ line, message }) => `${line} ${message}`),
    ["4 this line sets nothing", "5 DITTO_SHARED_SANDBOX_ALLOW_READ must be true or false"],
  );
  assert.doesNotMatch(JSON.stringify(problems), /hunter2/);
});

test("a line of .env that was written for a shell, or copied from a page, is told", async (t) => {
  const lines = [
    "set A=1",
    '$env:B="1"',
    "DITTO_SHARED_SANDBOX_ALLOW_READ\u00a0=true",
    "export C = 1",
  ];
  const { json } = project(t, { "agent.json": echo, ".env": lines.join("\n") });
  const { problems } = await json(["check", "agent.json"]);
  const places = problems.filter((it) => it.file).map(({ line, code }) => `${line} ${code}`);
  assert.deepEqual(places, ["1 IDLE_LINE", "2 IDLE_LINE", "3 IDLE_LINE"]);
});

test("a folder called .env is passed over, and blank stdin is no input", async (t) => {
  const { json } = project(t, { "agent.json": echo, ".env/pyvenv.cfg": "" });
  assert.deepEqual((await json(run, { stdin: "\r\n" })).result, {});
});

test("a field of an MCP server that has the wrong type is refused", async (t) => {
  const server = { command: "node", args: [["a"]], env: ["A=1"], disabled: "false", other: {} };
  const { json } = project(t, { "agent.json": echo, "mcp.json": { mcpServers: { server } } });
  const { problems } = await json(["check", "agent.json", "--mcp", "mcp.json"]);
  assert.deepEqual(
    problems.map(({ path }) => path),
    ["args", "env", "disabled"].map((key) => `/mcpServers/server/${key}`),
  );
});

const skip = skipUnless(existsSync("/dev/full"), "needs /dev/full");

test("stdout that cannot be written is an error of one line, and the run is kept", {
  skip,
}, async (t) => {
  const { shell, json } = project(t, { "agent.json": echo });
  for (const [line, code] of [
    ["ditto run agent.json -q --id r >/dev/full", "ENOSPC"],
    ["ditto runs --json 1<agent.json", "EBADF"],
    ["ditto --help >/dev/full", "ENOSPC"],
  ]) {
    const ended = await shell(line);
    assert.equal(ended.code, 1);
    assert.match(
      ended.stderr,
      new RegExp(`^error: stdout could not be written .${code}.*\n  hint.*\n$`),
    );
  }
  assert.equal((await json(["runs", "r"])).status, "completed");
  assert.deepEqual(await shell("ditto run agent.json 2>/dev/full"), {
    code: 0,
    stdout: "{}\n",
    stderr: "",
  });
  assert.deepEqual(await shell("ditto run agent.json -q >&-"), { code: 0, stdout: "", stderr: "" });
});

test("a run keeps all of its Context scopes", async (t) => {
  const load = (id, input, more) => ({ id, type: "CONTEXT.LOAD", input, ...more });
  const forEach = { items: ref("input"), concurrency: 1001 };
  const fill = load("fill", { scope: { sessionId: ref("item") }, sources: [] }, { forEach });
  const { json } = project(t, {
    "agent.json": chain([fill, load("first", { scope: { sessionId: "s0" } })]),
  });
  const stdin = JSON.stringify(Array.from({ length: 1001 }, (_, index) => `s${index}`));
  assert.deepEqual((await json(run, { stdin })).result, { items: [] });
});
