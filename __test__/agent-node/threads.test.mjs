// Conversations that are kept through the MEMORY Worker.

import assert from "node:assert/strict";
import { test } from "node:test";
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
