// The client, calling servers written from the wire format alone.

import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { createHttpTransport } from "@codesoul-co/ditto/runtime";
import { listen } from "../support/http.mjs";
import { deferred, same } from "../support/runtime.mjs";
import { envelope, notSent, result, token, unknown } from "./support.mjs";

const ours = { "x-ditto-protocol": "1" };
const answering =
  (body, status = 200, headers = ours) =>
  (_, response) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));

async function calling(t, listener, options) {
  const url = `${await listen(t, listener)}/any/path?q`;
  return createHttpTransport({ id: "http", url, token, ...options });
}

test("bad options are refused in order", () => {
  const options = { token: "", maxBodyBytes: 0, id: "", timeoutMs: 2 ** 31, url: "nonsense" };
  const idOrTimeout = { message: "HTTP transport requires an ID and timeoutMs in 1..2147483647" };
  for (const [fix, expected] of [
    [{}, { message: "A Worker transport token is required" }],
    [{ token: "two\nlines" }, { message: "maxBodyBytes must be a positive integer" }],
    [{ maxBodyBytes: 1, timeoutMs: 1 }, idOrTimeout],
    [{ id: "http", timeoutMs: 2 ** 31 }, idOrTimeout],
    [{ timeoutMs: 2 ** 31 - 1 }, { name: "TypeError", code: "ERR_INVALID_URL" }],
    [{ url: "ftp://127.0.0.1" }, { message: "Invalid Worker URL" }],
    [{ url: "http://a:b@127.0.0.1" }, { message: "Invalid Worker URL" }],
    [{ url: "http://127.0.0.1" }, { message: /^The Worker transport token has characters/ }],
  ]) {
    assert.throws(() => createHttpTransport(Object.assign(options, fix)), expected);
  }
});

test("a call is one POST of the envelope's JSON to the URL as given", async (t) => {
  const seen = [];
  const transport = await calling(t, async (request, response) => {
    seen.push([request.method, request.url, await text(request)], request.headers);
    response.writeHead(200, { ...ours, "content-encoding": "gzip" });
    response.end(gzipSync(JSON.stringify({ ...result("語\ud83d"), more: 1 })));
  });
  assert.deepEqual(Object.keys(transport), ["id", "invoke"]);
  const { invoke } = transport;
  const { signal } = new AbortController();
  const sent = envelope({ when: new Date(0), gone: undefined, half: "\ud83d" });
  assert.deepEqual(await invoke(sent, { signal }), { ...result("語\ud83d"), more: 1 });
  const [line, headers] = seen;
  assert.deepEqual(line, ["POST", "/any/path?q", JSON.stringify(sent)]);
  assert.deepEqual(
    [headers.authorization, headers["content-type"], headers["x-ditto-protocol"]],
    [`Bearer ${token}`, "application/json", "1"],
  );
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("the global fetch is looked up for each call", async (t) => {
  const transport = await calling(t, answering(result("real")));
  t.mock.method(globalThis, "fetch", async () => Response.json(result("stub"), { headers: ours }));
  assert.deepEqual(await transport.invoke(envelope()), result("stub"));
});

test("an envelope that cannot be sent is not", async (t) => {
  const maxBodyBytes = JSON.stringify(envelope("abc")).length;
  const transport = await calling(t, answering(result()), { maxBodyBytes });
  assert.deepEqual(await transport.invoke(envelope("語")), result());
  await assert.rejects(
    transport.invoke(envelope("語a")),
    notSent("INVALID_REQUEST", "Worker request is too large"),
  );
  const outcome = transport.invoke(envelope(1n));
  await assert.rejects(outcome, {
    ...notSent("INVALID_REQUEST", "Invalid Worker request"),
    invocationId: "i",
    workerId: "w",
  });
  await assert.rejects(outcome, ({ cause }) => cause instanceof TypeError);
});

const invalid = (message) => unknown("INVALID_RESPONSE", message);
const lost = unknown("COMMUNICATION_ERROR", "HTTP communication failed");
const timedOut = unknown("TIMEOUT", "HTTP invocation timed out");
const stalling = (_, response) => response.writeHead(200, ours).write("{");
const endless = (_, response) => response.writeHead(200, ours).write(" ".repeat(2 << 20));
const breaking = (_, response) =>
  response.writeHead(200, ours).write("{", () => response.destroy());

for (const [name, listener, expected, hasCause = false] of [
  [
    "an error status",
    answering("secret", 500),
    unknown("REMOTE_ERROR", "Worker request failed (HTTP 500)"),
  ],
  ["another protocol", answering(result(), 200, {}), invalid("Invalid Worker protocol response")],
  ["no body", answering("", 204), invalid("Invalid Worker protocol response")],
  ["an endless body", endless, invalid("Worker response is too large")],
  ["text", answering("{"), invalid("Invalid Worker JSON"), true],
  ["null", answering(null), invalid("Invalid Worker result")],
  ["another call's result", answering(result(1, "other")), invalid("Invalid Worker result")],
  [
    "no value",
    answering({ invocationId: "i", payload: { kind: "inline" } }),
    invalid("Invalid Worker result"),
  ],
  ["a redirect", answering("", 307, { location: "/ditto/invoke" }), lost, true],
  ["a broken body", breaking, lost, true],
  ["silence", () => {}, timedOut, true],
  ["a stalled body", stalling, timedOut, true],
]) {
  test(`a server that answers with ${name}`, async (t) => {
    const transport = await calling(t, listener, expected === timedOut ? { timeoutMs: 100 } : {});
    const outcome = transport.invoke(envelope());
    await assert.rejects(outcome, expected);
    const error = await outcome.catch((it) => it);
    assert.equal("cause" in error, hasCause);
    assert.doesNotMatch(inspect(error), /secret|sesame/);
  });
}

test("an abort rejects with its own reason, even a TimeoutError, and hangs up", async (t) => {
  const [controller, closed] = [new AbortController(), deferred()];
  const reason = new DOMException("the caller's", "TimeoutError");
  const transport = await calling(t, (_, response) => {
    response.on("close", closed.resolve);
    controller.abort(reason);
  });
  await assert.rejects(transport.invoke(envelope(), controller), same(reason));
  await closed.promise;
  await assert.rejects(transport.invoke(envelope(1n), controller), same(reason));
});
