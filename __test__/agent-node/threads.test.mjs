// Conversations that are kept through the MEMORY Worker.

import assert from "node:assert/strict";
import { test } from "node:test";
import { threadsOf } from "@codesoul-co/ditto";
import { temporaryStore } from "../runs/support.mjs";
import { ref } from "../support/agent.mjs";
import {
  asks,
  assistant,
  host,
  isPaired,
  lines,
  says,
  script,
  temporaryMemory,
  tool,
} from "./support.mjs";

const threaded = (fields) =>
  assistant({ input: ref("input.message"), thread: ref("input.thread", null), ...fields });
const turn = (message, thread = "t") => ({ message, thread });
const tools = [tool("clock", () => "noon")];

test("a thread has its earlier turns with their tool calls, and those of nobody else", async (t) => {
  const { run, requests } = host(
    threaded({ tools: ["clock"] }),
    script(asks(["clock"]), says("Noon")),
    { tools, memory: temporaryMemory(t) },
  );
  await run(turn("One"), { user: "ada" });
  for (const [input, options] of [
    [turn("Two"), { user: "bob" }],
    [turn("Two")],
    [turn("Two", "other"), { user: "ada" }],
    [{ message: "Two" }, { user: "ada" }],
  ]) {
    await run(input, options);
    assert.equal(requests.at(-2).messages.length, 1);
  }
  await run(turn("Two"), { user: "ada" });
  assert.deepEqual(lines(requests.at(-2).messages), [
    "user: One",
    "assistant: ",
    "tool: noon",
    "assistant: Noon",
    "user: Two",
  ]);
  assert.ok(isPaired(requests.at(-1).messages));
  for (const user of ["", null, 7])
    await assert.rejects(run(turn("Three"), { user }), /user must be/);
});

test("turns that come at once are all kept, however alike, over many pages", async (t) => {
  const { run, requests } = host(threaded(), () => says("Fine"), { memory: temporaryMemory(t) });
  for (let round = 0; round < 2; round++)
    await Promise.all(Array.from({ length: 40 }, () => run(turn("Yes"))));
  await run(turn("Last"));
  assert.equal(requests.at(-1).messages.length, 161);
});

const isSummarising = ({ messages }) => messages[0].role === "system";
const long = (number) => turn(`Turn ${number} ${"x".repeat(400)}`);
/** Its summaries list the turns that they cover. */
const counting = (request) =>
  says(isSummarising(request) ? request.messages[1].content.match(/Turn \d+/g).join() : "Fine");
const turnsIn = ({ messages }) =>
  JSON.stringify(messages)
    .match(/Turn \d+/g)
    .map((it) => Number(it.slice(5)));

async function assertNothingForgotten(t, fields, answer, maxBytes) {
  const memory = temporaryMemory(t);
  const { run, requests } = host(threaded(fields), answer, { memory });
  for (let number = 0; number < 30; number++) {
    assert.equal((await run(long(number))).text, "Fine");
    assert.deepEqual(turnsIn(requests.at(-1)), [...Array(number + 1).keys()]);
    assert.ok(JSON.stringify(requests.at(-1).messages).length <= maxBytes);
  }
  const summaries = requests.filter(isSummarising).length;
  assert.ok(summaries > 1 && summaries < 15, `${summaries} summaries`);
  assert.equal(
    (await memory.query({ filter: { kind: "ditto.thread" }, limit: 100 })).items.length,
    30,
  );
}

test("a history past the window is summarised at whole turns, and the thread stays whole", (t) =>
  assertNothingForgotten(t, { contextWindow: 1000 }, counting, 4500));

test("so is one that the vendor finds too long", (t) => {
  const error = { category: "context_length" };
  const picky = (request) =>
    JSON.stringify(request.messages).length > 4000
      ? says("", { finishReason: "error", error })
      : counting(request);
  return assertNothingForgotten(t, {}, picky, 4000);
});

test("a stored run keeps its user, and replays without the thread", async (t) => {
  const [{ store }, memory] = [temporaryStore(t), temporaryMemory(t)];
  const agent = host(threaded(), () => says("Fine"), { memory });
  await agent.run(turn("One"), { user: "ada" });
  const { id, user } = await store.create(agent, turn("Two"), { user: "ada" });
  await store.resume(agent, id);
  assert.deepEqual([user, agent.requests.at(-1).messages.length], ["ada", 3]);
  assert.equal((await store.replay(id)).matches, true);
});

const CUT_SHORT = "assistant: [This turn ended here, without an answer.]";
const paying = script(asks(["pay"]), says("Paid"));
const isNew = ({ messages }) => messages.at(-1).content === "And now?";

/** Gives what the model is sent in the turn after one that `cut` has begun. */
async function afterCutTurn(t, cut, { pay = () => "receipt 7", answer = paying, ...more } = {}) {
  const agent = host(
    threaded({ tools: ["pay"] }),
    (request) => (isNew(request) ? says("Fine") : answer(request)),
    { tools: [tool("pay", pay, more)], memory: temporaryMemory(t) },
  );
  await cut(agent, turn("Pay"));
  await agent.run(turn("And now?"));
  const { messages } = agent.requests.at(-1);
  assert.ok(isPaired(messages));
  return lines(messages);
}

const rejecting = (options) => (agent, input) => assert.rejects(agent.run(input, options));
const instead = (act) => (request) => (request.messages.length > 1 ? act() : paying(request));

test("a turn that fails or is aborted after a tool leaves the call and its result", async (t) => {
  const controller = new AbortController();
  const fail = () => Promise.reject(new Error("Down"));
  for (const [options, act] of [
    [{}, fail],
    [{ signal: controller.signal }, () => controller.abort() ?? fail()],
  ]) {
    assert.deepEqual(await afterCutTurn(t, rejecting(options), { answer: instead(act) }), [
      "user: Pay",
      "assistant: ",
      "tool: receipt 7",
      CUT_SHORT,
      "user: And now?",
    ]);
  }
});

test("a turn that ends amid a tool leaves a call that may have taken effect", async (t) => {
  const { store } = temporaryStore(t);
  const cancelled = (agent, input) =>
    assert.rejects(store.run(agent, input, { id: "r" }), { code: "RUN_CANCELLED" });
  for (const [cut, pay, idempotent] of [
    [rejecting(), () => Promise.reject(new DOMException("No reply", "TimeoutError")), false],
    // The next turn would give it another idempotency key.
    [cancelled, async () => (await store.cancel("r")) && "receipt 7", true],
  ]) {
    const [question, , result] = await afterCutTurn(t, cut, { pay, idempotent });
    assert.equal(question, "user: Pay");
    assert.match(result, /^tool: .*may or may not have been made/);
  }
});

test("a file that the model refused does not fail the turns after it", async (t) => {
  const pay = () => [
    { type: "text", text: "receipt 7" },
    { type: "image", mediaType: "image/png", data: "AAAA" },
  ];
  const answer = instead(() => Promise.reject(new Error("Not an image")));
  assert.equal((await afterCutTurn(t, rejecting(), { pay, answer }))[2], "tool: receipt 7");
});

test("a turn that is cut short before any tool leaves nothing", async (t) => {
  const answer = () => Promise.reject(new Error("Down"));
  assert.deepEqual(await afterCutTurn(t, rejecting(), { answer }), ["user: And now?"]);
});

test("turns with tools that come at once each stay whole, and count once", async (t) => {
  const { run, runtime } = host(threaded({ tools: ["pay"] }), paying, {
    tools: [tool("pay", () => "receipt")],
    memory: temporaryMemory(t),
  });
  await Promise.all(Array.from({ length: 40 }, () => run(turn("Pay"))));
  const threads = threadsOf(runtime);
  assert.deepEqual(
    lines(await threads.read("t")),
    Array(40).fill(["user: Pay", "assistant: ", "tool: receipt", "assistant: Paid"]).flat(),
  );
  assert.deepEqual(await threads.list(), [{ id: "t", turns: 40 }]);
  const turns = await threads.turns("t");
  assert.equal(await threads.rewind("t", turns[30].id), 10);
  assert.deepEqual(await threads.turns("t"), turns.slice(0, 30));
  assert.deepEqual([await threads.delete("t"), await threads.list()], [30, []]);
});

test("a thread that is deleted amid a turn does not begin with the rest of that", async (t) => {
  let threads;
  const cut = (agent, input) => {
    threads = threadsOf(agent.runtime);
    return agent.run(input);
  };
  const pay = async () => `${await threads.delete("t")}`;
  assert.deepEqual(await afterCutTurn(t, cut, { pay }), ["user: And now?"]);
});
