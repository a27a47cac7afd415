import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { eventsFor, invalidOutput, KINDS, sse, text } from "./support.mjs";

/** For each protocol, the frames of a reply made of the given pieces of text. */
const FRAMES = {
  "openai-compatible": (pieces) => [
    ...pieces.map((content) => ({ choices: [{ delta: { content } }] })),
    { choices: [{ finish_reason: "stop" }] },
    "[DONE]",
  ],
  anthropic: (pieces) => [
    { type: "message_start", message: {} },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ...pieces.map((text) => ({
      type: "content_block_delta",
      index: 0,
      delta: { type: "text_delta", text },
    })),
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
    { type: "message_stop" },
  ],
  gemini: (pieces) => [
    ...pieces.map((text) => ({ candidates: [{ content: { parts: [{ text }] } }] })),
    { candidates: [{ finishReason: "STOP" }] },
  ],
};

const unit = fc.constantFrom(
  "a",
  "é",
  "語",
  "😀",
  "\ud83d",
  "\ude00",
  "\u{10FFFD}",
  "\n",
  '"',
  "\uFEFF",
);
const pieces = fc.array(fc.string({ unit }), { maxLength: 6 });
const cuts = fc.array(fc.nat(), { maxLength: 30 });
const seeded = { seed: 1, numRuns: 100 };

function split(bytes, places) {
  const ends = [...places.map((place) => place % bytes.length).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

for (const kind of KINDS) {
  const bodyOf = (texts) => sse(...FRAMES[kind](texts));

  test(`${kind}: any text arrives intact, however it is framed and split`, () =>
    fc.assert(
      fc.asyncProperty(
        pieces,
        cuts,
        fc.constantFrom("\n", "\r\n"),
        async (texts, places, newline) => {
          const body = `\uFEFF${bodyOf(texts).replaceAll("\n\n", "\nid: 1\n\n: ping\n\nevent: x\n")}`;
          const events = await eventsFor(
            kind,
            ...split(Buffer.from(body.replaceAll("\n", newline)), places),
          );
          assert.equal(events.pop().output.message.content, texts.join(""));
          assert.deepEqual(events, texts.map(text));
        },
      ),
      seeded,
    ));

  test(`${kind}: a garbled stream reads the same however it is split`, () =>
    fc.assert(
      fc.asyncProperty(pieces, cuts, fc.nat(), fc.nat(255), async (texts, places, place, byte) => {
        const bytes = Buffer.from(bodyOf(texts));
        bytes[place % bytes.length] = byte;
        const events = await eventsFor(kind, bytes);
        assert.match(
          events.at(-1).type ?? events.at(-1).code,
          /^(result|(INVALID|INCOMPLETE)_MODEL_OUTPUT)$/,
        );
        assert.deepEqual(await eventsFor(kind, ...split(bytes, places)), events);
      }),
      seeded,
    ));

  test(`${kind}: a stream cut short at any byte fails, but needs no last blank line`, async () => {
    const bytes = Buffer.from(bodyOf(["語😀"]).trimEnd());
    for (let length = 0; length < bytes.length; length++) {
      const events = await eventsFor(kind, bytes.subarray(0, length));
      assert.match(events.at(-1).code, /^(INVALID|INCOMPLETE)_MODEL_OUTPUT$/);
    }
    assert.equal((await eventsFor(kind, bytes)).at(-1).output.message.content, "語😀");
  });
}

test("a frame may be as large as an image, up to 64 MiB", async () => {
  const body = sse(...FRAMES.gemini(["a", "x".repeat(3 << 20)]));
  const events = await eventsFor("gemini", ...body.match(/.{1,4000}/gs));
  assert.equal(events[1].delta.length, 3 << 20);
  assert.deepEqual(await eventsFor("gemini", "data: ", Buffer.alloc(64 << 20, "x")), [
    invalidOutput("Provider SSE frame exceeds 64 MiB"),
  ]);
});

test("deeply nested JSON is refused", async () => {
  const [failure] = await eventsFor("gemini", sse('{"a":'.repeat(100_000)));
  assert.equal(failure.code, "INVALID_MODEL_OUTPUT");
});
