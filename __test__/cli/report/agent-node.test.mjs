// An agent node on the page of `ditto report`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createInteractionWorker, McpRegistry } from "@codesoul-co/ditto";
import { asks, chat, says, script, tool } from "../../agent-node/support.mjs";
import { agent, node } from "../../support/agent.mjs";
import { skipWithoutBrowser } from "../../support/browser.mjs";
import { recording } from "./support.mjs";

test("each call is in order, and counts for its tool, its model or its sub-agent's node", {
  skip: skipWithoutBrowser(),
}, async (t) => {
  const clerk = { graph: "clerk", description: "Files", inputSchema: { type: "object" } };
  const definition = agent(
    { nodes: [chat({ tools: ["look", "pay", "idle", "wiki/*", clerk] })] },
    { graphs: { clerk: { nodes: [node("file")] } } },
  );
  const mcp = new McpRegistry();
  mcp.register("wiki", {
    listTools: async () => ({ tools: [{ name: "find", inputSchema: { type: "object" } }] }),
    callTool: async () => ({ content: [{ type: "text", text: "found" }] }),
  });
  const tools = ["look", "pay", "idle"].map((name) =>
    tool(name, () => "ok", { requiresApproval: name === "pay" }),
  );
  const invoke = script(
    asks(["look"], ["look"]),
    asks(["clerk"]),
    asks(["find"]),
    asks(["pay"]),
    says("Done"),
  );
  const { run, open } = await recording(t, definition, {
    provider: { invoke },
    workers: { interaction: createInteractionWorker({ tools, mcp }) },
    sandbox: { tools: ["*"], mcp: ["*"] },
  });
  await assert.rejects(run("Hello"), { name: "AgentSuspendedError" });
  const { boxes, rows, box, amount, heading, region } = await open();
  assert.deepEqual(await boxes(), [
    "chat: awaits approval",
    "look: succeeded",
    "pay: awaits approval",
    "idle: not called",
    "wiki/*: succeeded",
    "clerk: succeeded",
    "file: succeeded",
  ]);
  const names = (await rows()).map((row) => row.replace(/^chat:|: .*/g, ""));
  assert.equal(`${names}`, "tools,mcp,1,look,look,2,file,3,wiki:find,4,pay");
  assert.deepEqual([await amount("chat"), await amount("chat:look")], ["4×", "2×"]);
  await box("chat:clerk").click();
  assert.match(await heading(), /chat:2:clerk:file$/);
  await box("chat").click();
  await region("Timeline").getByText("chat:2", { exact: true }).click();
  const said = await region("Conversation").locator(".message > header").allTextContents();
  assert.equal(
    `${said.map((it) => it.trim())}`,
    "User,Assistant,Tool result look,Tool result look,Reply",
  );
});
