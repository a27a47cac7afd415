// nativeFetch, by itself and under the model providers, against servers on loopback.

import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { connect } from "node:net";
import { buffer, json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { nativeFetch } from "@codesoul-co/ditto/backends";
import { createRuntimeServices, loadRuntimeConfig } from "@codesoul-co/ditto/runtime";
import { createHttpProvider } from "@codesoul-co/ditto/worker/infer/providers";
import { makeCertificates, skipWithoutOpenssl } from "../support/certificates.mjs";
import { listen } from "../support/http.mjs";
import { runModule } from "../support/process.mjs";
import { freePort } from "../support/redis.mjs";

// The servers are our own, so the machine's proxy, if it has one, must not be asked for them.
for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];

const input = {
  model: { provider: "p", model: "m" },
  messages: [{ role: "user", content: "é\ud800" }],
};
const frame = (content, finish_reason) =>
  `data: ${JSON.stringify({ choices: [{ delta: { content }, finish_reason }] })}\n\n`;
const ENDING = `${frame("", "stop")}data: [DONE]\n\n`;
const reply = (content) =>
  JSON.stringify({ choices: [{ finish_reason: "stop", message: { role: "assistant", content } }] });
const provider = (baseUrl, options) =>
  createHttpProvider({
    kind: "openai-compatible",
    baseUrl,
    sandbox: { assert() {} },
    fetch: nativeFetch,
    ...options,
  });

/** A server that sends `opening`, if any, and then nothing. */
async function stalling(t, opening) {
  let onRequest;
  const requested = new Promise((resolve) => {
    onRequest = resolve;
  });
  const url = await listen(t, (_, response) => {
    if (opening) response.write(opening);
    onRequest({ closed: once(response, "close") });
  });
  return { url, requested, closed: requested.then(({ closed }) => closed) };
}

test("any body and headers go out and come back, on a pooled connection", async (t) => {
  const sockets = new Set();
  const url = await listen(t, async (request, response) => {
    sockets.add(request.socket);
    const echo = `${request.method} ${request.url} ${request.headers["x-name"]}`;
    response
      .writeHead(418, { "x-echo": echo, "set-cookie": ["a=1", "b=2"] })
      .end(await buffer(request));
  });
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, at) => at));
  for (const [body, expected] of [
    [bytes, bytes],
    ["語😀", "語😀"],
    [new Blob(["b"]).stream(), "b"],
    [undefined, ""],
  ]) {
    const init = { method: "PUT", headers: { "X-Name": "v" }, body, duplex: "half" };
    const response = await nativeFetch(new Request(`${url}/a?b`, init));
    assert.deepEqual(
      [
        response.status,
        response.url,
        response.headers.get("x-echo"),
        response.headers.getSetCookie(),
      ],
      [418, `${url}/a?b`, "PUT /a?b v", ["a=1", "b=2"]],
    );
    assert.deepEqual(Buffer.from(await response.arrayBuffer()), Buffer.from(expected));
    await sleep(20);
  }
  // A connection returns to the pool on another thread, so a busy machine may open one more.
  assert.ok(sockets.size <= 2, `${sockets.size} connections`);
  assert.equal((await nativeFetch(url, { method: "HEAD" })).body, null);
});

test("no redirect is followed", async (t) => {
  const paths = new Set();
  const url = await listen(t, (request, response) => {
    paths.add(request.url);
    response.writeHead(307, { location: "/elsewhere" }).end();
  });
  assert.equal((await nativeFetch(url)).headers.get("location"), "/elsewhere");
  const failure = { name: "TypeError", message: "fetch failed" };
  await assert.rejects(nativeFetch(url, { redirect: "error" }), failure);
  await assert.rejects(provider(url).invoke(input), failure);
  assert.deepEqual([...paths], ["/", "/chat/completions"]);
});

test("network faults look like those of fetch, and quote no URL", async (t) => {
  const { message, cause } = await nativeFetch(
    `http://127.0.0.1:${await freePort()}/?key=hunter2`,
  ).catch((it) => it);
  assert.deepEqual(
    [message, cause.code, /hunter2/.test(cause.message)],
    ["fetch failed", "ECONNREFUSED", false],
  );
  await assert.rejects(nativeFetch("data:,x"), { name: "TypeError", message: /HTTP and HTTPS/ });

  const url = await listen(t, (_, response) =>
    response.write(frame("a"), () => response.destroy()),
  );
  await assert.rejects((await nativeFetch(url)).text(), {
    name: "TypeError",
    message: "terminated",
  });
  const stream = provider(url).stream(input);
  assert.equal((await stream.next()).value.delta, "a");
  await assert.rejects(stream.next(), { name: "TypeError", message: "terminated" });
});

const waits = {
  "the head": [undefined, (url, signal) => nativeFetch(url, { signal })],
  "the body": ["x", async (url, signal) => (await nativeFetch(url, { signal })).text()],
  "a model's reply": ["{", (url, signal) => provider(url).invoke(input, { signal })],
  "a model's stream": [
    ": ping\n\n",
    (url, signal) => provider(url).stream(input, { signal }).next(),
  ],
};
for (const [what, [opening, wait]] of Object.entries(waits)) {
  test(`an abort ends the wait for ${what}, and the connection`, async (t) => {
    const { url, requested, closed } = await stalling(t, opening);
    const [controller, reason] = [new AbortController(), new Error("stop")];
    const outcome = wait(url, controller.signal).catch((error) => error);
    await requested;
    await sleep(50);
    controller.abort(reason);
    assert.equal(await outcome, reason);
    await closed;
    assert.equal(await wait(url, controller.signal).catch((error) => error), reason);
  });
}

test("leaving a body closes its connection and lets go of the signal", async (t) => {
  const [plain, model] = [await stalling(t, "x"), await stalling(t, frame("a"))];
  const { signal } = new AbortController();
  await (await nativeFetch(plain.url)).body.cancel();
  for await (const _ of provider(model.url).stream(input, { signal })) break;
  await Promise.all([plain.closed, model.closed]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

const readers = {
  body: async (url) => (await nativeFetch(url)).body.values(),
  "model stream": (url) => provider(url).stream(input),
};
for (const [what, open] of Object.entries(readers)) {
  test(`a ${what} that is not read holds the server back`, async (t) => {
    const [piece, total] = [frame("x".repeat(1 << 16)), 800];
    let sent = 0;
    const url = await listen(t, async (_, response) => {
      for (; sent < total; sent++) if (!response.write(piece)) await once(response, "drain");
      response.end(ENDING);
    });
    const pieces = await open(url);
    await pieces.next();
    for (let before = -1; sent !== before; await sleep(200)) before = sent;
    assert.ok(sent < total / 2, `${sent} pieces were sent`);
    for (const stalled = sent; sent === stalled; ) assert.equal((await pieces.next()).done, false);
    await pieces.return();
  });
}

test("a provider gives the same events and errors as on the global fetch", async (t) => {
  const bodies = [
    `${frame("語😀")}: ping\n\n${frame("b")}${ENDING}`,
    `${frame("a")}data: {\n\n${frame("b")}`,
    frame("unfinished"),
    `${frame("a")}data: ${"x".repeat(1 << 20)}`,
    `\u{FEFF}${reply("語😀")}`,
    "",
  ];
  const requests = [];
  const url = await listen(t, async (request, response) => {
    requests.push([request.headers.authorization, await json(request)]);
    const bytes = Buffer.from(bodies[request.url.split("/")[1]] ?? "");
    response.statusCode = request.url.includes("busy") ? 429 : 200;
    for (const byte of bytes.subarray(0, 80)) response.write(Buffer.of(byte));
    response.end(bytes.subarray(80));
  });
  async function observe(path, fetch) {
    const model = provider(`${url}/${path}`, { fetch, apiKey: "k" });
    const seen = [await model.invoke(input).catch((error) => error)];
    try {
      for await (const event of model.stream(input)) seen.push(event);
    } catch (error) {
      seen.push(error);
    }
    return [seen, requests.splice(0)];
  }
  for (const path of [...bodies.keys(), "busy"]) {
    const expected = await observe(path, fetch);
    assert.deepEqual(await observe(path, nativeFetch), expected);
    assert.deepEqual(await observe(path, (...values) => nativeFetch(...values)), expected);
  }
});

test("runtime.httpClient selects the client of the configured providers", async (t) => {
  const url = await listen(t, (request, response) =>
    response.end(reply(request.headers["user-agent"])),
  );
  const env = {
    DITTO_SHARED_PROVIDERS: "p",
    DITTO_SHARED_PROVIDER_P_KIND: "openai-compatible",
    DITTO_SHARED_PROVIDER_P_BASE_URL: url,
    DITTO_SHARED_SANDBOX_ALLOW_NETWORK: url,
  };
  for (const [httpClient, isNative] of [
    ["native", true],
    ["fetch", false],
    [undefined, false],
  ]) {
    const { providers } = createRuntimeServices({
      config: loadRuntimeConfig(env, { runtime: { httpClient } }),
    });
    const { message } = await providers.get("p").invoke(input);
    assert.equal(message.content.startsWith("ditto/"), isNative);
  }
  assert.throws(() => loadRuntimeConfig({}, { runtime: { httpClient: "curl" } }), {
    message: "runtime.httpClient must be fetch or native",
  });
});

/** The variables are read once, so each case needs a process. */
const fetchWith = (env, url) =>
  runModule(`
    import { nativeFetch } from "@codesoul-co/ditto/backends";
    Object.assign(process.env, ${JSON.stringify(env)});
    console.log(await nativeFetch("${url}").then((it) => it.text(), (it) => it.cause.message));`);

test("HTTP_PROXY and NO_PROXY are honoured", async (t) => {
  const url = await listen(t, (_, response) => response.end("direct"));
  const HTTP_PROXY = await listen(t, (request, response) => response.end(`proxied ${request.url}`));
  assert.equal(await fetchWith({ HTTP_PROXY }, url), `proxied ${url}/`);
  assert.equal(await fetchWith({ HTTP_PROXY, NO_PROXY: "127.0.0.1" }, url), "direct");
});

test("HTTPS needs a trusted authority, speaks HTTP/2 and tunnels through HTTPS_PROXY", {
  skip: skipWithoutOpenssl(),
}, async (t) => {
  const { paths, texts } = makeCertificates(t);
  const server = createSecureServer(texts, (request, response) =>
    response.end(request.httpVersion),
  );
  const tunnels = [];
  const proxy = createServer().on("connect", (request, near) => {
    tunnels.push(request.url);
    near.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    near.pipe(connect(server.address().port, "127.0.0.1").on("error", () => {})).pipe(near);
  });
  const [target, via] = await Promise.all(
    [server, proxy].map(async (it) => {
      t.after(() => it.close());
      await once(it.listen(0, "127.0.0.1"), "listening");
      return `127.0.0.1:${it.address().port}`;
    }),
  );
  const [url, trusting] = [`https://${target}`, { NODE_EXTRA_CA_CERTS: paths.ca }];
  assert.match(await fetchWith({}, url), /invalid peer certificate/);
  assert.match(await fetchWith({ NODE_EXTRA_CA_CERTS: paths.key }, url), /not a PEM certificate/);
  assert.equal(await fetchWith(trusting, url), "2.0");
  assert.equal(await fetchWith({ ...trusting, HTTPS_PROXY: `http://${via}` }, url), "2.0");
  assert.deepEqual(tunnels, [target]);
});

test("an option that guards a request is refused, not passed over", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  await assert.rejects(nativeFetch(url, { integrity: "sha256-AAAA" }), /not support integrity/);
  await assert.rejects(
    nativeFetch(url, { dispatcher: { dispatch() {} } }),
    /not support a dispatcher/,
  );
});

test("a stream that never runs dry leaves timers their turn", async (t) => {
  const chunk = frame("word ").repeat(2000);
  const origin = await listen(t, (_, response) => {
    const pump = () => response.write(chunk, (error) => error || pump());
    pump();
  });
  // The reader is slower than the server, so that there is always something to read.
  const source = `import { nativeFetch } from "@codesoul-co/ditto/backends";
    import { createHttpProvider } from "@codesoul-co/ditto/worker/infer/providers";
    const options = { kind: "openai-compatible", baseUrl: "${origin}", sandbox: { assert() {} }, fetch: nativeFetch };
    const streams = [
      [createHttpProvider(options).stream(${JSON.stringify(input)}), 200],
      [(await nativeFetch("${origin}")).body, 1],
    ];
    for (const [stream, piecesAPause] of streams) {
      let [hasFired, pieces] = [false, 0];
      for await (const _ of stream) {
        if (pieces === 0) setTimeout(() => (hasFired = true), 50);
        if (hasFired || ++pieces > 100 * piecesAPause) break;
        if (pieces % piecesAPause === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      }
      console.log(hasFired);
    }`;
  assert.equal(await runModule(source), "true\ntrue");
});
