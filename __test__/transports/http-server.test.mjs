// The handler, called by a client written from the wire format alone.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { createWorkerHttpHandler } from "@codesoul-co/ditto/runtime";
import { listen } from "../support/http.mjs";
import { deferred, thrower } from "../support/runtime.mjs";
import { echoing, envelope, result, target, token } from "./support.mjs";

const credentials = { authorization: `Bearer ${token}`, "x-ditto-protocol": "1" };

async function serve(t, options, serverOptions) {
  const runtime = echoing();
  const origin = await listen(
    t,
    createWorkerHttpHandler(runtime, { token, ...options }),
    serverOptions,
  );

  /** Gives the status and the body's text. The request is chunked. */
  async function post(body, { path = "/ditto/invoke", method = "POST", headers } = {}) {
    const sending = request(origin + path, { method, headers: { ...credentials, ...headers } });
    sending.write(typeof body === "string" ? body : JSON.stringify(body));
    const [response] = await once(sending.end(), "response");
    assert.equal(response.headers["content-type"], "application/json");
    assert.equal(response.headers["x-ditto-protocol"], "1");
    return [response.statusCode, await text(response)];
  }

  /** A socket that has sent the head of a request. */
  function begin(length) {
    const headers = Object.entries({ host: "test", ...credentials, "content-length": length });
    const socket = connect(new URL(origin).port, "127.0.0.1");
    socket.write(
      `POST /ditto/invoke HTTP/1.1\r\n${headers.map((it) => `${it.join(": ")}\r\n`).join("")}\r\n`,
    );
    return socket;
  }

  return { runtime, origin, post, begin };
}

const refused = (status, error) => [status, JSON.stringify({ error })];
const answered = (value) => [200, JSON.stringify(result(value))];

test("bad options are refused", () => {
  const create = (options) => () => createWorkerHttpHandler(echoing(), options);
  assert.throws(create({ token: " " }), { message: "A Worker transport token is required" });
  assert.throws(create({ token, maxBodyBytes: 1.5 }), {
    message: "maxBodyBytes must be a positive integer",
  });
});

test("an envelope arrives whole, with unknown fields and half an emoji", async (t) => {
  const { runtime, post } = await serve(t);
  const execution = { graphId: "", runId: "r", nodeId: "n", executionId: "e" };
  for (const value of [null, { z: "語\ud83d", a: [] }]) {
    const sent = { ...envelope(value), source: target, operationId: "", execution, more: 1 };
    assert.deepEqual(await post(sent), answered(value));
    assert.deepEqual(runtime.received.pop(), sent);
  }
});

test("refusals come in order, and none reaches the Runtime", async (t) => {
  const { runtime, post } = await serve(t, { maxBodyBytes: 200 });
  const large = "x".repeat(201);
  const headers = { authorization: "", "x-ditto-protocol": "2" };
  const wrongTokens = ["", token, `bearer ${token}`, `Bearer ${token}x`];
  for (const [body, options, status, error] of [
    [large, { headers, method: "PUT" }, 404, "Not found"],
    [large, { headers, path: "/ditto/invoke?a" }, 404, "Not found"],
    ...wrongTokens.map((authorization) => [
      large,
      { headers: { ...headers, authorization } },
      401,
      "Unauthorized",
    ]),
    [large, { headers: { "x-ditto-protocol": "2" } }, 400, "Unsupported protocol"],
    [large, {}, 413, "Request too large"],
    [large, { headers: { "content-length": 201 } }, 413, "Request too large"],
    [large.slice(1), { headers: { "content-length": 200 } }, 400, "Invalid JSON"],
    ["", {}, 400, "Invalid JSON"],
  ]) {
    assert.deepEqual(await post(body, options), refused(status, error));
  }
  assert.deepEqual(runtime.received, []);
  assert.deepEqual(await post(envelope()), answered());
});

test("malformed envelopes are refused", async (t) => {
  const { runtime, post } = await serve(t);
  const changes = [
    { id: "" },
    { node: ".ECHO" },
    { target: { ...target, hostId: "" } },
    { payload: { kind: "inline" } },
    { payload: { kind: "reference", reference: {} } },
    { payload: { kind: "other", value: 1 } },
    { source: null },
    { operationId: null },
    { execution: { graphId: "g", runId: "r" } },
  ];
  for (const body of [null, 1, [], ...changes.map((change) => ({ ...envelope(), ...change }))]) {
    assert.deepEqual(await post(body), refused(400, "Invalid invocation"), JSON.stringify(body));
  }
  assert.deepEqual(runtime.received, []);
});

test("`receive` is looked up per request, and only `onError` learns why it failed", async (t) => {
  const reports = [];
  const onError = async (...report) => {
    reports.push(report);
    throw new Error("ignored");
  };
  const { runtime, post } = await serve(t, { onError, maxBodyBytes: 200 });
  const secret = new Error("secret");
  for (const receive of [thrower(secret), async () => result(1n), async () => undefined]) {
    runtime.receive = receive;
    assert.deepEqual(await post(envelope()), refused(500, "Worker invocation failed"));
  }
  assert.equal(reports.length, 3);
  assert.equal(reports[0][0], secret);
  assert.deepEqual(reports[0][1], envelope());
  runtime.receive = async () => result("語".repeat(60));
  assert.deepEqual(await post(envelope()), refused(413, "Response too large"));
});

test("a client that is still uploading gets its 413, and then the connection closes", async (t) => {
  const { origin, begin } = await serve(t);
  const length = 32 << 20;
  const socket = begin(length);
  await new Promise((written) => socket.write(Buffer.alloc(length), written));
  assert.match(await text(socket), /^HTTP\/1.1 413 .*{"error":"Request too large"}$/s);

  const body = new Blob([Buffer.alloc(length)]).stream();
  const upload = { method: "POST", headers: credentials, body, duplex: "half" };
  const response = await fetch(`${origin}/ditto/invoke`, upload);
  assert.deepEqual([response.status, await response.text()], refused(413, "Request too large"));
});

test("slow and vanishing clients reach no Worker and hold up nobody", async (t) => {
  const deadlines = { requestTimeout: 1000, headersTimeout: 1000, connectionsCheckingInterval: 50 };
  const { runtime, post, begin } = await serve(t, {}, deadlines);
  const body = JSON.stringify(envelope("unfinished"));
  const [slow, vanishing] = [begin(body.length + 1), begin(body.length + 1)];
  for (const socket of [slow, vanishing]) socket.write(body);
  assert.deepEqual(await post(envelope()), answered());
  vanishing.destroy();
  assert.match(await text(slow), /^HTTP\/1.1 408 /);
  assert.deepEqual(await post(envelope()), answered());
  assert.deepEqual(runtime.received, [envelope(), envelope()]);
});

test("a client that hangs up on a running call harms no other", async (t) => {
  const { runtime, post, begin } = await serve(t);
  const [started, finished] = [deferred(), deferred()];
  runtime.receive = () => {
    started.resolve();
    return finished.promise;
  };
  const body = JSON.stringify(envelope());
  const socket = begin(body.length);
  socket.write(body);
  await started.promise;
  await once(socket.destroy(), "close");
  finished.resolve(result());
  assert.deepEqual(await post(envelope()), answered());
});
