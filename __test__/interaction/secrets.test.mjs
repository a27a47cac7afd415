// Secrets that no pattern finds, as when a service quotes the key that it has refused.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createHttpProvider, Sandbox } from "@codesoul-co/ditto";
import { interactionRuntime, tool } from "./support.mjs";

const SECRET = "plain-looking-words";
const call = { id: "c1", name: "pay", arguments: {} };

function setVariable(t, name, value) {
  process.env[name] = value;
  t.after(() => delete process.env[name]);
}

const resultOf = (t, execute) =>
  interactionRuntime(t, { tools: [tool("pay", { execute })] }).invoke("INTERACTION.ACT.TOOL", {
    call,
    reportMistakes: true,
  });
const messageOf = async (t, thrown) =>
  (await resultOf(t, () => Promise.reject(thrown))).error.message;

test("the value of a secret variable is hidden in whatever a tool throws", async (t) => {
  assert.equal(await messageOf(t, SECRET), SECRET);
  setVariable(t, "SHOP_API_KEY", `${SECRET}\r`);
  setVariable(t, "SHOP_PASSWD", `${SECRET}-and-more`);
  setVariable(t, "SHOP_NAME", "corner-shop");
  setVariable(t, "SHOP_TOKEN", "of");
  const text = `corner-shop: one of ${SECRET}, ${SECRET}-and-more`;
  for (const thrown of [text, new Error(text)])
    assert.equal(await messageOf(t, thrown), "corner-shop: one of [redacted], [redacted]");
  assert.doesNotMatch(await messageOf(t, `${"x".repeat(500)} ${SECRET} and so on`), /plain/);
});

test("so it is in all of a failed result, but in no successful one", async (t) => {
  setVariable(t, "SHOP_API_KEY", SECRET);
  const payloads = { content: `No ${SECRET}`, structuredContent: { sent: [SECRET], tries: 1 } };
  const error = { code: "REFUSED", message: `Refused ${SECRET}` };
  assert.deepEqual(await resultOf(t, () => ({ status: "failed", error, ...payloads })), {
    callId: "c1",
    source: "pay",
    status: "failed",
    error: { code: "REFUSED", message: "Refused [redacted]" },
    content: "No [redacted]",
    structuredContent: { sent: ["[redacted]"], tries: 1 },
  });
  const { content } = await resultOf(t, () => ({ status: "success", ...payloads }));
  assert.equal(content, payloads.content);
});

test("and in what an MCP server says of a failure", async (t) => {
  setVariable(t, "SHOP_API_KEY", SECRET);
  for (const callTool of [
    async () => ({ isError: true, content: [{ type: "text", text: `No ${SECRET}` }] }),
    async () => ({ isError: true, content: `No ${SECRET}` }),
    () => Promise.reject(Object.assign(new Error(`No ${SECRET}`), { code: -32602 })),
  ]) {
    const runtime = interactionRuntime(t, { mcp: { shop: { callTool } } });
    const input = { operation: "invoke", server: "shop", call, reportMistakes: true };
    const output = await runtime.invoke("INTERACTION.ACT.MCP", input);
    assert.match(JSON.stringify(output), /"No \[redacted]"/);
  }
});

test("a provider's key is hidden though no variable has it", async (t) => {
  const [apiKey, sandbox] = ["fetched-from-a-vault", new Sandbox(".", {})];
  createHttpProvider({ preset: "openai", apiKey, sandbox });
  assert.equal(await messageOf(t, new Error(`Refused ${apiKey}`)), "Refused [redacted]");
});
