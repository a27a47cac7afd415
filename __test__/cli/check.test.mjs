// `ditto check`: every problem at once, each with its place.

import assert from "node:assert/strict";
import { test } from "node:test";
import { project } from "./support.mjs";

const sound = `{
  "version": 1,
  "id": "demo",
  "graphs": { "main": { "nodes": [{ "id": "a", "type": "CONTEXT.LOAD", "input": {} }] } }
}
`;

const unsound = `{
  "version": 1,
  "id": "first",
  "id": "démo😀", "confg": {},
  "graphs": {
    "main": {
      "nodes": [
        { "id": "load", "type": "CONTEXT.LAOD", "input": { "$ref": "state.x" } },
        { "id": "pick", "type": "APP.PICK", "dependsOn": ["laod"], "input": {} },
        { "id": "bare", "type": "CONTEXT.LOAD" }
      ]
    }
  }
}`;

/** Gives each problem as `file:line:column message (hint)`. */
async function check(t, files, { env, args = [] } = {}) {
  const { ditto } = project(t, { "agent.json": sound, ...files });
  const { code, stdout } = await ditto(["check", "agent.json", "--json", ...args], { env });
  const { problems } = JSON.parse(stdout);
  assert.equal(code, problems.length > 0 ? 1 : 0);
  return problems.map(({ file, line, column, message, hint }) =>
    [[file, line, column].filter(Boolean).join(":"), message, hint && `(${hint})`]
      .filter(Boolean)
      .join(" "),
  );
}

test("a sound project has no problems", async (t) => {
  const outcome = await project(t, { "agent.json": sound }).ditto(["check", "agent.json"]);
  assert.deepEqual(outcome, { code: 0, stdout: "No problems\n", stderr: "" });
});

for (const [saved, text] of [
  ["LF", unsound],
  ["a BOM and CRLF", `\ufeff${unsound.replaceAll("\n", "\r\n")}`],
]) {
  test(`all problems of a definition with ${saved} are placed, in the file's order`, async (t) => {
    assert.deepEqual(await check(t, { "agent.json": text }), [
      "agent.json:4:3 duplicate key id (only the last of them would count: remove or rename one)",
      "agent.json:4:9 expected an identifier (letters, digits, underscore or hyphen) (use only A-Z, a-z, 0-9, _ and -, and begin with a letter or _)",
      'agent.json:4:19 unknown field confg (did you mean "config"?)',
      'agent.json:8:33 no Worker exposes CONTEXT.LAOD (did you mean "CONTEXT.LOAD"?)',
      "agent.json:8:68 unknown reference root state (expected one of: config, input, nodes)",
      'agent.json:9:58 unknown dependency laod (did you mean "load"?)',
      "agent.json:10:9 input is required",
    ]);
  });
}

test("a problem shows its line, with a caret and a hint, and no colour in a pipe", async (t) => {
  const { ditto } = project(t, { "agent.json": sound.replace('"id": "demo"', '$&,\n\t"lop": 1') });
  const { stdout } = await ditto(["check", "agent.json"], { env: { FORCE_COLOR: "1" } });
  const expected = [
    "agent.json:4:2: error: unknown field lop",
    '  4 |  "lop": 1,',
    "    |  ^",
    '  hint: did you mean "loop"?',
    "1 problem\n",
  ];
  assert.equal(stdout, expected.join("\n"));
});

test("a minified file is shown only around the problem", async (t) => {
  const padding = "x".repeat(5000);
  const text = JSON.stringify({ $schema: padding, lop: 1, ...JSON.parse(sound) });
  const { stdout } = await project(t, { "agent.json": text }).ditto(["check", "agent.json"]);
  const [, source, caret] = stdout.split("\n");
  assert.ok(source.length < 140);
  assert.ok(source.startsWith('"lop"', caret.indexOf("^")));
});

for (const [text, expected] of [
  ['{ "a": [1,\n] }', "1:10 trailing comma (remove it)"],
  ["{\n  // why\n}", '2:3 unexpected "/" in JSON (JSON has no comments)'],
  ["{ “a”: 1 }", "1:3 unexpected character U+201C in JSON (put strings in straight double quotes)"],
  ['{ "a": 1\n "b": 2 }', "2:2 unexpected string in JSON (a comma, colon or bracket is missing)"],
  ['{ "a": "C:\\data" }', '1:12 unexpected "d" in JSON (write a backslash as \\\\)'],
  [
    "```json\n{}\n```",
    '1:1 unexpected "`" in JSON (remove the ``` lines of Markdown\'s code fence)',
  ],
  ["{}\n{}", '2:1 unexpected "{" in JSON (only one JSON value may be given)'],
  ['{ "a": [\n\n', '1:9 the JSON ends too early (a closing ", } or ] is missing)'],
  ["[".repeat(5000), "1:1002 the JSON nests deeper than 1000 levels (flatten it)"],
  [`[${"0,".repeat(1e7)}0]`, "1:20000000 the JSON has more than 10000000 values (split it up)"],
]) {
  test(`malformed JSON is told: ${expected}`, async (t) => {
    assert.deepEqual(await check(t, { "agent.json": text }), [`agent.json:${expected}`]);
  });
}

test("a file that cannot be read does not hide the others' problems", async (t) => {
  const files = { "agent.json": Buffer.from(`\ufeff${sound}`, "utf16le"), "mcp.json": "{}" };
  const problems = await check(t, files, { args: ["--config", "gone.yaml", "--mcp", "mcp.json"] });
  assert.deepEqual(problems.slice(0, 2), [
    "agent.json the file is not UTF-8 text (save it with the encoding UTF-8)",
    "gone.yaml the file cannot be read: no such file or directory",
  ]);
  assert.match(problems[2], /^mcp.json:1:1 expected an object "mcpServers"/);
});

test("with --host, every Node type needs a Worker", async (t) => {
  const files = {
    "agent.json": sound.replace("CONTEXT.LOAD", "APP.WORK"),
    "host.mjs": "export const tools = [];",
  };
  assert.deepEqual(await check(t, files), []);
  assert.deepEqual(await check(t, files, { args: ["--host", "host.mjs"] }), [
    "agent.json:4:56 no Worker exposes APP.WORK (add a Worker for it with --host)",
  ]);
});

test("a Worker that the run would not have serves nothing", async (t) => {
  const writing = JSON.parse(sound.replace("CONTEXT.LOAD", "MEMORY.WRITE"));
  const searching = `export const workers = { search: {
    type: "MEMORY", capabilities: ["MEMORY.SEARCH"], instantiate: () => ({ execute() {} }),
  } };`;
  const deployment = { workers: [{ id: "context", use: "context" }] };
  for (const [definition, host] of [
    [writing, searching],
    [{ ...writing, deployment }, "export const tools = [];"],
  ]) {
    const files = { "agent.json": definition, "host.mjs": host };
    const problems = await check(t, files, { args: ["--host", "host.mjs"] });
    assert.match(problems.join("\n"), /^agent.json:\S+ no Worker exposes MEMORY.WRITE[^\n]*$/);
  }
});

test("the same mistake in two groups of ditto.yaml is told twice", async (t) => {
  const settings = `workers:
  infer:
    generation: { temperature: 5 }
    deliberate:
      generation: { temperature: 5 }
`;
  assert.deepEqual(await check(t, { "ditto.yaml": settings }), [
    "ditto.yaml:3:32 generation.temperature is out of range",
    "ditto.yaml:5:34 generation.temperature is out of range",
  ]);
});

test("all problems of ditto.yaml are placed", async (t) => {
  const settings = `runtime:
  timeoutMS: 5
  maxTurns: "8"
workers:
  memory:
  infer:
    generation: { topK: 0, temperature: 7 }
shared:
  providers:
    local:
      retry: { maxAttempts: 0 }
`;
  assert.deepEqual(await check(t, { "ditto.yaml": settings }), [
    'ditto.yaml:2:3 Unknown setting: runtime.timeoutMS (did you mean "timeoutMs"?)',
    "ditto.yaml:3:13 runtime.maxTurns must be an integer in 1..9007199254740991 (this is read as text; write numbers, true and false bare)",
    "ditto.yaml:5:3 workers.memory must be an object (it is empty: write a value such as {}, or leave it out)",
    "ditto.yaml:7:25 generation.topK is out of range",
    "ditto.yaml:7:41 generation.temperature is out of range",
    "ditto.yaml:11:29 shared.providers.local.retry.maxAttempts must be an integer in 1..100",
  ]);
});

test("malformed YAML and aliases have a line", async (t) => {
  assert.deepEqual(await check(t, { "ditto.yaml": "runtime: {}\nruntime: {}" }), [
    "ditto.yaml:2:1 Map keys must be unique",
  ]);
  assert.deepEqual(await check(t, { "ditto.yaml": "runtime: &a {}\nworkers: *a" }), [
    "ditto.yaml:2:10 Alias resolution is disabled",
  ]);
});

test("what comes along when YAML is copied from a page is named", async (t) => {
  for (const [text, expected] of [
    ["```yaml\nruntime: {}\n```", /^ditto.yaml:1:1 .*code fence/],
    ["runtime:\n  maxTurns:\u00a03\n  timeoutMs: 5", /^ditto.yaml:2:12 a no-break space/],
    ["runtime:\u00a0\n  maxTurns: 3", /^ditto.yaml:1:9 a no-break space[^\n]*$/],
    ["runtime:\n  maxTurns:\u00a03", /^ditto.yaml:2:12 a no-break space[^\n]*$/],
    ["runtime:\n\u00a0\u00a0maxTurns: 3", /^ditto.yaml:2:1 a no-break space/m],
    ['workers: { infer: { generation: { topK: "4" } } }', /topK .*write numbers/],
  ]) {
    assert.match((await check(t, { "ditto.yaml": text })).join("\n"), expected);
  }
});

test("a path that cannot be one is told how paths are written", async (t) => {
  const definition = JSON.parse(sound);
  definition.graphs.main.output = { $ref: "input.größe" };
  const [problem] = await check(t, { "agent.json": definition });
  assert.match(problem, /invalid reference path \(a path is names of A-Z/);
});

test("a field that is missing, or a number in quotes, is told so", async (t) => {
  const definition = { ...JSON.parse(sound), id: undefined, version: "1" };
  const [id, version] = await check(t, { "agent.json": definition });
  assert.match(id, /\("id" is missing\)$/);
  assert.match(version, /expected 1 \(this is text: write the number without quotes\)$/);
});

test("a variable in curly quotes is told", async (t) => {
  const files = { ".env": "DITTO_SHARED_SANDBOX_ALLOW_TOOLS=“a,b”" };
  assert.deepEqual(await check(t, files), [
    ".env:1:1 the curly quotes of DITTO_SHARED_SANDBOX_ALLOW_TOOLS are part of its value (remove them)",
  ]);
});

test("all problems of the environment are told, with their line in .env", async (t) => {
  const lines = [
    "\ufeffDITTO_SHARED_PROVIDERS=local,cloud",
    "DITTO_SHARED_PROVIDER_LOCAL_BASE_URL=http://127.0.0.1:9/v1",
    "DITTO_SHARED_PROVIDER_LOCAL_APIKEY=secret",
    "DITTO_SHARED_PROVIDER_LOCLA_MODEL=m",
    "DITTO_SHARED_PROVIDER_SPARE_API_KEY=unlisted on purpose",
    "export DITTO_SHARED_PROVIDER_CLOUD_KIND=claude",
    "DITTO_SHARED_SANDBOX_ALLOW_NETWORK=http://127.0.0.1:9/",
    "DITTO_SHARED_SANDBOX_ALLOW_READ=overridden",
  ];
  const env = {
    DITTO_SHARED_SANDBOX_ALLOW_READ: "true",
    DITTO_SHARED_SANDBOX_ALLOW_WRITE: "yes",
    DITTO_SANDBOX_ALLOW_TOOLS: "add",
    DITTO_MY_APPLICATION_PORT: "80",
  };
  assert.deepEqual((await check(t, { ".env": lines.join("\r\n") }, { env })).toSorted(), [
    '.env:3:1 DITTO_SHARED_PROVIDER_LOCAL_APIKEY has no effect (did you mean "DITTO_SHARED_PROVIDER_LOCAL_API_KEY"?)',
    '.env:4:1 DITTO_SHARED_PROVIDER_LOCLA_MODEL has no effect (DITTO_SHARED_PROVIDERS does not list "locla"; did you mean "local"?)',
    ".env:6:1 Invalid provider kind: cloud (expected openai-compatible, openai-responses, anthropic or gemini)",
    ".env:7:1 the provider local is at http://127.0.0.1:9, which is not permitted (add http://127.0.0.1:9 to DITTO_SHARED_SANDBOX_ALLOW_NETWORK, with no path or trailing slash)",
    'DITTO_SANDBOX_ALLOW_TOOLS has no effect (did you mean "DITTO_SHARED_SANDBOX_ALLOW_TOOLS"?)',
    "DITTO_SHARED_SANDBOX_ALLOW_WRITE must be true or false",
  ]);
});

test("stray spaces in .env hide no variable", async (t) => {
  for (const before of ["A=1\n  \n", "  # note\n", "A= \n", "A=1\r", "\t"]) {
    const [problem] = await check(t, { ".env": `${before}DITTO_RUNTIME_ENV=nowhere` });
    assert.match(problem, /Invalid DITTO_RUNTIME_ENV/);
  }
});

test("secrets and control characters are not echoed", async (t) => {
  const { ditto } = project(t, {
    "agent.json": sound.replace('"version"', '"\\u001b[2J": 1, $&'),
    "ditto.yaml": "shared:\n  providers:\n    local:\n      apiKey: hunter2",
    ".env": "DITTO_SHARED_PROVIDER_LOCAL_KEY=hunter2",
    "mcp.json": '{ "mcpServers": { "a": { "env": { "AWS_SECRET_ACCESS_KEY": "hunter2",} } } }',
  });
  const { stdout } = await ditto(["check", "agent.json", "--mcp", "mcp.json"]);
  assert.match(stdout, /4 problems/);
  assert.ok(!stdout.includes("hunter2") && !stdout.includes("\x1b"));
});
