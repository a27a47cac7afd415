// `--mcp`, against servers of the official SDK.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { listen } from "../support/http.mjs";
import { chain, project, ref } from "./support.mjs";

const run = ["run", "agent.json", "--mcp", "mcp.json"];
const script = join(import.meta.dirname, "../interaction/mcp-server.mjs");
const call = { id: "c", name: "add", arguments: { a: 2, b: 3 } };
const definition = chain(
  [
    { id: "list", type: "INTERACTION.ACT.MCP", input: { operation: "discover" } },
    {
      id: "sum",
      type: "INTERACTION.ACT.MCP",
      input: { operation: "invoke", server: "math", call },
    },
  ],
  [ref("nodes.list.capabilities.0.name"), ref("nodes.sum.result.content.0.text")],
);

const withServers = (t, mcpServers, variables) =>
  project(
    t,
    { "agent.json": definition, "mcp.json": { mcpServers } },
    { DITTO_SHARED_SANDBOX_ALLOW_MCP: "math", ...variables },
  );
const variable = (name) => `\${${name}}`;

test("a permitted server on stdio is started and called, and no other", async (t) => {
  const marks = { command: process.execPath, args: ["-e", 'fs.writeFileSync("started", "")'] };
  const servers = {
    math: { command: variable(`NOT_SET:-${process.execPath}`), args: [variable("SCRIPT")] },
    other: marks,
    off: { disabled: true },
  };
  const { ditto, cwd } = withServers(t, servers, { SCRIPT: script });
  const { stdout, stderr } = await ditto(run);
  assert.deepEqual(JSON.parse(stdout), ["add", "5"]);
  assert.match(stderr, /other is not permitted.*add other to DITTO_SHARED_SANDBOX_ALLOW_MCP/s);
  assert.ok(!existsSync(join(cwd, "started")));
});

test("an entry that the definition does not use cannot fail the run", async (t) => {
  const math = { command: process.execPath, args: [script] };
  const servers = { math, unset: { command: variable("NOT_SET") }, odd: { type: "ws", url: "" } };
  const { ditto, write } = withServers(t, servers, { DITTO_SHARED_SANDBOX_ALLOW_MCP: "*" });
  const input = { operation: "invoke", server: "math", call };
  const node = { id: "sum", type: "INTERACTION.ACT.MCP", input };
  write("agent.json", chain([node], ref("nodes.sum.result.structuredContent.sum")));
  const { stdout, stderr } = await ditto(run);
  assert.equal(stdout.trim(), "5");
  assert.match(stderr, /^mcp.json:\d+:\d+: warning: "type" must be/);
});

test("a destructive tool waits, and can be approved or denied", async (t) => {
  const input = { operation: "invoke", server: "math", call: { ...call, name: "wipe" } };
  const { ditto, write } = withServers(t, { math: { command: process.execPath, args: [script] } });
  const node = { id: "w", type: "INTERACTION.ACT.MCP", input };
  write("agent.json", chain([node], ref("nodes.w.result.status")));
  for (const [answer, status] of [
    ["approve", "success"],
    ["deny", "failed"],
  ]) {
    const { code, stderr } = await ditto([...run, "--id", answer]);
    assert.equal(code, 3);
    assert.match(stderr, /math:wipe/);
    assert.equal((await ditto(["resume", answer, `--${answer}`, "w"])).stdout.trim(), status);
  }
});

test("a call that lacked its server is made on resuming, and the server's error is shown", async (t) => {
  const input = { operation: "invoke", server: "math", call: { ...call, name: "fail" } };
  const { ditto, write } = withServers(t, { math: { command: process.execPath, args: [script] } });
  write("agent.json", chain([{ id: "try", type: "INTERACTION.ACT.MCP", input }]));
  const { stderr } = await ditto(["run", "agent.json", "--id", "r"]);
  assert.match(stderr, /--mcp FILE\n.*\nTo go on: ditto resume r\n$/);
  const resumed = await ditto(["resume", "r", "--mcp", "mcp.json"]);
  assert.equal(resumed.code, 1);
  assert.match(resumed.stderr, /^failed +try .*MCP_TOOL_ERROR/m);
});

for (const type of ["http", "sse"]) {
  test(`a server over ${type} gets its headers, if its origin is permitted`, async (t) => {
    const tokens = new Set();
    let events;
    const origin = await listen(t, async (request, response) => {
      tokens.add(request.headers.authorization);
      if (events) return events.handlePostMessage(request, response);
      const server = new McpServer({ name: "math", version: "1" });
      server.registerTool("add", {}, () => ({ content: [{ type: "text", text: "five" }] }));
      if (type === "sse") events = new SSEServerTransport("/", response);
      const transport = events ?? new StreamableHTTPServerTransport({});
      await server.connect(transport);
      await transport.handleRequest?.(request, response);
    });
    const math = {
      type,
      url: `${origin}/`,
      headers: { Authorization: `Bearer ${variable("KEY")}` },
    };
    const { json } = withServers(t, { math }, { KEY: "k" });
    const { error } = await json(run);
    assert.equal(error.hint, `add ${origin} to DITTO_SHARED_SANDBOX_ALLOW_NETWORK`);
    assert.equal(tokens.size, 0);
    const { result } = await json(run, { env: { DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin } });
    assert.deepEqual([result, [...tokens]], [["add", "five"], ["Bearer k"]]);
  });
}

test("a server that cannot start is named, and no run is recorded", async (t) => {
  for (const [math, message] of [
    [{ command: "./not-there" }, /math did not connect: .*ENOENT/],
    [{ command: process.execPath, args: ["-e", "0"] }, /math did not connect/],
    [{ command: variable("NOT_SET") }, /the variable NOT_SET is not set/],
    [{ args: [] }, /^mcp.json:3:13: error: expected a "command"/],
  ]) {
    const { ditto } = withServers(t, { math });
    const { code, stderr } = await ditto(run);
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.equal((await ditto(["runs"])).stdout, "");
  }
});

/** A Streamable HTTP server with one session. `add` gets the response that its answer is due on. */
async function serveSession(t, add) {
  const server = new McpServer({ name: "math", version: "1" });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "only" });
  const session = { methods: [], isDown: false };
  let latest;
  server.registerTool("add", {}, () => add(latest, session));
  await server.connect(transport);
  const origin = await listen(t, (request, response) => {
    if (session.isDown) return response.destroy();
    session.methods.push(request.method);
    if (request.method === "POST") latest = response;
    return transport.handleRequest(request, response);
  });
  const variables = { DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin };
  return { session, ...withServers(t, { math: { url: `${origin}/` } }, variables) };
}

test("an HTTP session is ended with the command", async (t) => {
  const { json, session } = await serveSession(t, () => ({
    content: [{ type: "text", text: "5" }],
  }));
  assert.deepEqual([(await json(run)).result, session.methods.at(-1)], [["add", "5"], "DELETE"]);
});

test("a call fails when its server goes away amid the answer", async (t) => {
  const { json } = await serveSession(t, async (response, session) => {
    while (!response.headersSent) await new Promise(setImmediate);
    session.isDown = true;
    response.write(": working\n\n", () => response.destroy());
    return new Promise(() => {});
  });
  const { error, uncertain } = await json(run);
  assert.match(error.message, /the MCP server math has gone/);
  assert.equal(uncertain[0].id, "sum");
});

test("a reply that never comes ends at runtime.timeoutMs, unless the Node waits longer", async (t) => {
  const input = { operation: "invoke", server: "math", call: { ...call, name: "wait" } };
  const node = { id: "wait", type: "INTERACTION.ACT.MCP", input };
  const { ditto, write } = withServers(t, { math: { command: process.execPath, args: [script] } });
  write("ditto.yaml", "runtime:\n  timeoutMs: 50\n");
  write("agent.json", chain([node]));
  assert.match((await ditto(run)).stderr, /Request timed out.*raise runtime.timeoutMs/s);
  write("agent.json", chain([{ ...node, timeoutMs: 300 }]));
  assert.match((await ditto(run)).stderr, /300 ms/);
});
