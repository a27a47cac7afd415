// Why a vendor refused, in the further fields of an error.

import assert from "node:assert/strict";
import { test } from "node:test";
import { nativeFetch } from "@codesoul-co/ditto/backends";
import { listen } from "../support/http.mjs";
import { reasoningWith } from "../support/models.mjs";
import { hello, sse, stubbed } from "./support.mjs";

const CHAT = "openai-compatible";
const errorOf = async (provider) => (await reasoningWith(provider).sample(hello)).error;
const refusing = (status, body, options, headers) =>
  stubbed(CHAT, () => Response.json(body, { status, headers }), options);

for (const [client, fetch] of Object.entries({ fetch: globalThis.fetch, nativeFetch })) {
  test(`${client}: the code, parameter, request id and message reach INFER's result`, async (t) => {
    const vendor = { code: "unsupported_parameter", param: "seed", message: "No seeds." };
    const baseUrl = await listen(t, (_, response) =>
      response.writeHead(400, { "x-request-id": "req_7" }).end(JSON.stringify({ error: vendor })),
    );
    const { sample } = reasoningWith(stubbed(CHAT, undefined, { baseUrl, fetch }));
    const expected = {
      code: "PROVIDER_HTTP_ERROR",
      message: "Model provider returned HTTP 400",
      status: 400,
      vendor: { ...vendor, requestId: "req_7" },
    };
    assert.deepEqual((await sample(hello)).error, expected);
    let last;
    for await (const event of sample.stream(hello)) last = event;
    assert.deepEqual(last.result.error, expected);
  });

  test(`${client}: a broken connection is named by its code`, async (t) => {
    const baseUrl = await listen(t, (request) => request.socket.destroy());
    const { code, category, cause } = await errorOf(stubbed(CHAT, undefined, { baseUrl, fetch }));
    assert.deepEqual([code, category], ["EXECUTION_FAILED", "unavailable"]);
    assert.match(cause, /^[A-Z_]+$/);
  });
}

test("a category tells what the caller can do", async () => {
  for (const [status, error, expected] of [
    [400, { code: "context_length_exceeded" }, "context_length"],
    [
      400,
      { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8" },
      "context_length",
    ],
    [
      400,
      { status: "INVALID_ARGUMENT", message: "The input token count (9) exceeds the maximum" },
      "context_length",
    ],
    [429, {}, "rate_limit"],
    [429, { code: "insufficient_quota" }, "quota"],
    [402, {}, "quota"],
    [401, {}, "authentication"],
    [400, { details: [{ reason: "API_KEY_INVALID" }] }, "authentication"],
    [400, { code: "content_filter" }, "content_filter"],
    [400, { code: "tool_use_failed" }, "malformed_call"],
    [529, {}, "unavailable"],
    [200, { code: 429, message: "upstream busy" }, "rate_limit"],
    [400, { message: "Bad request" }, undefined],
  ]) {
    assert.equal(
      (await errorOf(refusing(status, { error }))).category,
      expected,
      JSON.stringify(error),
    );
  }
});

test("an error amid a stream, and a reply that ends in one, have their reasons too", async () => {
  const overloaded = stubbed(
    "anthropic",
    () => new Response(sse({ type: "error", error: { type: "overloaded_error" } })),
  );
  await assert.rejects(overloaded.stream(hello).next(), {
    code: "MODEL_ERROR",
    category: "unavailable",
    vendor: { code: "overloaded_error" },
  });
  for (const [body, code, category] of [
    [{ promptFeedback: { blockReason: "SAFETY" } }, "SAFETY", "content_filter"],
    [
      { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] },
      "MALFORMED_FUNCTION_CALL",
      "malformed_call",
    ],
  ]) {
    const error = await errorOf(stubbed("gemini", () => Response.json(body)));
    assert.deepEqual(
      [error.code, error.vendor, error.category],
      ["MODEL_ERROR", { code }, category],
    );
  }
});

test("the vendor's words are one short line without secrets, and a proxy's page is left out", async () => {
  const options = {
    apiKey: "first-secret",
    headers: { "x-team": "second-secret" },
    query: { key: "third-secret" },
  };
  const message = `first-secret second-secret third-secret sk-proj-abcdef123456\n\x1b[2J${"x".repeat(5000)}`;
  const { vendor } = await errorOf(refusing(401, { error: { message } }, options));
  assert.match(vendor.message, /^(\*\*\* ){4} \[2Jx{900,1000}…$/);
  assert.equal(
    (await errorOf(stubbed(CHAT, () => new Response("<p>cookie</p>", { status: 502 })))).vendor,
    undefined,
  );
});

test("a wait that the body asks for is read", async () => {
  for (const [error, expected] of [
    [{ details: [{ retryDelay: "4s" }] }, 4000],
    [{ message: "Please try again in 1m2.5s." }, 62_500],
    [{ message: "Please try again in 20ms." }, 20],
  ]) {
    assert.equal((await errorOf(refusing(429, { error }))).retryAfterMs, expected);
  }
});

test("a spent quota is not retried, though a rate limit is", async () => {
  for (const [code, attempts] of [
    ["insufficient_quota", 1],
    ["rate_limit_exceeded", 3],
  ]) {
    const provider = refusing(429, { error: { code } }, { retry: { maxAttempts: 3, delayMs: 1 } });
    await errorOf(provider);
    assert.equal(provider.requests.length, attempts);
  }
});

test("a refusal whose body never ends is told without it", async () => {
  const provider = stubbed(CHAT, () => new Response(new ReadableStream(), { status: 400 }));
  assert.equal((await errorOf(provider)).status, 400);
});
