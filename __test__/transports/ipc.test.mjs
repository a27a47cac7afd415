// Each end of the IPC transport, with the test playing the other from the packet format alone.

import assert from "node:assert/strict";
import { EventEmitter, getEventListeners } from "node:events";
import { test } from "node:test";
import { createIpcTransport, serveWorkerIpc } from "@codesoul-co/ditto/runtime";
import { deferred, nextTurn, same, thrower } from "../support/runtime.mjs";
import { echoing, envelope, notSent, result, unknown } from "./support.mjs";

const protocol = "ditto:invoke:1";
const request = (given, id = given.id) => ({ protocol, kind: "request", id, envelope: given });
const response = (id, fields) => ({ protocol, kind: "response", id, ...fields });
const refusal = (id) => response(id, { error: "Worker invocation failed" });
const foreign = [
  null,
  "shutdown",
  [],
  { id: "i" },
  { ...refusal("i"), protocol: "other" },
  request(envelope(), ""),
];
const CLOSED = "IPC transport is closed";

class Channel extends EventEmitter {
  sent = [];

  send(packet, callback) {
    JSON.stringify(packet);
    this.sent.push(packet);
    queueMicrotask(() => callback(null));
    return false;
  }

  deliver(...messages) {
    for (const message of messages) this.emit("message", message);
  }
}

function client(fields, options) {
  const channel = Object.assign(new Channel(), fields);
  return { channel, transport: createIpcTransport({ id: "ipc", channel, ...options }) };
}

test("bad options are refused", () => {
  const message = "IPC requires an ID and a connected channel";
  assert.throws(() => client({}, { id: "" }), { message });
  assert.throws(() => client({ send: undefined }), { message });
  assert.throws(() => client({}, { timeoutMs: 2 ** 31 }), {
    message: "IPC timeoutMs must be between 1 and 2147483647",
  });
  assert.throws(() => serveWorkerIpc(echoing(), new EventEmitter()), {
    message: "IPC channel is not connected",
  });
});

test("calls are sent at once and answered in any order, among foreign messages", async () => {
  const { channel, transport } = client({}, { timeoutMs: 2 ** 31 - 1 });
  const { signal } = new AbortController();
  const envelopes = [envelope(1, "i"), envelope(2, "j")];
  const calls = envelopes.map((it) => transport.invoke(it, { signal }));
  assert.deepEqual(
    channel.sent,
    envelopes.map((it) => request(it)),
  );
  assert.equal(channel.sent[0].envelope, envelopes[0]);
  await assert.rejects(
    transport.invoke(envelope()),
    notSent("INVALID_REQUEST", "Duplicate IPC invocation ID"),
  );

  const results = [result(), { invocationId: "j", payload: { kind: "inline" } }];
  channel.deliver(...foreign, request(envelope()), refusal("unknown"));
  channel.deliver(response("j", { result: results[1] }), response("i", { result: results[0] }));
  assert.equal(await calls[0], results[0]);
  assert.equal(await calls[1], results[1]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("failed calls leave the transport available", async () => {
  const { channel, transport } = client({}, { timeoutMs: 1 });
  const invalid = unknown("INVALID_RESPONSE", "Invalid IPC result");
  for (const [answer, expected] of [
    [refusal("i"), unknown("REMOTE_ERROR", "Worker invocation failed")],
    [response("i", { result: { invocationId: "i" } }), invalid],
    [response("i", { result: result(1, "other") }), invalid],
    [undefined, unknown("TIMEOUT", "IPC invocation timed out")],
  ]) {
    const outcome = transport.invoke(envelope());
    channel.deliver(answer);
    await assert.rejects(outcome, expected);
  }
  const cause = new Error("broken pipe");
  for (channel.send of [thrower(cause), (_, callback) => callback(cause)]) {
    await assert.rejects(transport.invoke(envelope()), {
      ...unknown("COMMUNICATION_ERROR", "IPC send failed"),
      cause,
    });
  }
  assert.equal(transport.available, true);
});

test("an abort rejects with its reason and tells the peer nothing", async () => {
  const { channel, transport } = client();
  const [controller, reason] = [new AbortController(), {}];
  const outcome = transport.invoke(envelope(), controller);
  controller.abort(reason);
  await assert.rejects(outcome, same(reason));
  await assert.rejects(transport.invoke(envelope(), controller), same(reason));
  assert.equal(channel.sent.length, 1);
});

for (const [name, fields, end, code] of [
  ["close()", {}, ({ transport }) => transport.close(), "CHANNEL_CLOSED"],
  ["an exit", {}, ({ channel }) => channel.emit("exit"), "WORKER_EXITED"],
  [
    "a disconnect from a dead child",
    { signalCode: null, exitCode: 0 },
    ({ channel }) => channel.emit("disconnect"),
    "WORKER_EXITED",
  ],
  [
    "a disconnect from the parent",
    { exitCode: 1 },
    ({ channel }) => channel.emit("disconnect"),
    "CHANNEL_CLOSED",
  ],
]) {
  test(`${name} fails pending and later calls with ${code}`, async () => {
    const { channel, transport } = client(fields);
    assert.deepEqual(channel.eventNames(), ["message", "disconnect", "exit"]);
    const notices = [];
    transport.onUnavailable((...values) => notices.push(values));
    transport.onUnavailable(assert.fail)();
    const pending = transport.invoke(envelope());
    end({ channel, transport });
    transport.close();
    transport.onUnavailable(() => notices.push("late"));
    assert.deepEqual(
      [transport.available, notices, channel.eventNames()],
      [false, [[], "late"], []],
    );
    await assert.rejects(pending, unknown(code, CLOSED));
    await assert.rejects(
      transport.invoke(envelope(), { signal: AbortSignal.abort() }),
      notSent(code, CLOSED),
    );
  });
}

test("availability follows `connected`, but a transport born closed stays closed", () => {
  const [live, dead] = [client({ connected: true }), client({ connected: false })];
  [live.channel.connected, dead.channel.connected] = [false, true];
  assert.deepEqual([live.transport.available, dead.transport.available], [false, false]);
});

test("the server answers each request once, and nothing else", async () => {
  const [channel, runtime] = [new Channel(), echoing()];
  const server = serveWorkerIpc(runtime, channel);
  channel.deliver(
    ...foreign,
    refusal("i"),
    request(undefined, "a"),
    request(envelope(), "b"),
    request(envelope()),
  );
  await server.close();
  assert.deepEqual(channel.sent, [refusal("a"), refusal("b"), response("i", { result: result() })]);
  assert.deepEqual(runtime.received, [envelope()]);
});

test("`receive` is looked up per request, and its failures get the fixed text", async () => {
  const [channel, runtime, secret, reports] = [new Channel(), echoing(), new Error("secret"), []];
  const server = serveWorkerIpc(runtime, channel, { onError: (error) => reports.push(error) });
  for (runtime.receive of [thrower(secret), async () => result(1n)])
    channel.deliver(request(envelope()));
  await server.close();
  assert.deepEqual(channel.sent, [refusal("i"), refusal("i")]);
  assert.equal(reports[0], secret);
});

test("closing the server waits for accepted requests, even if their answers cannot be sent", async () => {
  const [channel, running, order] = [new Channel(), deferred(), []];
  channel.send = thrower(new Error("broken pipe"));
  const server = serveWorkerIpc({ receive: () => running.promise }, channel);
  channel.deliver(request(envelope()));
  const closing = server.close().then(() => order.push("closed"));
  assert.deepEqual(channel.eventNames(), []);
  await nextTurn();
  order.push("finished");
  running.resolve(result());
  await closing;
  assert.deepEqual(order, ["finished", "closed"]);
});

test("a packet past the limits is not sent, in either direction", async () => {
  const text = "x".repeat(2 ** 20);
  for (const value of [Array(2 ** 32 - 1), Array(129).fill(text)]) {
    const payload = { kind: "inline", value };
    const { channel, transport } = client();
    await assert.rejects(transport.invoke({ ...envelope(), payload }), {
      code: "INVALID_REQUEST",
      status: "not_sent",
      message: "Worker request is too large",
    });
    const errors = [];
    const runtime = { receive: async ({ id }) => ({ invocationId: id, payload }) };
    const server = serveWorkerIpc(runtime, channel, { onError: (error) => errors.push(error) });
    channel.deliver(request(envelope()));
    await server.close();
    assert.deepEqual(channel.sent, [refusal(envelope().id)]);
    assert.match(errors[0].message, /too large.*128 Mi/);
  }
});

test("bytes do not count as values, since a channel may copy them whole", () => {
  const sent = [];
  const { transport } = client({ send: (packet) => sent.push(packet) });
  const payload = { kind: "inline", value: Buffer.alloc(2 ** 24) };
  transport.invoke({ ...envelope(), payload }).catch(() => {});
  transport.close();
  assert.equal(sent.length, 1);
});
