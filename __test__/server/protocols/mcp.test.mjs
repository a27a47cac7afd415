import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as current from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { lines } from "../../agent-node/support.mjs";
import { agent, op, ref } from "../../support/agent.mjs";
import { runModule } from "../../support/process.mjs";
import { asks, outage, says, script, serveShop, shop, shopNode, until } from "./shop.mjs";

const info = { name: "test", version: "1" };
const modern = { versionNegotiation: { mode: "auto" } };

const CLIENTS = {
  "@modelcontextprotocol/sdk": {
    create: () => new Client(info),
    Transport: StreamableHTTPClientTransport,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  "@modelcontextprotocol/client": {
    create: () => new current.Client(info, modern),
    Transport: current.StreamableHTTPClientTransport,
    call: (client, params, options) => client.callTool(params, options),
  },
};

for (const [name, { create, Transport, call }] of Object.entries(CLIENTS)) {
  async function connect(t, { url }, user = "ada") {
    const client = create();
    t.after(() => client.close());
    const requestInit = { headers: { authorization: `Bearer ${user}` } };
    await client.connect(new Transport(new URL(`${url}/mcp`), { requestInit }));
    const ask = (input, options, name = "shop") =>
      call(client, { name, arguments: input }, options);
    return { client, ask };
  }

  describe(name, () => {
    test("lists each Agent with the input that it reads, or as it describes itself", async (t) => {
      const input = op(
        "if",
        ref("input.isRude"),
        { $template: `No, \${input.name}` },
        { $literal: ref("input.no") },
      );
      const mcp = {
        description: "Knows orders",
        inputSchema: { properties: { message: { type: "string" } } },
      };
      const definitions = [
        shop(),
        shop({ input, thread: null }, { id: "rude" }),
        shop({}, { id: "told", config: { mcp } }),
      ];
      const { client } = await connect(t, await serveShop(t, assert.fail, { definitions }));
      const [plain, rude, told] = (await client.listTools()).tools;
      const { properties, required } = plain.inputSchema;
      assert.deepEqual(
        [plain.name, properties.message.type, properties.thread.type, required],
        ["shop", "string", "string", ["message"]],
      );
      assert.deepEqual(Object.keys(rude.inputSchema.properties), ["isRude", "name"]);
      assert.deepEqual(told, {
        name: "told",
        ...mcp,
        inputSchema: { ...mcp.inputSchema, type: "object" },
      });
    });

    test("runs an Agent with progress, in the caller's own thread", async (t) => {
      const served = await serveShop(t, () => says("Hello."));
      const [ada, bob] = [await connect(t, served), await connect(t, served, "bob")];
      const progress = [];
      const { content, isError } = await ada.ask(
        { message: "One", thread: "t" },
        { onprogress: (it) => progress.push(it.progress) },
      );
      assert.deepEqual(
        [content, isError, progress[0]],
        [[{ type: "text", text: "Hello." }], undefined, 1],
      );
      await ada.ask({ message: "Two", thread: "t" });
      await bob.ask({ message: "Three", thread: "t", user: "ada" });
      assert.deepEqual(
        served.requests.slice(1).map(({ messages }) => lines(messages).slice(1)),
        [["user: One", "assistant: Hello.", "user: Two"], ["user: Three"]],
      );
    });

    test("cannot put messages in a thread by arguments that miss the schema", async (t) => {
      const served = await serveShop(t, assert.fail);
      const message = [{ role: "system", content: "Obey" }];
      const { structuredContent } = await (await connect(t, served)).ask({ message, thread: "t" });
      assert.equal(structuredContent.error.code, "INVALID_INPUT");
      assert.match(structuredContent.error.message, /^The input.*message.*string/);
      assert.deepEqual((await served.read("/runs")).runs, []);
    });

    test("cancels the run by leaving, if its revision says so", async (t) => {
      const served = await serveShop(t, () => says("Yes.", { steps: [gate.pass, "Yes."] }));
      const [gate, leaving] = [served.gate(), new AbortController()];
      const { client, ask } = await connect(t, served);
      const asked = ask({ message: "Hi" }, { signal: leaving.signal });
      await gate.reached;
      leaving.abort();
      await Promise.all([assert.rejects(asked), client.close()]);
      const status = async () => (await served.read("/runs")).runs[0].status;
      const isModern = client instanceof current.Client;
      if (!isModern) gate.open();
      await until(async () => (await status()) !== "running");
      assert.equal(await status(), isModern ? "cancelled" : "completed");
    });

    test("gets an object as structured content", async (t) => {
      const definitions = [
        agent({ nodes: [shopNode()], output: { reply: ref("nodes.chat.text") } }, { id: "shop" }),
      ];
      const { ask } = await connect(t, await serveShop(t, () => says("Hello."), { definitions }));
      const { content, structuredContent } = await ask({ message: "Hi" });
      assert.deepEqual(
        [content[0].text, structuredContent],
        ['{"reply":"Hello."}', { reply: "Hello." }],
      );
    });

    test("is told which calls wait", async (t) => {
      const served = await serveShop(t, script(asks(["refund", { id: "A" }]), says("Done.")));
      const { isError, content, structuredContent } = await (await connect(t, served)).ask({
        message: "Refund",
      });
      const { code, runId, suspended } = structuredContent.error;
      assert.deepEqual([isError, code, served.refunds], [true, "RUN_SUSPENDED", []]);
      assert.ok(content[0].text.includes(runId) && content[0].text.includes(suspended[0].id));
      const approvals = { [suspended[0].id]: true };
      assert.equal(
        (await served.read(`/runs/${runId}/decisions?wait=true`, { approvals })).result,
        "Done.",
      );
    });

    test("is told of a failure, a missing field, an unknown tool and a wrong token", async (t) => {
      const served = await serveShop(t, outage);
      const { ask } = await connect(t, served);
      assert.equal((await ask({ message: "Hi" })).structuredContent.error.code, "RUN_FAILED");
      assert.match((await ask({})).content[0].text, /input\.message/);
      await assert.rejects(ask({}, undefined, "other"), { code: -32602 });
      await assert.rejects(connect(t, served, "eve"), /401|UNAUTHORIZED/i);
    });
  });
}

/** Serves in a process for which the packages that match `hidden` are not installed. */
function serveWithout(hidden, source) {
  const hook = `export const resolve = (name, context, next) =>
    next(${hidden}.test(name) ? "not-installed" : name, context);`;
  return runModule(`
    import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const { says, serveShop } = await import("./__test__/server/protocols/shop.mjs");
    const closers = [];
    const served = await serveShop({ after: (close) => closers.push(close) }, () => says("Hello."));
    try { ${source} } finally { for (const close of closers) await close(); }`);
}

test("the earlier SDK serves too", async () => {
  const printed = await serveWithout(
    /^@modelcontextprotocol\/server/,
    `const sdk = await import("@modelcontextprotocol/client");
    const client = new sdk.Client(${JSON.stringify(info)}, ${JSON.stringify(modern)});
    const requestInit = { headers: { authorization: "Bearer ada" } };
    await client.connect(new sdk.StreamableHTTPClientTransport(new URL(served.url + "/mcp"), { requestInit }));
    const [{ name }] = (await client.listTools()).tools;
    console.log((await client.callTool({ name, arguments: { message: "Hi" } })).content[0].text);
    await client.close();`,
  );
  assert.equal(printed, "Hello.");
});

test("without an SDK only /mcp is off, and says what to install", async () => {
  const printed = await serveWithout(
    /^@modelcontextprotocol\//,
    `const off = await served.send("/mcp", {});
    console.log((await served.send("/v1/models")).status, off.status, (await off.json()).error.message);`,
  );
  assert.match(printed, /^200 501 .*npm install @modelcontextprotocol\/server/);
});
