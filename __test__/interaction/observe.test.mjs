import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { observeExternalResult } from "@codesoul-co/ditto/worker/interaction";
import { interactionRuntime } from "./support.mjs";

const base = { callId: "c", source: "s", status: "success" };
const observe = (fields) => observeExternalResult({ result: { ...base, ...fields } });
const failWith = (error) => observe({ status: "failed", error });

test("the message is one text, or else a list of parts", () => {
  const text = (text) => ({ type: "text", text });
  const json = (data) => ({ type: "json", data });
  const error = { code: "SLOW", message: "No reply" };
  const [image, reference] = [{ type: "image" }, { uri: "u" }];
  const halfEmoji = `${"a".repeat(200)}\uD83D`;
  for (const [fields, content] of [
    [{ content: "" }, ""],
    [{ content: halfEmoji }, halfEmoji],
    [{ content: [text("a")] }, "a"],
    [{ content: "a", error }, "a"],
    [{ content: [] }, []],
    [{ content: [text("a"), image] }, [text("a"), image]],
    [{ content: [image, 1] }, [json([image, 1])]],
    [{ content: null }, [json(null)]],
    [{ structuredContent: null }, [json(null)]],
    [{ status: "timeout", error }, "timeout: SLOW: No reply"],
    [
      { status: "unknown", error, content: "a", structuredContent: 1, references: [reference] },
      [text("unknown: SLOW: No reply"), text("a"), json(1), { type: "reference", reference }],
    ],
  ]) {
    assert.deepEqual(observe(fields).message, { role: "tool", name: "s", content });
  }
});

test("an observation shares the payloads, and drops the content and unknown fields", async (t) => {
  const shared = { structuredContent: {}, references: [], metadata: {} };
  const error = { retryable: true, message: "m", code: "C", stack: "hidden" };
  const result = { ...base, ...shared, error, content: "a", extra: 1 };
  const observation = await interactionRuntime(t).invoke("INTERACTION.OBSERVE", { result });
  assert.equal(
    Object.keys(observation).join(),
    "callId,source,status,message,structuredContent,references,error,metadata",
  );
  for (const key in shared) assert.equal(observation[key], shared[key]);
  assert.equal(JSON.stringify(observation.error), '{"code":"C","message":"m","retryable":true}');
});

test("a malformed result is refused with the field at fault", () => {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  assert.throws(() => observeExternalResult({}), { message: "External result is required" });
  for (const [fields, message] of [
    [{ callId: " ", source: "" }, "callId must be a nonempty string"],
    [{ source: 1 }, "source must be a nonempty string"],
    [{ status: "done" }, "Invalid external result status"],
    [{ metadata: {} }, "Successful external result has no content"],
    [{ status: "cancelled" }, "Interaction error is required"],
    [{ content: "", error: null }, "Interaction error is required"],
    [{ content: Number.NaN }, "content must be JSON-serializable"],
    [{ content: { a: undefined } }, "content.a must be JSON-serializable"],
    [{ content: "", metadata: [1n] }, "metadata.0 must be JSON-serializable"],
    [{ content: [() => {}] }, "content.0 must be JSON-serializable"],
    [
      { content: { rows: [{ mean: Number.NaN }] } },
      "content.rows.0.mean must be JSON-serializable",
    ],
    [{ content: [new Date(), Number.NaN] }, "content.1 must be JSON-serializable"],
    [{ content: cycle }, "content.list.0 must not contain a cycle"],
    [{ content: [1, { a: cycle }] }, "content.1.a.list.0 must not contain a cycle"],
    [{ references: {} }, "references must be an array"],
    [{ references: [null] }, "Invalid reference"],
    [{ references: [{ uri: "" }] }, "reference.uri must be a nonempty string"],
  ]) {
    assert.throws(() => observe(fields), { name: "Error", message });
  }
});

test("a Date or another instance is observed as JSON.stringify gives it", () => {
  class Row {
    at = new Date(0);
    note = undefined;
    link = new URL("https://a.example/");
  }
  const data = { rows: [{ at: "1970-01-01T00:00:00.000Z", link: "https://a.example/" }] };
  const observation = observe({ structuredContent: { rows: [new Row()] }, content: new Date(0) });
  assert.deepEqual(observation.structuredContent, data);
  assert.deepEqual(observation.message.content, [
    { type: "text", text: data.rows[0].at },
    { type: "json", data },
  ]);
});

test("repeats, holes and objects of another realm are JSON; endless nesting is not", () => {
  const twice = Object.create(null);
  const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);
  for (const data of [
    [twice, twice],
    new Array(2),
    runInNewContext("({ a: [{}] })"),
    nested(1000),
  ]) {
    assert.equal(observe({ structuredContent: data }).structuredContent, data);
  }
  const doubling = Array.from({ length: 60 }).reduce((inner) => [inner, inner], 0);
  for (const content of [nested(1001), nested(100_000), doubling]) {
    assert.throws(() => observe({ content }), /^RangeError: Value is too large/);
  }
});

test("an error needs a plain code, a message and at most a boolean retryable", () => {
  for (const [error, message] of [
    [{ message: "m" }, "error.code must be a nonempty string"],
    [{ code: "a b" }, "error.message must be a nonempty string"],
    [{ code: "a b", message: "m" }, "Invalid error code"],
    [{ code: "c".repeat(65), message: "m" }, "Invalid error code"],
    [{ code: "a.B_1-", message: "m", retryable: null }, "error.retryable must be boolean"],
  ]) {
    assert.throws(() => failWith(error), { message });
  }
});

test("a message with a credential, an absolute path or a stack frame is unsafe", () => {
  for (const message of [
    "Back at 09:15",
    "read/write clash",
    "3 / 4 done",
    "see https://host/a/b",
    "path=/tmp/x",
    "bad line in app.js:3",
    "at app.json:3",
    "that a.js:3",
    "the bearer",
    "sk-_",
    "task-1 failed: disk-full, risk-assessment in sk-SK",
    "the pallbearer left",
    "del \u007f",
    "😀".repeat(256),
  ]) {
    assert.equal(failWith({ code: "C", message }).error.message, message);
  }
  for (const message of [
    "😀".repeat(257),
    "a\tb",
    "BEARER\u00a0x",
    "key sk-proj-4fQ9x2 was refused",
    "no file /tmp/x",
    "('/a')",
    'open "D:\\a"',
    "\\\\server\\share",
    "died at run (lib/a.mjs:3:9)",
    "At async a.TSX:3 again",
  ]) {
    assert.throws(() => failWith({ code: "C", message }), /Unsafe interaction error/, message);
  }
});
