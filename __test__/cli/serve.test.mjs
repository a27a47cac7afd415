// `ditto serve`, with real signals.

import assert from "node:assert/strict";
import { once } from "node:events";
import { get as httpGet } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { clientOf, eventually, refusal, TOKEN } from "../server/support.mjs";
import { ANY_TOOL, chain, HOST, project, ref, toolNode } from "./support.mjs";

const VARIABLES = { ...ANY_TOOL, DITTO_SERVER_TOKEN: TOKEN };

async function serve({ start }, args, env) {
  const running = start(["serve", "--port", "0", "--json", ...args], { env });
  let text = "";
  running.child.stdout.on("data", (chunk) => {
    text += chunk;
  });
  await running.says("}\n");
  const { url, token = TOKEN, agents } = JSON.parse(text);
  return { ...running, ...clientOf(url, { authorization: `Bearer ${token}` }), url, agents };
}

const withSlowCall = (fields) =>
  chain(
    [toolNode("first", "note"), { ...toolNode("wait", "slow"), ...fields }],
    ref("nodes.wait.content"),
  );

test("it makes a token, answers on loopback to local names alone, and records for the command", async (t) => {
  const folder = project(
    t,
    { "agent.json": chain([toolNode("pay", "pay", { amount: 5 })]) },
    ANY_TOOL,
  );
  const origin = ["--origin", "https://agent.example.com"];
  const { url, post, child, ended } = await serve(folder, ["agent.json", ...HOST, ...origin]);
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  const statusFor = async (host) => {
    const [response] = await once(httpGet(`${url}/runs`, { headers: { host } }), "response");
    return response.resume().statusCode;
  };
  const hosts = ["localhost", "agent.example.com", "rebound.example.com"];
  assert.deepEqual(await Promise.all(hosts.map(statusFor)), [401, 401, 403]);
  assert.equal((await post("/runs?wait=true", { id: "r" })).status, "suspended");

  const second = await folder.ditto(["serve", "agent.json", ...HOST, "--port", new URL(url).port]);
  assert.match(second.stderr, /port \d+ is in use/);
  child.kill("SIGTERM");
  assert.equal((await ended).code, 0);
  assert.equal((await folder.json(["resume", "r", "--approve", "pay"])).status, "completed");
});

test("after SIGKILL a restart finishes what is safe to, under the definition that it began with", async (t) => {
  const safe = { ...withSlowCall({ idempotent: true }), id: "safe" };
  const folder = project(t, { "safe.json": safe, "risky.json": withSlowCall() }, VARIABLES);
  const args = ["safe.json", "risky.json", ...HOST];
  const first = await serve(folder, args, { HANG: "1" });
  for (const agent of first.agents) {
    await first.post("/runs", { id: agent, agent });
    await first.says("hanging");
  }
  first.child.kill("SIGKILL");
  await first.ended;

  folder.write("safe.json", { ...chain([toolNode("other", "crash")]), id: "safe" });
  const { get } = await serve(folder, args);
  assert.equal((await get("/runs/safe?wait=true")).result, "ok");
  const { status, uncertain } = await get("/runs/demo?wait=true");
  assert.deepEqual([status, uncertain[0].id], ["interrupted", "wait"]);
  assert.deepEqual(folder.effects(), ["note", "slow", "note", "slow", "slow"]);
});

test("a call that kills the process each time is given up, and the server stays", async (t) => {
  const files = {
    "agent.json": chain([{ ...toolNode("die", "die"), idempotent: true }]),
    "agent.host.mjs": `export const tools = [{ name: "die", inputSchema: {}, execute: () => process.kill(process.pid, "SIGKILL") }];`,
  };
  const folder = project(t, files, VARIABLES);
  const first = await serve(folder, ["agent.json"]);
  await first.post("/runs", { id: "r" }).catch(() => {});
  await first.ended;
  for (let deaths = 1; deaths < 5; deaths++)
    await folder.ditto(["serve", "agent.json", "--port", "0"]);
  const { get, says } = await serve(folder, ["agent.json"]);
  await says("die was cut off 5 times");
  assert.equal((await get("/runs/r?wait=true")).status, "interrupted");
});

test("at SIGTERM it leaves after the drain, even if a tool ignores its signal", async (t) => {
  const host = `export * from ${JSON.stringify(new URL("host.mjs", import.meta.url))}; export const server = { drainMs: 50 };`;
  const files = { "agent.json": withSlowCall({ idempotent: true }), "agent.host.mjs": host };
  const folder = project(t, files, VARIABLES);
  const { post, follow, says, child, ended } = await serve(folder, ["agent.json"], {
    HANG: "deaf",
  });
  await post("/runs", { id: "r" });
  const reader = await follow("r");
  await says("hanging");
  child.kill("SIGTERM");
  assert.equal(await reader.until("end"), undefined);
  assert.equal((await ended).code, 0);
  const { get } = await serve(folder, ["agent.json"]);
  await eventually(async () => (await get("/runs/r")).status === "completed");
});

test("the host module names the user, and each run has the default Worker's scopes to itself", async (t) => {
  const scope = { sessionId: "the-same" };
  const sources = [{ role: "user", content: ref("input") }];
  const definition = chain(
    [
      { id: "write", type: "CONTEXT.LOAD", input: { scope, sources } },
      toolNode("pay", "pay"),
      { id: "read", type: "CONTEXT.LOAD", input: { scope } },
    ],
    ref("nodes.read.items.0.content"),
  );
  const host = `export * from ${JSON.stringify(new URL("host.mjs", import.meta.url))};
    export const server = { authenticate: (request) => request.headers.get("x-user"), routes: ["runs"] };`;
  const folder = project(t, { "agent.json": definition, "agent.host.mjs": host }, VARIABLES);
  const { url, get } = await serve(folder, ["agent.json"]);
  assert.equal(refusal(await get("/runs")), "401 UNAUTHORIZED");
  const users = ["ada", "bob"].map((name) => [name, clientOf(url, { "x-user": name })]);
  for (const [input, { post }] of users) await post("/runs?wait=true", { id: "r", input });
  for (const [name, { post }] of users) {
    const { result } = await post("/runs/r/decisions?wait=true", { approvals: { pay: true } });
    assert.equal(result, name);
  }
});

test("definitions share the servers of --mcp, and --retention deletes their runs", async (t) => {
  const call = { id: "c", name: "add", arguments: { a: 2, b: 3 } };
  const input = { operation: "invoke", server: "math", call };
  const sum = chain(
    [{ id: "sum", type: "INTERACTION.ACT.MCP", input }],
    ref("nodes.sum.result.content.0.text"),
  );
  const script = join(import.meta.dirname, "../interaction/mcp-server.mjs");
  const mcpServers = { math: { command: process.execPath, args: [script] } };
  const files = { "a.json": sum, "b.json": { ...sum, id: "b" }, "mcp.json": { mcpServers } };
  const folder = project(t, files, { ...VARIABLES, DITTO_SHARED_SANDBOX_ALLOW_MCP: "math" });
  const args = ["a.json", "b.json", "--mcp", "mcp.json"];
  const { post, agents, child, ended } = await serve(folder, args);
  for (const agent of agents) assert.equal((await post("/runs?wait=true", { agent })).result, "5");
  child.kill("SIGINT");
  assert.equal((await ended).code, 0);
  const { get } = await serve(folder, ["a.json", "--mcp", "mcp.json", "--retention", "0"]);
  await eventually(async () => (await get("/runs")).runs.length < 2);
  assert.deepEqual(
    (await get("/runs")).runs.map(({ agentId }) => agentId),
    ["b"],
  );
});

test("it does not start on a mistake, and says which", async (t) => {
  const files = {
    "a.json": chain([toolNode("a", "note")]),
    "b.json": chain([toolNode("b", "note")]),
    "bad.json": "{",
  };
  const { ditto } = project(t, files);
  for (const [args, code, cause] of [
    [[], 2, /FILE is missing/],
    [["a.json", "--listen", ""], 2, /--listen is empty/],
    [["a.json", "--retention", "7d"], 2, /number of days/],
    [["a.json", "--origin", "example.com"], 1, /not an origin/],
    [["a.json", "b.json"], 1, /a.json has the id "demo" too/],
    [["a.json", "bad.json"], 1, /bad.json:1:/],
  ]) {
    const { code: actual, stderr } = await ditto(["serve", "--port", "0", ...args]);
    assert.deepEqual([actual, cause.test(stderr)], [code, true], stderr);
  }
});
