// Images and files in a Context.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto/worker/context";

const data = "QUJD".repeat(1_000_000);
const withFile = (type, mediaType) => ({
  role: "user",
  content: [
    { type: "text", text: "What is this?" },
    { type, mediaType, data },
  ],
});

test("a photo or a PDF passes through whole, and is weighed as a model would weigh it", async () => {
  const { load, select } = createContext();
  for (const [message, tokens] of [
    [withFile("image", "image/jpeg"), 1600],
    [withFile("file", "application/pdf"), 100_000],
  ]) {
    const context = await load({ sources: [message] });
    const within = async (maxTokens) =>
      (await select({ context, purpose: "infer", maxTokens })).context.items;
    assert.deepEqual((await within(tokens + 20))[0].content, message.content);
    assert.deepEqual(await within(tokens), []);
  }
});

test("text is held to the inline limit, also as a file or beside a photo", async () => {
  const beside = withFile("image", "image/png");
  beside.content[0].text = data;
  for (const message of [beside, withFile("file", "text/plain")]) {
    await assert.rejects(createContext().load({ sources: [message] }), {
      code: "INLINE_LIMIT_EXCEEDED",
    });
  }
});
