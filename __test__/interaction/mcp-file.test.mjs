// `connectMcp`, against real servers and with both official SDKs.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compileAgent } from "@codesoul-co/ditto";
import { connectMcp } from "@codesoul-co/ditto/mcp";
import { getRequestListener } from "@hono/node-server";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { agent, node } from "../support/agent.mjs";
import { listen } from "../support/http.mjs";
import { temporaryDirectory } from "../support/process.mjs";
import { createModernServer } from "./mcp-modern-server.mjs";
import { interactionRuntime } from "./support.mjs";

const MCP = "INTERACTION.ACT.MCP";
const script = join(import.meta.dirname, "mcp-server.mjs");
const local = { command: process.execPath, args: [script] };
const variable = (name) => `\${${name}}`;
const request = (name, server = "s") => ({
  operation: "invoke",
  server,
  call: { id: "c", name, arguments: {} },
  reportMistakes: true,
});

function connected(t, source, options, sandbox = { mcp: ["*"] }) {
  const mcp = connectMcp(source, options);
  t.after(() => mcp.close());
  const runtime = interactionRuntime(t, { mcp }, { sandbox });
  const ask = async (...names) => {
    const { result } = await runtime.invoke(MCP, request(...names));
    return result.error?.message ?? result.content[0]?.text;
  };
  return { mcp, runtime, ask };
}

for (const sdk of ["@modelcontextprotocol/sdk", "@modelcontextprotocol/client"]) {
  test(`${sdk}: a server is started once, again after a crash, and ends at close`, async (t) => {
    const { mcp, ask } = connected(t, { mcpServers: { s: local } }, { sdk });
    const [first, same] = await Promise.all([ask("pid"), ask("pid")]);
    assert.equal(same, first);
    assert.match(await ask("refuse"), /No such city$/);
    await assert.rejects(ask("crash"), /the MCP server s has gone/);
    const second = await ask("pid");
    assert.notEqual(second, first);
    await mcp.close();
    assert.throws(() => process.kill(Number(second), 0), { code: "ESRCH" });
    await assert.rejects(ask("pid"), /it has been closed/);
  });

  test(`${sdk}: a tool that turns destructive is asked about, and silence is no failure`, async (t) => {
    const { runtime, ask } = connected(t, { mcpServers: { s: local } }, { sdk });
    const use = compileAgent(agent({ nodes: [node("use", [], request("word"), { type: MCP })] }));
    await use.run(runtime, null);
    await ask("harden");
    await assert.rejects(use.run(runtime, null), { code: "APPROVAL_REQUIRED" });
    const hasty = connected(t, { mcpServers: { s: local } }, { sdk, timeoutMs: 1 });
    await assert.rejects(hasty.ask("wait"), /Request timed out/);
  });

  for (const speaks of ["Streamable HTTP", "SSE"]) {
    test(`${sdk}: a url that speaks ${speaks} needs its origin permitted`, async (t) => {
      let events;
      const tokens = new Set();
      const origin = await listen(t, async (incoming, response) => {
        tokens.add(incoming.headers.authorization);
        if (events) return events.handlePostMessage(incoming, response);
        if (speaks === "SSE" && incoming.method === "POST") return response.writeHead(405).end();
        const server = new McpServer({ name: "s", version: "1" });
        server.registerTool("word", {}, () => ({ content: [{ type: "text", text: "plum" }] }));
        if (speaks === "SSE") events = new SSEServerTransport("/", response);
        const transport = events ?? new StreamableHTTPServerTransport({});
        await server.connect(transport);
        await transport.handleRequest?.(incoming, response);
      });
      const s = { serverUrl: origin, headers: { Authorization: variable("env:KEY") } };
      const given = [{ mcpServers: { s } }, { sdk, env: { KEY: "k" } }];
      await assert.rejects(connected(t, ...given).ask("word"), { name: "PermissionDeniedError" });
      assert.equal(tokens.size, 0);
      const { mcp, ask } = connected(t, ...given, { mcp: ["s"], network: [origin] });
      assert.deepEqual([await ask("word"), [...tokens]], ["plum", ["k"]]);
      await mcp.close();
    });
  }
}

for (const over of ["stdio", "HTTP"]) {
  test(`a server that speaks only the revision of 2026 is reached over ${over}`, async (t) => {
    const { fetch } = createMcpHandler(createModernServer, { legacy: "reject" });
    const url = await listen(t, getRequestListener(fetch, { overrideGlobalObjects: false }));
    const args = [join(import.meta.dirname, "mcp-modern-server.mjs")];
    const file = { mcpServers: { s: over === "HTTP" ? { url } : { ...local, args } } };
    const sandbox = { mcp: ["*"], network: [url] };
    const { runtime, ask } = connected(t, file, {}, sandbox);
    const use = compileAgent(agent({ nodes: [node("use", [], request("word"), { type: MCP })] }));
    assert.equal((await use.run(runtime, null)).use.result.content[0].text, "plum");
    await ask("harden");
    await assert.rejects(use.run(runtime, null), { code: "APPROVAL_REQUIRED" });

    const earlier = connected(t, file, { sdk: "@modelcontextprotocol/sdk" }, sandbox);
    await assert.rejects(earlier.ask("word"), /newer revision.*@modelcontextprotocol\/client/);
  });
}

test("a file of VS Code works as it is saved", async (t) => {
  const folder = temporaryDirectory(t);
  const file = join(folder, ".vscode", "mcp.json");
  mkdirSync(join(folder, ".vscode"));
  writeFileSync(join(folder, "word.env"), "\ufeffWORD=plum\r\n");
  const launch = JSON.stringify(local).slice(1, -1);
  const words = ["input:api-key", "input:fruit", "GONE:-fig"].map(variable).join(" ");
  const text = `\ufeff{
    /* Two
       servers */
    "inputs": [{ "id": "api-key", "password": true }, { "id": "fruit", "default": "pear" }],
    "servers": {
      "s": { "type": "stdio", ${launch}, "envFile": "${variable("workspaceFolder")}/word.env", },
      "t": { ${launch}, "env": { "WORD": "${words} http://x/*,}", "PORT": 1, "NO": null } }, // é
      "u": { "command": 1 },
    },
  }`;
  writeFileSync(file, text.replaceAll("\n", "\r\n"));
  const { ask } = connected(t, file, { env: { API_KEY: "$&" } });
  assert.deepEqual(
    [await ask("word"), await ask("word", "t")],
    ["plum", "$& pear fig http://x/*,}"],
  );
  await assert.rejects(ask("word", "u"), /mcp.json:8:25: "command" must be a string$/);
});

test("a broken entry names its cause but no secret, and fails no other", async (t) => {
  const secret = variable("SECRET");
  const broken = {
    unset: [{ command: variable("GONE") }, /the variable GONE is not set$/],
    missing: [{ command: `./${secret}` }, /spawn \.\/\$\{SECRET\} ENOENT$/],
    empty: [null, /expected a "command"/],
    password: [{ url: `http://me:${secret}@127.0.0.1` }, /no user or password$/],
    header: [{ url: "http://127.0.0.1", headers: { Key: `${secret}\nx` } }, /header Key has a/],
    misspelt: [{ ...local, requireApproval: true }, /must be spelt "requiresApproval"$/],
    guard: [{ ...local, disabledTools: "wipe" }, /must be a list of tool names$/],
  };
  const entries = Object.entries(broken).map(([name, [entry]]) => [name, entry]);
  const mcpServers = { ...Object.fromEntries(entries), s: local, off: { disabled: true } };
  const given = [{ mcpServers }, { env: { SECRET: "hunter2hunter2" } }];
  const { mcp, ask } = connected(t, ...given);
  assert.deepEqual(mcp.names, [...Object.keys(broken), "s"]);
  for (const [name, [, message]] of Object.entries(broken)) {
    await assert.rejects(ask("word", name), message);
  }
  const { runtime } = connected(t, ...given, { mcp: ["s"] });
  const { capabilities } = await runtime.invoke(MCP, { operation: "discover" });
  assert.deepEqual(new Set(capabilities.map(({ server }) => server)), new Set(["s"]));
});

test("what is no MCP file is refused at once", (t) => {
  const file = join(temporaryDirectory(t), "mcp.json");
  assert.throws(() => connectMcp(file), { code: "ENOENT" });
  for (const [text, message] of [
    ["{}", /mcp.json:1:1: expected an object "mcpServers" or "servers"/],
    ['// Mine\n{ "servers": {} "x" }', /mcp.json:2:17: unexpected string/],
    ['{ "servers": { "a": {}, "a": {} } }', /duplicate key a/],
    [Buffer.from("\ufeff{}", "utf16le"), /is not UTF-8 text/],
  ]) {
    writeFileSync(file, text);
    assert.throws(() => connectMcp(file), message);
  }
});
