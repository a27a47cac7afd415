// No test here reaches Brave: each injects a `fetch`, or points one at its own loopback server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { inspect } from "node:util";
import { createBraveWebSearchProvider } from "@codesoul-co/ditto/worker/interaction";
import { same } from "../support/runtime.mjs";

const apiKey = "secret-key";
const input = { query: "q", limit: 2 };
const noHits = () => Response.json({ web: { results: [] } });
const search = (fetch, options, call) =>
  createBraveWebSearchProvider({ apiKey, fetch, ...options }).search(input, call);

/** A `fetch` that sends every request to `handler` on loopback. */
async function loopback(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return (url, request) => fetch(origin + url.pathname + url.search, request);
}

test("the options are checked, and the key is not exposed", () => {
  const create = (options) => createBraveWebSearchProvider({ apiKey, ...options });
  for (const bad of [
    { apiKey: undefined },
    { apiKey: " " },
    { apiKey: "a\n" },
    { timeoutMs: 2 ** 31 },
  ]) {
    assert.throws(() => create(bad), { message: "Invalid Brave web search configuration" });
  }
  assert.throws(() => create({ maxResponseBytes: 0 }), {
    message: "Invalid Brave maxResponseBytes",
  });
  assert.equal(create().origin, "https://api.search.brave.com");
  assert.ok(!inspect(create(), { showHidden: true }).includes(apiKey));
});

test("one GET goes to the global fetch of the moment, with the query as text", async (t) => {
  const provider = createBraveWebSearchProvider({ apiKey, timeoutMs: 2 ** 31 - 1 });
  const { mock } = t.mock.method(globalThis, "fetch", async () => noHits());
  await assert.rejects(provider.search({ query: "" }), /query must be/);
  assert.deepEqual(await provider.search({ query: " a&count=1 é'" }), []);
  const [[url, { signal, ...request }], ...others] = mock.calls.map((call) => call.arguments);
  assert.equal(
    url.href,
    "https://api.search.brave.com/res/v1/web/search?q=+a%26count%3D1+%C3%A9%27&count=5",
  );
  assert.deepEqual(request, {
    method: "GET",
    redirect: "error",
    headers: { accept: "application/json", "X-Subscription-Token": apiKey },
  });
  assert.ok(signal instanceof AbortSignal && others.length === 0);
});

test("the first results are mapped, and a search without hits is empty", async (t) => {
  const results = [{ title: "<b>é</b>", url: "u", description: "d" }, { title: "", url: "v" }, 3];
  const body = Buffer.from(JSON.stringify({ web: { results } }));
  const fetch = await loopback(t, (_, response) => {
    for (const byte of body) response.write(Buffer.of(byte));
    response.end();
  });
  assert.deepEqual(await search(fetch, { maxResponseBytes: body.length }), [
    { title: "<b>é</b>", url: "u", snippet: "d" },
    { title: "", url: "v", snippet: "" },
  ]);
  assert.deepEqual(await search(async () => Response.json({ type: "search", query: {} })), []);
});

test("each failure has a fixed message", async () => {
  const listing = (entry) => Response.json({ web: { results: [entry] } });
  for (const [response, problem] of [
    [() => new Response(apiKey, { status: 429 }), "request failed"],
    [() => Promise.reject(new Error(apiKey)), "request failed"],
    [() => new Response(null), "returned invalid JSON"],
    [() => new Response('{"web":'), "returned invalid JSON"],
    [() => Response.json({}), "returned invalid results"],
    [() => listing({ title: "t" }), "returned invalid results"],
    [() => listing({ title: "t", url: "u", description: null }), "returned invalid results"],
  ]) {
    await assert.rejects(search(response), { message: `Brave web search ${problem}` });
  }
});

test("a redirect is not followed, so the key goes nowhere else", async (t) => {
  const handler = t.mock.fn((_, response) => response.writeHead(302, { location: "/moved" }).end());
  await assert.rejects(search(await loopback(t, handler)), /request failed/);
  assert.equal(handler.mock.callCount(), 1);
});

test("a body that is refused, too large or stalled is cancelled", async (t) => {
  for (const [status, options, problem] of [
    [500, {}, /request failed/],
    [200, { maxResponseBytes: 3 }, /response is too large/],
    [200, { timeoutMs: 20 }, /timed out/],
  ]) {
    const cancel = t.mock.fn();
    const body = new ReadableStream({ start: (it) => it.enqueue(Buffer.alloc(4)), cancel });
    await assert.rejects(
      search(async () => new Response(body, { status }), options),
      problem,
    );
    assert.equal(cancel.mock.callCount(), 1);
  }
});

test("a silent server meets the deadline, or the caller's abort", async (t) => {
  await assert.rejects(search(await loopback(t, () => {}), { timeoutMs: 20 }), /timed out/);
  const controller = new AbortController();
  const fetch = await loopback(t, () => controller.abort("stop"));
  await assert.rejects(search(fetch, {}, controller), same("stop"));
  await assert.rejects(search(assert.fail, {}, controller), same("stop"));
});
