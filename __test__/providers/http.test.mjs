import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import {
  createDitto,
  createHttpProvider,
  createInfer,
  loadRuntimeConfig,
  PermissionDeniedError,
} from "@codesoul-co/ditto";
import { listen } from "../support/http.mjs";
import { runModule } from "../support/process.mjs";
import { deferred } from "../support/runtime.mjs";
import {
  anywhere,
  call,
  drain,
  hello,
  invalidOutput,
  REPLIES,
  requestFor,
  sse,
  stubbed,
  text,
} from "./support.mjs";

const kind = "openai-compatible";
const ok = JSON.stringify(REPLIES[kind]);
const delta = (content) => sse({ choices: [{ delta: { content } }] });
const ending = sse({ choices: [{ finish_reason: "stop" }] }, "[DONE]");
const never = () => new Promise(() => {});

async function served(t, listener, options) {
  const baseUrl = await listen(t, listener);
  return createHttpProvider({ kind, baseUrl, sandbox: anywhere, apiKey: "secret", ...options });
}

test("bad options are refused in order", () => {
  const bad = { baseUrl: "nonsense", kind: "other", timeoutMs: 2 ** 31, idleTimeoutMs: 0 };
  const invalid = (message) => ({ name: "InferError", code: "INVALID_INPUT", message });
  const baseUrl = "http://127.0.0.1";
  const urls = ["ftp://127.0.0.1", "http://a:b@127.0.0.1", `${baseUrl}?a`, `${baseUrl}#a`];
  for (const [fixed, expected] of [
    [{}, { name: "TypeError", code: "ERR_INVALID_URL" }],
    ...urls.map((baseUrl) => [{ baseUrl }, invalid("Invalid provider URL")]),
    [{ baseUrl }, invalid("Unsupported provider kind")],
    [{ baseUrl, kind }, invalid("timeoutMs is out of range")],
    [{ baseUrl, kind, timeoutMs: 2 ** 31 - 1 }, invalid("idleTimeoutMs is out of range")],
  ]) {
    assert.throws(() => createHttpProvider({ ...bad, ...fixed }), expected);
  }
});

test("a provider is two detachable functions that read their options on each request", async (t) => {
  const keys = [];
  const baseUrl = await listen(t, (request, response) => {
    keys.push(request.headers.authorization);
    response.end(ok);
  });
  const options = { kind, baseUrl, sandbox: anywhere, apiKey: "secret", timeoutMs: 2 ** 31 - 1 };
  const provider = createHttpProvider(options);
  assert.deepEqual(Object.keys(provider), ["invoke", "stream"]);
  const { invoke } = provider;
  await invoke(hello, call());
  options.apiKey = "";
  await invoke(hello, call());
  assert.deepEqual(keys, ["Bearer secret", undefined]);
});

test("the global fetch is looked up for each request, and may return a mere imitation", async (t) => {
  const provider = createHttpProvider({ kind, baseUrl: "http://127.0.0.1", sandbox: anywhere });
  const stub = t.mock.method(globalThis, "fetch", () => ({ ok: true, json: () => REPLIES[kind] }));
  assert.equal((await provider.invoke(hello, call())).message.content, "ok");
  assert.equal(stub.mock.callCount(), 1);
});

test("input, endpoint and Sandbox are checked in that order, before anything is sent", async () => {
  const sandbox = {
    denial: new Error("denied"),
    assert(...permission) {
      this.asked = permission;
      throw this.denial;
    },
  };
  const provider = stubbed(kind, never, { sandbox, baseUrl: "http://127.0.0.1:81/v1" });
  const at = (endpoint) => ({ ...hello, model: { model: "m", endpoint } });
  const other = at("http://127.0.0.1:81/v2");
  await assert.rejects(provider.invoke({ ...other, messages: [] }, call()), {
    code: "INVALID_INPUT",
  });
  await assert.rejects(provider.invoke(other, call()), { code: "ENDPOINT_MISMATCH" });
  assert.equal(sandbox.asked, undefined);
  await assert.rejects(
    provider.invoke(at("HTTP://127.0.0.1:81/v1/"), call()),
    (error) => error === sandbox.denial,
  );
  assert.deepEqual(sandbox.asked, ["network", "http://127.0.0.1:81"]);
  assert.deepEqual(provider.requests, []);
});

test("a stream starts at its first next(), and calls bad input bad output", async () => {
  const provider = stubbed(kind, () => new Response(null));
  const stream = provider.stream(hello, call());
  await sleep(1);
  assert.equal(provider.requests.length, 0);
  assert.deepEqual(await drain(stream), [invalidOutput("Provider returned no stream")]);
  assert.match(
    provider.requests[0].body,
    /"stream":true,"stream_options":{"include_usage":true},"n":1}$/,
  );
  const refused = await drain(provider.stream({ ...hello, messages: [] }, call()));
  assert.deepEqual(refused, [invalidOutput("messages must not be empty")]);
});

test("half an emoji is sent as it is", async () => {
  const content = `${"x".repeat(200)}\ud83d`;
  const { body } = await requestFor(kind, { messages: [{ role: "user", content }] });
  assert.ok(body.includes(JSON.stringify(content)));
});

test("failures make one request, and quote neither key nor body", async (t) => {
  for (const [status, expected] of [
    [429, { code: "PROVIDER_HTTP_ERROR", message: "Model provider returned HTTP 429" }],
    [200, invalidOutput("Provider returned invalid JSON")],
    [307, { name: "TypeError", message: "fetch failed" }],
  ]) {
    let requests = 0;
    const provider = await served(t, (_, response) => {
      requests++;
      response.writeHead(status, { "retry-after": "0", location: "/elsewhere" }).end("secret");
    });
    const outcome = provider.invoke(hello, call());
    await assert.rejects(outcome, expected);
    assert.doesNotMatch(inspect(await outcome.catch((error) => error)), /secret/);
    assert.equal(requests, 1);
  }
});

test("a key that no header can carry is refused without being quoted", async (t) => {
  const provider = await served(t, assert.fail, { apiKey: "secret\r\nx-more: 1" });
  const message = "apiKey has characters that an HTTP header cannot carry";
  await assert.rejects(provider.invoke(hello, call()), { code: "INVALID_INPUT", message });
});

test("an abort rejects with its reason at every stage, even if fetch ignores it", async () => {
  const stalled = () => new Response(new ReadableStream());
  for (const respond of [never, stalled]) {
    for (const start of [
      (it, given) => it.invoke(hello, given),
      (it, given) => it.stream(hello, given).next(),
    ]) {
      const [provider, controller] = [stubbed(kind, respond), new AbortController()];
      const { signal } = controller;
      const outcome = start(provider, { signal });
      await sleep(1);
      controller.abort({});
      await assert.rejects(outcome, (error) => error === signal.reason);
      assert.ok(provider.requests[0].signal.aborted);
      await assert.rejects(start(provider, { signal }), (error) => error === signal.reason);
      assert.equal(provider.requests.length, 1);
    }
  }
});

test("an abort drops deltas that have arrived but were not yet taken", async () => {
  const controller = new AbortController();
  const stream = stubbed(kind, () => new Response(delta("a") + delta("b") + ending)).stream(
    hello,
    controller,
  );
  await stream.next();
  controller.abort();
  await assert.rejects(stream.next(), { name: "AbortError" });
});

test("finished calls leave no listener on the caller's signal", async () => {
  const given = call();
  await stubbed(kind, () => new Response(ok)).invoke(hello, given);
  await drain(stubbed(kind, () => new Response(ending)).stream(hello, given));
  assert.deepEqual(getEventListeners(given.signal, "abort"), []);
});

test("the timeout covers the body", async (t) => {
  const provider = await served(t, (_, response) => response.write(": wait\n\n"), {
    timeoutMs: 100,
  });
  const timedOut = { name: "TimeoutError", message: "The operation was aborted due to timeout" };
  await assert.rejects(provider.invoke(hello, call()), timedOut);
  await assert.rejects(provider.stream(hello, call()).next(), timedOut);
});

test("pings and empty deltas do not keep a stream from idling out", async (t) => {
  const ping = (_, response) => {
    const timer = setInterval(() => response.write(`: ping\n\n${delta("")}`), 5);
    response.on("close", () => clearInterval(timer));
  };
  const provider = await served(t, ping, { idleTimeoutMs: 100 });
  assert.deepEqual((await drain(provider.stream(hello, call()))).at(-1), {
    code: "PROVIDER_IDLE_TIMEOUT",
    message: "Provider stream made no generation progress",
  });
});

test("progress resets the idle clock, and a slow consumer does not run it", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const chunks = [delta("a"), delta(""), delta("b"), delta("c"), ending];
  const pull = (body) => {
    now += 40_000;
    body.enqueue(Buffer.from(chunks.shift()));
  };
  const respond = () => ({ ok: true, body: new ReadableStream({ pull }, { highWaterMark: 0 }) });
  let last;
  for await (last of stubbed(kind, respond, { idleTimeoutMs: 60_000 }).stream(hello, call()))
    now += 100_000;
  assert.equal(last.output.message.content, "abc");
});

for (const [name, rest, consume] of [
  ["the consumer leaves", "", (stream) => stream.return()],
  ["the end marker comes", ending, drain],
  ["a frame is garbled", sse("garbage"), drain],
]) {
  test(`deltas arrive at once, and the connection closes when ${name}`, async (t) => {
    const opened = deferred();
    const provider = await served(t, (_, response) => {
      response.write(delta("a"));
      opened.resolve(response);
    });
    const stream = provider.stream(hello, call());
    assert.deepEqual((await stream.next()).value, text("a"));
    const response = await opened.promise;
    response.write(rest);
    await Promise.all([once(response, "close"), consume(stream)]);
  });
}

test("an abandoned stream does not keep the process alive", async () => {
  const printed = await runModule(`
    import { createHttpProvider } from "@codesoul-co/ditto";
    const fetch = async () => new Response(new ReadableStream());
    const options = { kind: "gemini", baseUrl: "http://127.0.0.1", sandbox: { assert() {} }, fetch };
    createHttpProvider({ ...options, timeoutMs: 2 ** 31 - 1, idleTimeoutMs: 2 ** 31 - 1 })
      .stream(${JSON.stringify(hello)}, {}).next();
    console.log("done");`);
  assert.equal(printed, "done");
});

test("a Runtime builds its configured providers, behind its Sandbox", async (t) => {
  const origin = await listen(t, async (request, response) => {
    response.end((await json(request)).stream ? delta("ok") + ending : ok);
  });
  const runtimeWith = (allowed) => {
    const variables = {
      DITTO_SHARED_PROVIDERS: "local",
      DITTO_SHARED_PROVIDER_LOCAL_BASE_URL: origin,
      DITTO_SHARED_SANDBOX_ALLOW_NETWORK: allowed,
    };
    return createDitto({ config: loadRuntimeConfig(variables) });
  };
  const { sample } = createInfer({ runtime: runtimeWith(origin) }).reasoning;
  assert.equal((await sample(hello)).output.message.content, "ok");
  assert.equal((await drain(sample.stream(hello))).at(-1).result.output.message.content, "ok");
  const denied = runtimeWith("").services.providers.get("local");
  await assert.rejects(denied.invoke(hello, call()), PermissionDeniedError);
});
