// Images, files and tool results, in each vendor's terms.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createDitto, createInteractionWorker } from "@codesoul-co/ditto";
import { bodyFor, toolRound } from "./support.mjs";

const CHAT = "openai-compatible";
const RESPONSES = "openai-responses";
const image = { type: "image", mediaType: "image/png", data: "AAAA" };
const pdf = { type: "file", mediaType: "application/pdf", data: "BBBB", name: "a.pdf" };
const imageUrl = "data:image/png;base64,AAAA";
const pdfFile = { filename: "a.pdf", file_data: "data:application/pdf;base64,BBBB" };
const claudeImage = {
  type: "image",
  source: { type: "base64", media_type: "image/png", data: "AAAA" },
};
const geminiImage = { inlineData: { mimeType: "image/png", data: "AAAA" } };

const turnsOf = (body) => body.messages ?? body.input ?? body.contents;
async function userParts(kind, content) {
  const [turn] = turnsOf(await bodyFor(kind, { messages: [{ role: "user", content }] }));
  return turn.content ?? turn.parts;
}
/** What follows a call of `lookup` that `result` answers. */
async function afterCall(kind, result, model = "m") {
  const messages = [...toolRound.slice(1, 3), { ...toolRound[3], ...result }];
  return turnsOf(await bodyFor(kind, { model: { model }, messages })).slice(2);
}

test("portable parts become the vendor's, whose own pass unchanged", async () => {
  const own = { type: "native", cache: true };
  for (const [kind, ...expected] of [
    [
      CHAT,
      { type: "text", text: "See" },
      { type: "image_url", image_url: { url: imageUrl } },
      { type: "file", file: pdfFile },
    ],
    [
      RESPONSES,
      { type: "input_text", text: "See" },
      { type: "input_image", image_url: imageUrl, detail: "auto" },
      { type: "input_file", ...pdfFile },
    ],
    [
      "anthropic",
      { type: "text", text: "See" },
      claudeImage,
      {
        type: "document",
        source: { type: "base64", media_type: "application/pdf", data: "BBBB" },
        title: "a.pdf",
      },
    ],
    [
      "gemini",
      { text: "See" },
      geminiImage,
      { inlineData: { mimeType: "application/pdf", data: "BBBB" } },
    ],
  ]) {
    assert.deepEqual(await userParts(kind, [{ type: "text", text: "See" }, image, pdf, own]), [
      ...expected,
      own,
    ]);
  }
  assert.deepEqual(await userParts("anthropic", [claudeImage]), [claudeImage]);
});

test("a text file is sent as text, and what cannot be sent is refused", async () => {
  const file = (mediaType) => [{ type: "file", mediaType, data: btoa("a,b") }];
  assert.deepEqual(await userParts(CHAT, file("text/csv")), [{ type: "text", text: "a,b" }]);
  await assert.rejects(
    userParts("anthropic", file("application/zip")),
    /cannot take application\/zip/,
  );
  await assert.rejects(
    userParts(CHAT, [{ ...image, data: Buffer.from("a") }]),
    /data as a base64 string/,
  );
});

test("a tool's image reaches the model as an image, also as MCP writes it", async () => {
  for (const part of [image, { type: "image", mimeType: "image/png", data: "AAAA" }]) {
    const result = { content: [part] };
    const [answer, attached] = await afterCall(CHAT, result);
    assert.deepEqual(
      [typeof answer.content, attached.role, attached.content[1].image_url.url],
      ["string", "user", imageUrl],
    );
    assert.equal((await afterCall(RESPONSES, result))[0].output[0].image_url, imageUrl);
    assert.deepEqual((await afterCall("anthropic", result))[0].content[0].content, [claudeImage]);
    assert.deepEqual((await afterCall("gemini", result))[0].parts[1], geminiImage);
    assert.deepEqual(
      (await afterCall("gemini", result, "gemini-3-pro"))[0].parts[0].functionResponse.parts,
      [geminiImage],
    );
  }
});

test("a tool's result stays data where a vendor gives its keys a meaning", async () => {
  const response = async (content) =>
    (await afterCall("gemini", { content }))[0].parts[0].functionResponse.response;
  assert.deepEqual(await response('{"error":null,"rows":2}'), { result: { error: null, rows: 2 } });
  for (const text of ['{"$ref":"#/a"}', '{"id":12345678901234567890}'])
    assert.deepEqual(await response(text), { result: text });
  const row = { type: "invoice", total: 2 };
  assert.deepEqual((await afterCall("anthropic", { content: [row] }))[0].content[0].content, [
    { type: "text", text: JSON.stringify(row) },
  ]);
});

test("a failed tool is told as one where the protocol can", async () => {
  const result = { content: "No.", metadata: { ...toolRound[3].metadata, isError: true } };
  assert.equal((await afterCall("anthropic", result))[0].content[0].is_error, true);
  assert.deepEqual((await afterCall("gemini", result))[0].parts[0].functionResponse.response, {
    error: "No.",
  });
});

test("the message of OBSERVE answers the open call", async (t) => {
  const runtime = createDitto({ workers: [createInteractionWorker({})] });
  t.after(() => runtime.close());
  const result = {
    callId: "c1",
    source: "lookup",
    status: "success",
    structuredContent: { found: 1 },
  };
  const { message } = await runtime.invoke("INTERACTION.OBSERVE", { result });
  const sent = (kind) => afterCall(kind, { ...message, metadata: undefined });
  assert.deepEqual(await sent(CHAT), [
    { role: "tool", content: '{"found":1}', tool_call_id: "c1" },
  ]);
  assert.deepEqual((await sent("anthropic"))[0].content, [
    { type: "tool_result", tool_use_id: "c1", content: [{ type: "text", text: '{"found":1}' }] },
  ]);
  assert.match(JSON.stringify(await sent("gemini")), /"name":"lookup".*found/);
});
