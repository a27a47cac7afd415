// The HTTP embedding provider, against a loopback server that plays the vendor.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { createHttpEmbeddingProvider, embeddingConfigFromEnv } from "@codesoul-co/ditto-retrieval";
import { listen } from "../support/http.mjs";
import { failure, invalidInput, itself } from "./support.mjs";

const input = { contents: ["one", 'two "😀"'], purpose: "document" };
const allowing = { assert() {} };
const entry = (index, embedding = [index]) => ({ index, embedding });
const replying = (data) => (response) => response.end(JSON.stringify({ data }));

/** Gives a provider on a server that has `respond` answer, and the requests that it gets. */
async function serve(t, respond, options) {
  const requests = [];
  const origin = await listen(t, async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    respond(response);
  });
  const { embed } = createHttpEmbeddingProvider({
    baseUrl: `${origin}/v1/`,
    model: "small",
    sandbox: allowing,
    ...options,
  });
  return { embed, requests, origin };
}

test("one permitted request is sent, and vectors come back by index", async (t) => {
  const sandbox = { assert: t.mock.fn() };
  const options = { apiKey: "key", sandbox, timeoutMs: 2 ** 31 - 1 };
  const { embed, requests, origin } = await serve(t, replying([entry(1), entry(0)]), options);
  assert.deepEqual(await embed({ ...input, contents: [] }), []);
  assert.deepEqual(await embed(input), [[0], [1]]);
  assert.deepEqual(
    sandbox.assert.mock.calls.map((call) => call.arguments),
    [["network", origin]],
  );
  assert.deepEqual(
    requests.map(({ url, headers, body }) => [url, headers.authorization, body]),
    [
      [
        "/v1/embeddings",
        "Bearer key",
        JSON.stringify({ model: "small", input: input.contents, encoding_format: "float" }),
      ],
    ],
  );
});

test("the host's fetch is used: the option, or the global as it is at the call", async (t) => {
  const answer = async () => Response.json({ data: [entry(0), entry(1)] });
  const own = t.mock.fn(answer);
  const viaOption = await serve(t, () => assert.fail(), { fetch: own, apiKey: "" });
  const viaGlobal = await serve(t, () => assert.fail());
  const global = t.mock.method(globalThis, "fetch", answer);
  await viaOption.embed(input);
  await viaGlobal.embed(input);
  assert.deepEqual([own.mock.callCount(), global.mock.callCount()], [1, 1]);
  const [url, { signal, body, ...rest }] = own.mock.calls[0].arguments;
  assert.equal(url, `${viaOption.origin}/v1/embeddings`);
  assert.ok(signal instanceof AbortSignal && typeof body === "string");
  assert.deepEqual(rest, {
    method: "POST",
    redirect: "error",
    headers: { "content-type": "application/json" },
  });
});

test("nothing is sent for blank content or without permission", async (t) => {
  const { embed, requests } = await serve(t, () => assert.fail(), {
    sandbox: { assert: () => assert.fail() },
  });
  await assert.rejects(
    embed({ ...input, contents: ["a", " "] }),
    invalidInput("HTTP embedding requires nonempty strings"),
  );
  await assert.rejects(
    embed(input),
    failure("PERMISSION_DENIED", "Embedding endpoint is not permitted"),
  );
  assert.deepEqual(requests, []);
});

test("an index may be left out where it is zero, or everywhere", async (t) => {
  for (const data of [
    [entry(1), { embedding: [0] }],
    [{ embedding: [0] }, { embedding: [1] }],
  ]) {
    const { embed } = await serve(t, replying(data));
    assert.deepEqual(await embed(input), [[0], [1]]);
  }
});

test("a bad reply has a code of its own, quotes nothing and is not retried", async (t) => {
  const failed = failure("BACKEND_ERROR", "Embedding request failed");
  const badIndex = failure("INVALID_EMBEDDING", "Invalid embedding response index");
  for (const [respond, expected] of [
    [
      (response) => response.writeHead(429).write("secret"),
      failure("BACKEND_ERROR", "Embedding provider returned HTTP 429"),
    ],
    [(response) => response.writeHead(307, { location: "/elsewhere" }).end(), failed],
    [(response) => response.end("secret"), failed],
    [(response) => response.destroy(), failed],
    [replying([entry(0)]), failure("INVALID_EMBEDDING", "Invalid embedding response count")],
    ...[entry(0), entry(2), entry("1"), null].map((second) => [
      replying([entry(0), second]),
      badIndex,
    ]),
    [replying([entry(0), entry(1, [1, 2])]), { code: "RETRIEVAL_INVALID_EMBEDDING" }],
  ]) {
    const { embed, requests } = await serve(t, respond);
    await assert.rejects(embed(input), expected);
    assert.equal(requests.length, 1);
  }
});

test("a reply that never ends is given up at the limit", async () => {
  const piece = new Uint8Array(1 << 24);
  let wasCancelled = false;
  const endless = new ReadableStream({
    pull: (controller) => controller.enqueue(piece),
    cancel: () => (wasCancelled = true),
  });
  const options = { baseUrl: "http://model.test", model: "small", sandbox: allowing };
  const { embed } = createHttpEmbeddingProvider({ ...options, fetch: () => new Response(endless) });
  await assert.rejects(embed(input), failure("BACKEND_ERROR", "Embedding reply exceeds 256 MiB"));
  assert.ok(wasCancelled);
});

test("a stalled body ends at the deadline, or with the caller's abort reason", async (t) => {
  const stalled = await serve(t, (response) => response.write("{"), { timeoutMs: 50 });
  await assert.rejects(stalled.embed(input), failure("TIMEOUT", "Embedding request timed out"));
  const controller = new AbortController();
  const { embed } = await serve(t, () => controller.abort("stop"));
  await assert.rejects(embed(input, { signal: controller.signal }), itself("stop"));
});

test("a bad configuration is refused by the factory", () => {
  const create = (change) => () =>
    createHttpEmbeddingProvider({
      baseUrl: "http://127.0.0.1",
      model: "m",
      sandbox: allowing,
      ...change,
    });
  assert.throws(create({ baseUrl: "not a URL" }), TypeError);
  for (const change of [
    ...["ftp://127.0.0.1", "http://u:p@127.0.0.1", "http://127.0.0.1/?a", "http://127.0.0.1/#"].map(
      (baseUrl) => ({ baseUrl }),
    ),
    { model: undefined },
    { timeoutMs: 0 },
    { timeoutMs: 2 ** 31 },
  ]) {
    assert.throws(create(change), invalidInput("Invalid embedding provider configuration"));
  }
});

test("the configuration is read from three variables", () => {
  const read = (BASE_URL, MODEL, API_KEY) => {
    const named = Object.entries({ BASE_URL, MODEL, API_KEY }).map(([name, value]) => [
      `DITTO_WORKER_RETRIEVAL_EMBEDDING_${name}`,
      value,
    ]);
    return embeddingConfigFromEnv(Object.fromEntries(named));
  };
  assert.deepEqual(read("url", "m", "key"), { baseUrl: "url", model: "m", apiKey: "key" });
  assert.deepEqual(read("url", "m", ""), { baseUrl: "url", model: "m" });
  assert.throws(
    () => read("url", ""),
    invalidInput("Missing retrieval embedding endpoint or model"),
  );
});
