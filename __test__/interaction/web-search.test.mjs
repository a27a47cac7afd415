import assert from "node:assert/strict";
import { test } from "node:test";
import { createWebSearchTool, Sandbox } from "@codesoul-co/ditto";
import { callTool, interactionRuntime } from "./support.mjs";

const origin = "https://search.test";
const hit = { title: "t", url: "https://a.test/", snippet: "" };
const services = { sandbox: new Sandbox(".", { network: [origin] }) };
const searching = (search, args = { query: "q" }, signal = undefined) =>
  createWebSearchTool({ provider: { origin, search } }).execute(args, { services, signal });

test("a provider's origin is normalised for the permission, and must be no more", async (t) => {
  const create = (origin) => createWebSearchTool({ provider: { origin, search: assert.fail } });
  const runtime = interactionRuntime(t, { tools: [create("HTTPS://Search.Test:443/")] });
  await assert.rejects(callTool(runtime, "web_search", { query: "q" }), {
    message: `Permission denied: network:${origin}`,
  });
  assert.throws(() => create("search.test"), { name: "TypeError", code: "ERR_INVALID_URL" });
  for (const bad of [
    "ftp://a.test",
    "https://u@a.test",
    `${origin}/v1`,
    `${origin}?q`,
    `${origin}#f`,
  ]) {
    assert.throws(() => create(bad), { message: "Invalid web search provider origin" });
  }
});

test("the tool describes and checks its arguments", async () => {
  const tool = createWebSearchTool({ provider: { origin } });
  assert.deepEqual([tool.effects, tool.requiresApproval], [["network"], false]);
  assert.deepEqual(tool.inputSchema, {
    type: "object",
    additionalProperties: false,
    properties: {
      query: { type: "string", minLength: 1, maxLength: 600 },
      limit: { type: "integer", minimum: 1, maximum: 20, default: 5 },
    },
    required: ["query"],
  });
  tool.validate({ query: "word ".repeat(75), limit: null });
  for (const [args, message] of [
    [{ page: 2 }, "Unexpected web_search argument"],
    ...[" ", "a\nb", "a".repeat(601), "a ".repeat(76)].map((query) => [
      { query },
      /^query must be/,
    ]),
    [{ query: "q", limit: 21 }, "limit must be an integer from 1 to 20"],
  ]) {
    assert.throws(() => tool.validate(args), { message });
    await assert.rejects(searching(assert.fail, args), { message });
  }
});

test("results are tidied, and become references", async (t) => {
  const search = t.mock.fn(() => [
    { title: " A\n b ", url: "HTTP://A.test", snippet: "c\u00a0 d" },
  ]);
  assert.deepEqual(await searching(search, { query: " q " }), {
    status: "success",
    structuredContent: {
      query: "q",
      results: [{ title: "A b", url: "http://a.test/", snippet: "c d" }],
      truncated: false,
    },
    references: [{ uri: "http://a.test/" }],
  });
  assert.deepEqual(search.mock.calls[0].arguments, [{ query: "q", limit: 5 }, {}]);
  assert.equal(search.mock.calls[0].this.origin, origin);
});

test("too many results, or too long a text, mark the outcome as truncated", async () => {
  for (const [reply, result, truncated] of [
    [[hit, "never examined"], hit, true],
    [[{ ...hit, title: "😀".repeat(256) }], { ...hit, title: "😀".repeat(256) }, false],
    [[{ ...hit, title: "😀".repeat(257) }], { ...hit, title: "😀".repeat(256) }, true],
    [[{ ...hit, snippet: "s".repeat(2049) }], { ...hit, snippet: "s".repeat(2048) }, true],
  ]) {
    const { structuredContent } = await searching(() => reply, { query: "q", limit: 1 });
    assert.deepEqual(structuredContent, { query: "q", results: [result], truncated });
  }
});

test("a provider's failure is an outcome that tells nothing of it", async () => {
  const changes = [
    { title: " " },
    { snippet: "\0" },
    { url: "file:///a" },
    { url: "http://u@a.test" },
  ];
  for (const search of [
    () => Promise.reject(new Error("key 123")),
    () => ({}),
    () => [null],
    ...changes.map((change) => () => [hit, { ...hit, ...change }]),
  ]) {
    assert.deepEqual(await searching(search), {
      status: "failed",
      error: { code: "WEB_SEARCH_FAILED", message: "Web search provider failed", retryable: false },
    });
  }
});

test("an abort before or during the search cancels it", async (t) => {
  const controller = new AbortController();
  const search = t.mock.fn((_, { signal }) => {
    controller.abort();
    signal.throwIfAborted();
  });
  for (const moment of ["during", "before"]) {
    const { status, error } = await searching(search, undefined, controller.signal);
    assert.deepEqual([status, error.code], ["cancelled", "WEB_SEARCH_CANCELLED"], moment);
  }
  assert.equal(search.mock.callCount(), 1);
});
