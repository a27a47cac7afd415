// Agent nodes under `run`, `resume`, `replay`, `fork`, `check` and `graph`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assistant, chatting, DELEGATE, delegating } from "./assistant.mjs";
import { ANY_TOOL, HOST, project } from "./support.mjs";

const run = (message, ...more) => [
  ...["run", "chat.json", "--input", JSON.stringify({ message, thread: "t" })],
  ...more,
];

test("--user keeps a thread under that user, also through a resume and a fork", async (t) => {
  const { ditto, json } = await assistant(t);
  const add = 'call add_task {"task":"Tea"}';
  assert.equal((await ditto(run(add, "--id", "r", "--user", "ada"))).code, 3);
  const { result } = await json(["resume", "r", "--deny", "chat:1:add_task"]);
  assert.match(result, /^Got: .*did not approve/);
  assert.equal((await json(run("hi", "--user", "ada"))).result, `Heard ${add} + hi`);
  assert.equal((await json(run("hi"))).result, "Heard hi");
  assert.equal((await json(["fork", "r"])).user, "ada");
  assert.match((await ditto(["runs", "r"])).stdout, /\nUser +ada\n/);
  assert.match((await ditto(["replay", "r", "chat.json"])).stdout, /matches the run/);
});

test("a sub-agent's call is shown, waits and is approved under its id", async (t) => {
  const { ditto, effects } = await assistant(t, { "chat.json": delegating }, ANY_TOOL);
  const id = "chat:1:clerk:ask:1:pay";
  const first = await ditto(run(DELEGATE, "--id", "r", ...HOST));
  assert.ok(first.stderr.includes(`waits   ${id} (pay)\n`), first.stderr);
  assert.ok(first.stderr.includes(`To go on: ditto resume r --approve ${id}\n`));
  const { code, stdout, stderr } = await ditto(["resume", "r", "--approve", id]);
  assert.deepEqual([code, stdout, effects()], [0, "Got: Got: paid 5\n", ["pay 5"]]);
  assert.match(stderr, /\nchat:2: Got: Got: paid 5\n/);
});

test("a tool's failure that the model has read does not fail the run", async (t) => {
  const { json } = await assistant(t, { "chat.json": chatting({ tools: ["crash"] }) }, ANY_TOOL);
  const { exit, result } = await json(run("call crash {}", ...HOST));
  assert.equal(exit, 0);
  assert.match(result, /the till is jammed/);
});

const MODEL = {
  DITTO_SHARED_PROVIDERS: "own",
  DITTO_SHARED_PROVIDER_OWN_PRESET: "vllm",
  DITTO_WORKER_INFER_MODEL_PROVIDER: "own",
  DITTO_WORKER_INFER_MODEL: "tiny",
};

async function problemsOf(t, definition, args, variables, files) {
  const { json } = project(t, { "chat.json": definition, ...files }, variables);
  const { problems } = await json(["check", "chat.json", ...args]);
  return problems.map(
    ({ severity, path, message, hint }) =>
      `${severity} ${path.replace("/graphs/main/nodes/0/", "")}: ${message}; ${hint.split("\n")[0]}`,
  );
}

test("check names each tool and server that is missing or not permitted", async (t) => {
  const definition = chatting({ tools: ["note", "crsh", "fly", "pay", "wiki/*", "mail/send"] });
  const files = { "mcp.json": { mcpServers: { wiki: { command: "node" } } } };
  const variables = { ...MODEL, DITTO_SHARED_SANDBOX_ALLOW_TOOLS: "note" };
  const args = [...HOST, "--mcp", "mcp.json"];
  assert.deepEqual(await problemsOf(t, definition, args, variables, files), [
    'error tools/1: there is no tool crsh; did you mean "crash"?',
    "error tools/2: there is no tool fly; export it in `tools` from the module of --host",
    "error tools/3: the tool pay is not permitted; add pay to DITTO_SHARED_SANDBOX_ALLOW_TOOLS",
    "error tools/4: the MCP server wiki is not permitted; add wiki to DITTO_SHARED_SANDBOX_ALLOW_MCP",
    "error tools/5: there is no MCP server mail; list it in the file of --mcp",
  ]);
});

test("check tells a missing provider from a missing default model", async (t) => {
  const { DITTO_SHARED_PROVIDERS, DITTO_SHARED_PROVIDER_OWN_PRESET } = MODEL;
  const provider = { DITTO_SHARED_PROVIDERS, DITTO_SHARED_PROVIDER_OWN_PRESET };
  const [bare, named] = [chatting(), chatting({ model: "tiny" })];
  assert.match(`${await problemsOf(t, named, [])}`, /^warning kind: no model is set; put these/);
  assert.match(`${await problemsOf(t, bare, HOST, provider)}`, /^error kind: .* give the node/);
  assert.deepEqual(await problemsOf(t, named, HOST, provider), []);
});

test("check assumes nothing of a host's own Workers, and wants those that are listed", async (t) => {
  const own = `
    import { createInferWorker, createInteractionWorker } from "${import.meta.resolve("@codesoul-co/ditto")}";
    export const workers = { a: createInferWorker(), b: createInteractionWorker({ tools: [] }) };`;
  const check = (definition) =>
    problemsOf(t, definition, ["--host", "own.mjs"], {}, { "own.mjs": own });
  const definition = chatting({ tools: ["fly"] });
  assert.deepEqual(await check(definition), []);
  const deployment = { workers: ["a", "b"].map((id) => ({ id, use: id })) };
  assert.match(`${await check({ ...definition, deployment })}`, /^error thread: .* MEMORY.QUERY/);
});

test("the chart has each agent node's tools, and a sub-agent's Graph", async (t) => {
  const { stdout } = await project(t, { "chat.json": delegating }).ditto(["graph", "chat.json"]);
  const lines = stdout.split("\n").map((line) => line.trim());
  assert.deepEqual(
    lines.filter((line) => /^(subgraph|n\d)/.test(line)),
    [
      'subgraph n1["Graph main"]',
      'subgraph n2["chat · agent"]',
      'n3("model")',
      'n4{{"note<br>tool"}}',
      'n5{{"clerk<br>runs Graph clerk"}}',
      "n3 --> n4",
      "n3 --> n5",
      'subgraph n6["Graph clerk"]',
      'subgraph n7["ask · agent"]',
      'n8("model")',
      'n9{{"pay<br>tool"}}',
      "n8 --> n9",
    ],
  );
});
