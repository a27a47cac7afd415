// Retries, the concurrency limit and extra headers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { createHttpProvider, createRuntimeServices, loadRuntimeConfig } from "@codesoul-co/ditto";
import { listen } from "../support/http.mjs";
import { anywhere, call, drain, hello, REPLIES, requestFor, sse, stubbed } from "./support.mjs";

const KIND = "openai-compatible";
const retry = { maxAttempts: 3, delayMs: 1 };
const ok = () => Response.json(REPLIES[KIND]);
const refuse = (status, headers) => () => new Response("secret", { status, headers });
const piece = sse({ choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] });

/** A provider that is answered by each of `responses` in turn, and then by the last. */
function answeredBy(responses, options) {
  let next = 0;
  return stubbed(KIND, () => responses[Math.min(next++, responses.length - 1)](), options);
}

test("a dropped connection, a timeout and a 429 are retried with the same request", async (t) => {
  const answers = [
    (response) => response.destroy(),
    () => {},
    (response) => response.writeHead(429).end(),
  ];
  const succeed = (response) => response.end(JSON.stringify(REPLIES[KIND]));
  const bodies = [];
  const baseUrl = await listen(t, async (request, response) => {
    bodies.push((await request.toArray()).join(""));
    (answers.shift() ?? succeed)(response);
  });
  const options = { retry: { maxAttempts: 20, delayMs: 1 }, timeoutMs: 500 };
  const provider = createHttpProvider({ kind: KIND, baseUrl, sandbox: anywhere, ...options });
  assert.equal((await provider.invoke(hello, call())).message.content, "ok");
  // On a busy machine, a good answer can time out too.
  assert.deepEqual([answers.length, bodies.length >= 4, new Set(bodies).size], [0, true, 1]);
});

for (const [name, status, options, attempts, headers] of [
  ["nothing is retried by default", 429, {}, 1],
  ["a fault of the request is not retried", 400, { retry }, 1],
  ["the last attempt's error is the call's", 503, { retry }, 3],
  ["the server can forbid a retry", 429, { retry }, 1, { "x-should-retry": "false" }],
  ["the server can ask for a retry", 400, { retry }, 3, { "x-should-retry": "true" }],
]) {
  test(name, async () => {
    const provider = answeredBy([refuse(status, headers)], options);
    await assert.rejects(provider.invoke(hello, call()), { code: "PROVIDER_HTTP_ERROR", status });
    assert.equal(provider.requests.length, attempts);
  });
}

for (const [after, maxDelayMs, waitMs] of [
  ["7", 30_000, 7000],
  ["3600", 2000, 1999],
]) {
  test(`Retry-After: ${after} is honoured up to ${maxDelayMs} ms`, async (t) => {
    t.mock.timers.enable({ apis: ["setTimeout"] });
    const responses = [refuse(429, { "retry-after": after }), ok];
    const provider = answeredBy(responses, { retry: { ...retry, maxDelayMs } });
    const reply = provider.invoke(hello, call());
    await turn();
    t.mock.timers.tick(waitMs);
    await turn();
    assert.equal(provider.requests.length, 1);
    t.mock.timers.tick(1);
    assert.equal((await reply).message.content, "ok");
  });
}

test("an abort ends the wait between attempts", async () => {
  const provider = answeredBy([refuse(429, { "retry-after": "20" })], { retry });
  const controller = new AbortController();
  const reply = provider.invoke(hello, controller);
  await turn();
  controller.abort("enough");
  await assert.rejects(reply, (reason) => reason === "enough");
  assert.equal(provider.requests.length, 1);
});

test("a stream is retried until it begins, and never after", async () => {
  const provider = answeredBy([refuse(529), () => new Response(piece)], { retry });
  const events = await drain(provider.stream(hello, call()));
  assert.deepEqual(
    events.map((event) => event.delta ?? event.code),
    ["ok", "INCOMPLETE_MODEL_OUTPUT"],
  );
  assert.equal(provider.requests.length, 2);
});

test("calls past the limit wait in order, and an aborted one gives up its place", async () => {
  const open = [];
  const respond = () => new Promise((resolve) => open.push(resolve));
  const provider = stubbed(KIND, respond, { concurrency: 2 });
  const controllers = [0, 1, 2, 3, 4].map(() => new AbortController());
  const outcomes = Promise.allSettled(
    controllers.map((it, at) => provider.invoke({ ...hello, model: { model: `${at}` } }, it)),
  );
  const sentAfter = async (step) => {
    step();
    await turn();
    return provider.requests.map(({ body }) => JSON.parse(body).model).join("");
  };
  assert.equal(await sentAfter(() => {}), "01");
  assert.equal(await sentAfter(() => controllers[2].abort()), "01");
  assert.equal(await sentAfter(() => open[0](refuse(500)())), "013");
  assert.equal(await sentAfter(() => controllers[1].abort()), "0134");
  for (const resolve of open.slice(2)) resolve(ok());
  assert.deepEqual(
    (await outcomes).map(({ reason, value }) => reason?.name ?? value.finishReason),
    ["InferError", "AbortError", "AbortError", "stop", "stop"],
  );
});

test("a stream holds its slot until it is closed, or aborted while unread", async () => {
  for (const end of [(stream) => stream.return(), (_, controller) => controller.abort()]) {
    const provider = answeredBy([() => new Response(piece), ok], { concurrency: 1 });
    const controller = new AbortController();
    const stream = provider.stream(hello, controller);
    await stream.next();
    const reply = provider.invoke(hello, call());
    await turn();
    assert.equal(provider.requests.length, 1);
    await end(stream, controller);
    assert.equal((await reply).message.content, "ok");
  }
});

test("extra headers are sent in lower case, over the protocol's own", async () => {
  const headers = { "X-Team": "search", "Anthropic-Version": "next" };
  assert.deepEqual((await requestFor("anthropic", {}, { headers })).headers, {
    "content-type": "application/json",
    "anthropic-version": "next",
    "x-team": "search",
  });
});

test("bad options are refused without quoting a secret", () => {
  const uncarried = "headers needs a string that a header can carry for x-key";
  for (const [options, message] of [
    [{ headers: { "x-key": "secret\r\nx-admin: 1" } }, uncarried],
    [{ headers: { "x-key": undefined } }, uncarried],
    [{ headers: { "x-key: secret": "" } }, "headers has a name that is not an HTTP token"],
    [{ headers: { "Content-Length": "1" } }, "headers may not set content-length"],
    [{ headers: new Headers({ "x-key": "secret" }) }, "headers must be a plain object"],
    [{ retry: 3 }, "retry must be an object"],
    [{ retry: {} }, "retry.maxAttempts is out of range"],
    [{ retry: { ...retry, maxDelayMs: -1 } }, "retry.maxDelayMs is out of range"],
    [{ concurrency: 0 }, "concurrency is out of range"],
  ]) {
    assert.throws(() => stubbed(KIND, ok, options), { code: "INVALID_INPUT", message });
  }
});

test("the settings and the environment configure a Runtime's providers", async (t) => {
  const seen = [];
  let open = 0;
  const origin = await listen(t, async ({ headers }, response) => {
    const count = seen.push([headers["x-team"], headers["x-key"], ++open].join());
    await turn();
    open--;
    response.writeHead(count % 3 === 1 ? 429 : 200).end(JSON.stringify(REPLIES[KIND]));
  });
  const env = {
    DITTO_SHARED_PROVIDERS: "local",
    DITTO_SHARED_PROVIDER_LOCAL_BASE_URL: origin,
    DITTO_SHARED_PROVIDER_LOCAL_HEADERS: '{"x-key":"secret"}',
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: origin,
  };
  const local = { retry, concurrency: 1, headers: { "x-team": "search" } };
  const config = loadRuntimeConfig(env, { shared: { providers: { local } } });
  const provider = createRuntimeServices({ config }).providers.get();
  await Promise.all([1, 2, 3, 4].map(() => provider.invoke(hello, call())));
  assert.deepEqual(seen, Array(6).fill("search,secret,1"));

  const badHeaders = { ...env, DITTO_SHARED_PROVIDER_LOCAL_HEADERS: "x-key: secret" };
  assert.throws(() => loadRuntimeConfig(badHeaders), {
    message: "DITTO_SHARED_PROVIDER_LOCAL_HEADERS must be a JSON object",
  });
  for (const [local, problem] of [
    [{ retry: { delayMs: 5 } }, "retry.maxAttempts must be an integer in 1..100"],
    [{ headers: { host: "x" } }, "headers may not set host"],
  ]) {
    assert.throws(() => loadRuntimeConfig({}, { shared: { providers: { local } } }), {
      message: `shared.providers.local.${problem}`,
    });
  }
});
