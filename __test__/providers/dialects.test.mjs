// What servers really send: reasoning, call ids, usage and whole replies to streams.

import assert from "node:assert/strict";
import { test } from "node:test";
import { reasoningWith } from "../support/models.mjs";
import {
  bodyFor,
  CALLS,
  call,
  continued,
  eventsFor,
  hello,
  lookup,
  outputFor,
  REPLIES,
  reasoning,
  sse,
  stubbed,
  text,
  toolRound,
} from "./support.mjs";

const CHAT = "openai-compatible";
const ALL = Object.keys(CALLS);
const reply = (message, finish_reason = "stop", usage = undefined) => ({
  choices: [{ message, finish_reason }],
  usage,
});
const chunk = (delta, finish_reason) => ({ choices: [{ delta, finish_reason }] });
const answering = (kind, body) => stubbed(kind, () => Response.json(body));
const withTools = (kind, body, input) =>
  answering(kind, body).invoke({ ...hello, actions: [lookup], ...input }, call());
const thinking = { type: "thinking", thinking: [{ type: "text", text: "hm" }] };

test("reasoning is reasoning under any of its names, and is shown once", async () => {
  const details = [{ type: "reasoning.text", text: "hm" }];
  for (const delta of [
    { reasoning: "hm" },
    { reasoning: "hm", reasoning_content: "hm" },
    { reasoning: "hm", reasoning_details: details },
    { content: [thinking] },
  ]) {
    const events = await eventsFor(
      CHAT,
      sse(chunk(delta), chunk({ content: "4" }, "stop"), "[DONE]"),
    );
    assert.deepEqual(events.slice(0, -1), [reasoning("hm"), text("4")]);
    assert.deepEqual(events.at(-1).output.message, { role: "assistant", content: "4" });
  }
});

test("reasoning and signatures go back as they came, but not to another server", async () => {
  const signed = {
    id: "c",
    type: "function",
    function: { name: "lookup", arguments: "{}" },
    extra_content: { google: { thought_signature: "mark" } },
  };
  for (const fields of [
    { content: "a", reasoning_content: "mark" },
    { content: "a", reasoning: "mark" },
    { content: "a", reasoning_details: [{ type: "reasoning.encrypted", data: "mark" }] },
    { content: null, tool_calls: [signed] },
  ]) {
    const messages = continued(await withTools(CHAT, reply(fields)));
    assert.deepEqual((await bodyFor(CHAT, { messages })).messages[1], {
      role: "assistant",
      ...fields,
    });
    assert.doesNotMatch(
      JSON.stringify(await bodyFor(CHAT, { messages }, { baseUrl: "http://localhost" })),
      /mark/,
    );
  }
});

test("signed reasoning that was streamed in pieces goes back whole", async () => {
  const piece = (fields) =>
    chunk({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const [{ message }] = CALLS[CHAT]("c", "{}").choices;
  const frames = [
    piece({ text: "h" }),
    piece({ text: "m" }),
    piece({ signature: "sig" }),
    chunk(message, "tool_calls"),
    "[DONE]",
  ];
  const messages = continued((await eventsFor(CHAT, sse(...frames))).at(-1).output);
  assert.deepEqual((await bodyFor(CHAT, { messages })).messages[1].reasoning_details, [
    { type: "reasoning.text", index: 0, text: "hm", signature: "sig" },
  ]);
});

test("a history that one vendor made continues on each other", async () => {
  for (const from of ALL) {
    const messages = continued(await outputFor(from, CALLS[from]("look:0", { q: "tea" })));
    for (const to of ALL.filter((kind) => kind !== from)) {
      assert.match(
        JSON.stringify(await bodyFor(to, { messages })),
        /lookup.*tea.*found/,
        `${from} to ${to}`,
      );
    }
    const [, asked, answered] = (await bodyFor("anthropic", { messages })).messages;
    assert.match(asked.content[0].id, /^[\w-]+$/);
    assert.equal(answered.content[0].tool_use_id, asked.content[0].id);
    const { contents } = await bodyFor("gemini", { model: { model: "gemini-3-pro" }, messages });
    assert.equal(contents[1].parts[0].thoughtSignature, "skip_thought_signature_validator");
  }
});

test("a call whose id is empty or used gets a fresh one, which is then sent back", async () => {
  for (const kind of ALL) {
    for (const given of ["c1", ""]) {
      const output = await withTools(kind, CALLS[kind](given, {}), { messages: toolRound });
      const [{ id }] = output.actionRequests;
      assert.match(id, /^[\w-]{9,}$/);
      const sent = JSON.stringify(await bodyFor(kind, { messages: continued(output) }));
      assert.equal(
        sent.split(id).length - 1,
        kind === "gemini" && !given ? 0 : 2,
        `${kind} "${given}"`,
      );
    }
  }
});

test("streamed calls that share an index, or an id too, are kept apart", async () => {
  const piece = (id, written) =>
    chunk({ tool_calls: [{ index: 0, id, function: { name: "lookup", arguments: written } }] });
  for (const second of ["b", "a", ""]) {
    const frames = [
      piece("a", '{"q":1}'),
      piece(second, '{"q":2}'),
      chunk({}, "tool_calls"),
      "[DONE]",
    ];
    const [one, two] = (await eventsFor(CHAT, sse(...frames))).at(-1).output.actionRequests;
    assert.deepEqual([one.arguments, two.arguments], [{ q: 1 }, { q: 2 }]);
    assert.notEqual(one.id, two.id);
  }
});

test("Gemini's arguments may be streamed by their paths", async () => {
  const part = (functionCall, finishReason) => ({
    candidates: [{ content: { parts: [{ functionCall }] }, finishReason }],
  });
  const piece = (argument) => part({ partialArgs: [argument], willContinue: true });
  const frames = [
    part({ name: "lookup", willContinue: true }),
    piece({ jsonPath: "$.all[0].q", stringValue: "te", willContinue: true }),
    piece({ jsonPath: "$.all[0].q", stringValue: "a" }),
    piece({ jsonPath: "$.limit", numberValue: 2 }),
    part({}, "STOP"),
  ];
  const { output } = (await eventsFor("gemini", sse(...frames))).at(-1);
  assert.deepEqual(output.actionRequests[0].arguments, { all: [{ q: "tea" }], limit: 2 });
});

test("a call that the token limit cut off is a length stop, and is neither made nor sent back", async () => {
  for (const kind of ALL) {
    const output = await outputFor(
      kind,
      CALLS[kind]("c", kind.startsWith("openai") ? '{"q":' : {}, true),
    );
    assert.deepEqual([output.finishReason, output.actionRequests], ["length", undefined]);
    assert.doesNotMatch(
      JSON.stringify(await bodyFor(kind, { messages: continued(output) })),
      /lookup/,
    );
  }
});

test("with reportMistakes, broken arguments are a call's mistake, and the history stays valid", async () => {
  for (const kind of ALL) {
    const { sample } = reasoningWith(answering(kind, CALLS[kind]("c", "{q: tea")));
    const input = { ...hello, actions: [lookup] };
    assert.equal((await sample(input)).error.code, "INVALID_MODEL_OUTPUT");
    const { output } = await sample({ ...input, reportMistakes: true });
    const mistake = "The arguments are not a valid JSON object. They began: {q: tea";
    assert.deepEqual(output.actionRequests, [{ id: "c", name: "lookup", arguments: {}, mistake }]);
    assert.doesNotMatch(
      JSON.stringify(await bodyFor(kind, { messages: continued(output) })),
      /tea/,
      kind,
    );
  }
});

test("with reportMistakes, an invented tool and a missed format are mistakes too", async () => {
  const sample = (body, input) =>
    reasoningWith(answering(CHAT, body)).sample({ ...hello, reportMistakes: true, ...input });
  assert.equal(
    (await sample(CALLS[CHAT]("c", "{}"))).output.actionRequests[0].mistake,
    "There is no tool called lookup.",
  );
  const { output } = await sample(reply({ content: "{}" }), {
    outputFormat: { schema: { required: ["city"] } },
  });
  assert.match(output.mistake, /city/);
  assert.deepEqual([output.message.content, output.structuredContent], ["{}", undefined]);
});

test("usage is what was billed, wherever the vendor counts it", async () => {
  const chat = (more) =>
    reply({ content: "a" }, "stop", {
      prompt_tokens: 10,
      completion_tokens: 2,
      total_tokens: 12,
      ...more,
    });
  const plain = { inputTokens: 10, outputTokens: 2, totalTokens: 12 };
  const iterations = [
    { type: "compaction", input_tokens: 9, output_tokens: 1 },
    { type: "message", input_tokens: 1, output_tokens: 1 },
  ];
  const usageMetadata = {
    promptTokenCount: 4,
    toolUsePromptTokenCount: 6,
    thoughtsTokenCount: 2,
    totalTokenCount: 12,
  };
  for (const [kind, body, expected] of [
    [
      CHAT,
      chat({ completion_tokens: 1, completion_tokens_details: { reasoning_tokens: 1 } }),
      { reasoningTokens: 1 },
    ],
    [CHAT, chat({ completion_tokens_details: { reasoning_tokens: 1 } }), { reasoningTokens: 1 }],
    [CHAT, chat({ cached_tokens: 8 }), { cachedInputTokens: 8 }],
    [CHAT, chat({ prompt_cache_hit_tokens: 8 }), { cachedInputTokens: 8 }],
    [
      "anthropic",
      { ...REPLIES.anthropic, usage: { input_tokens: 1, output_tokens: 1, iterations } },
      {},
    ],
    ["gemini", { ...REPLIES.gemini, usageMetadata }, { reasoningTokens: 2 }],
  ]) {
    assert.deepEqual((await outputFor(kind, body)).usage, { ...plain, ...expected });
  }
});

test("a whole reply is taken where a stream was asked for", async () => {
  for (const kind of ALL) {
    const output = await outputFor(kind, REPLIES[kind]);
    assert.deepEqual(await eventsFor(kind, "\n", JSON.stringify(REPLIES[kind])), [
      text("ok"),
      { type: "result", output },
    ]);
  }
});
