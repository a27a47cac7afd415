import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto/worker/context";
import {
  changedProtected,
  contextOf,
  ids,
  invalidOutput,
  item,
  oversized,
  splitGroup,
  unsatisfiable,
} from "../support/context.mjs";
import { nextTurn } from "../support/runtime.mjs";

async function kept(items, budgets, options) {
  const input = { context: contextOf(...items), ...budgets };
  return ids(await createContext(options).compress(input)).join(" ");
}

const call = (id, rest) => item(id, { callId: "call", ...rest });
const goal = item("goal", { currentGoal: true });

const cases = {
  "within the budgets nothing is dropped": [["a", "b"], { maxItems: 2, maxTokens: 2 }, "a b"],
  "the oldest unprotected item goes first": [[goal, "a", "b"], { maxItems: 2 }, "goal b"],
  "priority saves an item": [[item("a", { priority: 1 }), "b", "c"], { maxItems: 2 }, "a c"],
  "what can be retrieved again goes first": [
    ["a", item("b", { retrievable: true })],
    { maxItems: 1 },
    "a",
  ],
  "a group goes whole, and is as old as its start": [
    [call("a"), "b", "c", call("d")],
    { maxItems: 3 },
    "b c",
  ],
  "of equal groups the earlier goes": [[call("a"), "b", call("c")], { maxItems: 2 }, "b"],
  "nothing is added back": [["a", "much-too-long", "c"], { maxTokens: 3 }, "c"],
};

for (const [behaviour, [items, budgets, expected]] of Object.entries(cases)) {
  test(behaviour, async () => assert.equal(await kept(items, budgets), expected));
}

test("protected groups must fit, and survivors must be within the inline limit", async () => {
  await assert.rejects(
    kept([call("a", { safety: true }), call("b")], { maxItems: 1 }),
    unsatisfiable,
  );
  const options = { policy: { maxInlineBytes: 4, maxItems: 1 } };
  assert.equal(await kept(["toolong", "b"], {}, options), "b");
  await assert.rejects(kept(["a", "toolong"], {}, options), oversized("toolong"));
});

test("estimates start together, for the input and then for the survivors", async () => {
  const items = Array.from({ length: 100 }, (_, index) => `${index}`);
  const started = [];
  const startedBeforeAnswer = new Set();
  const estimate = async (content) => {
    started.push(content);
    await nextTurn();
    startedBeforeAnswer.add(started.length);
    return 10;
  };
  const options = { services: { tokenEstimator: { estimate } } };
  assert.equal(await kept(items, { maxTokens: 29 }, options), "98 99");
  assert.deepEqual(started, [...items, "98", "99"]);
  assert.deepEqual([...startedBeforeAnswer], [100, 102]);
});

const compressing = (compress, budgets) =>
  createContext({ services: { compressor: { compress } } }).compress({
    context: contextOf(goal, call("a"), call("b"), "c"),
    ...budgets,
  });

test("a compressor runs within budget too, and may reorder and rewrite", async () => {
  const summary = item("c", undefined, "summary");
  const compress = async ({ context }) => ({ items: [summary, context.items[0]], extra: 1 });
  assert.deepEqual(await compressing(compress), contextOf(summary, goal));
});

test("a compressor's answer is checked", async () => {
  const answers = [
    [undefined, invalidOutput("Compressor returned an invalid Context")],
    [contextOf(goal, goal), invalidOutput("Compressor returned an invalid Context")],
    [contextOf("new"), invalidOutput("Compressor introduced a new Context item")],
    [contextOf("c"), splitGroup],
    [contextOf(goal, call("a")), splitGroup],
    [contextOf("goal"), changedProtected],
    [contextOf(goal, call("a"), call("b")), invalidOutput("Compressor exceeded maxItems")],
    [contextOf(goal, "c"), invalidOutput("Compressor exceeded maxTokens")],
  ];
  for (const [answer, expected] of answers) {
    await assert.rejects(
      compressing(() => answer, { maxItems: 2, maxTokens: 2 }),
      expected,
    );
  }
});

test("a failed estimate does not wait for the others, however many there are", async () => {
  const estimate = (content) => (content === "99" ? Promise.reject("down") : new Promise(() => {}));
  const client = createContext({ services: { tokenEstimator: { estimate } } });
  const context = contextOf(...Array.from({ length: 100 }, (_, index) => String(index)));
  await assert.rejects(client.compress({ context, maxTokens: 1 }), (error) => error === "down");
});
