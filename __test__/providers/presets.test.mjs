// Presets, and the options of a request that each vendor spells its own way.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createDitto,
  createHttpProvider,
  createInfer,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { anywhere, bodyFor, hello, lookup, REPLIES, requestFor, toolRound } from "./support.mjs";

const CHAT = "openai-compatible";
const RESPONSES = "openai-responses";
const chatBody = (preset, input) => bodyFor(CHAT, input, { preset });
const environment = (fields) => ({
  DITTO_SHARED_PROVIDERS: "main",
  ...Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [`DITTO_SHARED_PROVIDER_MAIN_${key}`, value]),
  ),
});

test("a preset and a key give the URL, the protocol and the permission", async (t) => {
  for (const [PRESET, kind, expected] of [
    ["openai", RESPONSES, "https://api.openai.com/v1/responses"],
    ["Anthropic", "anthropic", "https://api.anthropic.com/v1/messages"],
    [
      "gemini",
      "gemini",
      "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
    ],
    ["deepseek", CHAT, "https://api.deepseek.com/chat/completions"],
    ["groq", CHAT, "https://api.groq.com/openai/v1/chat/completions"],
    ["ollama", CHAT, "http://127.0.0.1:11434/v1/chat/completions"],
  ]) {
    const fetch = t.mock.method(globalThis, "fetch", async () => Response.json(REPLIES[kind]));
    const runtime = createDitto({
      config: loadRuntimeConfig(environment({ PRESET, API_KEY: "key" })),
    });
    const { output } = await createInfer({ runtime }).reasoning.sample(hello);
    assert.deepEqual([output.message.content, fetch.mock.calls[0].arguments[0]], ["ok", expected]);
    fetch.mock.restore();
    await runtime.close();
  }
});

test("a preset widens neither a host's sandbox nor the policy of a provider that only has its name", async (t) => {
  const fetch = t.mock.method(globalThis, "fetch", async () => Response.json({}));
  const config = loadRuntimeConfig(environment({ PRESET: "groq" }));
  const runtime = createDitto({ config, sandbox: { tools: ["lookup"] } });
  t.after(() => runtime.close());
  const { error } = await createInfer({ runtime }).reasoning.sample(hello);
  assert.deepEqual(
    [error.message, fetch.mock.callCount()],
    ["Permission denied: network:https://api.groq.com", 0],
  );
  const named = loadRuntimeConfig({ DITTO_SHARED_PROVIDERS: "groq" });
  assert.deepEqual([named.providers.groq.preset, named.sandbox.network], [undefined, []]);
});

test("an unknown preset, and one that lacks its URL, are refused", () => {
  assert.throws(
    () => loadRuntimeConfig(environment({ PRESET: "grok" })),
    /main has an unknown preset/,
  );
  assert.throws(
    () => loadRuntimeConfig(environment({ PRESET: "azure" })),
    /needs \w+_MAIN_BASE_URL/,
  );
  assert.throws(
    () => createHttpProvider({ preset: "grok", sandbox: anywhere }),
    /one of openai, azure/,
  );
  assert.throws(
    () => createHttpProvider({ preset: "azure", sandbox: anywhere }),
    /needs a baseUrl/,
  );
});

test("Azure takes its key in a header of its own, and a query is encoded", async () => {
  const options = { preset: "azure", apiKey: "key", query: { "api-version": "a&b" } };
  const { url, headers } = await requestFor(RESPONSES, {}, options);
  assert.equal(url, "http://127.0.0.1/v1/responses?api-version=a%26b");
  assert.deepEqual(headers, { "content-type": "application/json", "api-key": "key" });
});

test("Mistral gets its own field names, and ids of nine letters and digits", async () => {
  const generation = { maxTokens: 9, seed: 7 };
  const body = await chatBody("mistral", {
    generation,
    messages: toolRound,
    actions: [lookup],
    toolChoice: "required",
  });
  assert.deepEqual([body.max_tokens, body.random_seed, body.tool_choice], [9, 7, "any"]);
  assert.match(body.messages[2].tool_calls[0].id, /^[a-z0-9]{9}$/i);
  assert.equal(body.messages[3].tool_call_id, body.messages[2].tool_calls[0].id);
});

test("DeepSeek gets reasoning on every assistant turn, and its schema in words", async () => {
  const body = await chatBody("deepseek", {
    messages: toolRound,
    outputFormat: { schema: { type: "object" } },
  });
  assert.equal(body.messages.find(({ role }) => role === "assistant").reasoning_content, "");
  assert.deepEqual(body.response_format, { type: "json_object" });
  assert.match(body.messages[0].content, /JSON Schema.*\{"type":"object"\}/s);
});

test("a tool choice is sent in each protocol's terms, and only beside tools", async () => {
  const named = { name: "lookup" };
  const gemini = (functionCallingConfig) => ({ functionCallingConfig });
  for (const [kind, field, forRequired, forNamed] of [
    [CHAT, "tool_choice", "required", { type: "function", function: named }],
    [RESPONSES, "tool_choice", "required", { type: "function", ...named }],
    ["anthropic", "tool_choice", { type: "any" }, { type: "tool", ...named }],
    [
      "gemini",
      "toolConfig",
      gemini({ mode: "ANY" }),
      gemini({ mode: "ANY", allowedFunctionNames: ["lookup"] }),
    ],
  ]) {
    const sent = async (toolChoice, actions = [lookup]) =>
      (await bodyFor(kind, { toolChoice, actions }))[field];
    assert.deepEqual([await sent("required"), await sent(named)], [forRequired, forNamed]);
    assert.deepEqual([await sent(undefined), await sent("none", [])], [undefined, undefined]);
    await assert.rejects(sent({ name: "other" }), /toolChoice.name must be one of the actions/);
  }
});

test("reasoning effort goes where the vendor and the model want it", async () => {
  for (const [kind, preset, model, reasoningEffort, expected] of [
    [CHAT, undefined, "m", "low", { reasoning_effort: "low" }],
    [CHAT, "openrouter", "m", "low", { reasoning: { effort: "low" } }],
    [
      CHAT,
      "deepseek",
      "m",
      "none",
      { thinking: { type: "disabled" }, reasoning_effort: undefined },
    ],
    [CHAT, "qwen", "m", "low", { enable_thinking: true, thinking_budget: 2048 }],
    [RESPONSES, undefined, "m", "high", { reasoning: { effort: "high" } }],
    [
      "anthropic",
      undefined,
      "claude-opus-4-6",
      "high",
      { thinking: { type: "adaptive" }, output_config: { effort: "high" } },
    ],
    [
      "anthropic",
      undefined,
      "claude-haiku-4-5",
      "medium",
      { thinking: { type: "enabled", budget_tokens: 8192 }, max_tokens: 12288 },
    ],
    ["gemini", undefined, "gemini-3-pro", "xhigh", { thinkingConfig: { thinkingLevel: "HIGH" } }],
    ["gemini", undefined, "gemini-2.5-pro", "low", { thinkingConfig: { thinkingBudget: 2048 } }],
  ]) {
    const body = await bodyFor(
      kind,
      { model: { model }, generation: { reasoningEffort } },
      { preset },
    );
    const fields = body.generationConfig ?? body;
    for (const key of Object.keys(expected))
      assert.deepEqual(fields[key], expected[key], `${preset ?? kind} ${key}`);
  }
});

test("the prompt cache is asked for only where it must be", async () => {
  const input = { generation: { promptCache: true } };
  assert.deepEqual((await bodyFor("anthropic", input)).cache_control, { type: "ephemeral" });
  assert.deepEqual((await chatBody("openrouter", input)).cache_control, { type: "ephemeral" });
  assert.deepEqual(await bodyFor(CHAT, input), await bodyFor(CHAT, {}));
});

test("a vendor's own tools follow ours, and an action of the same name is not declared twice", async () => {
  const bash = { type: "bash_20250124", name: "bash" };
  const actions = [lookup, { name: "bash", inputSchema: {} }];
  const { tools } = await bodyFor("anthropic", {
    model: { model: "m", vendorTools: [bash] },
    actions,
  });
  assert.deepEqual(tools, [
    { name: "lookup", description: "", input_schema: lookup.inputSchema },
    bash,
  ]);
});
