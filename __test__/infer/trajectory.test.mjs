// TRAJECTORY: the built-in strategies, budgets, and strategies of the host's own.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assistant,
  failure,
  jsonReply,
  never,
  payload,
  question,
  reasoningWith,
  reply,
  scripted,
  user,
} from "../support/models.mjs";
import { deferred, same, thrower } from "../support/runtime.mjs";

const think = (provider, name, { options, ...change } = {}, call = undefined) =>
  reasoningWith(provider).trajectory({ ...question, strategy: { name, options }, ...change }, call);

const own = (strategy, provider = scripted("A"), change = {}, call = undefined) =>
  reasoningWith(provider, { strategies: { own: strategy } }).trajectory(
    { ...question, strategy: { name: "own" }, ...change },
    call,
  );

/** Answers `r<number of the call>`. As a judge, it prefers later candidates. */
function thinker() {
  const provider = scripted((request) => {
    const name = `r${provider.requests.length - 1}`;
    if (!request.messages.at(-1).content.startsWith("{")) return name;
    const { mode, selectCount, candidates } = payload(request);
    if (mode === "merge") return jsonReply({ result: user(name), decisionSummary: "merged" });
    const ids = candidates.map(({ id }) => id).reverse();
    return jsonReply({ selectedCandidateIds: ids.slice(0, selectCount) });
  });
  return provider;
}

/** Each step as its type, followed by the indices of its parents. */
function outline({ steps }) {
  const index = (id) => steps.find((step) => step.id === id).index;
  return steps
    .map(({ type, parentIds }) => (parentIds ? `${type}(${parentIds.map(index)})` : type))
    .join(" ");
}

const replies = ({ messages }) =>
  messages.filter(({ role }) => role === "assistant").map(({ content }) => content);
const ending = ({ status, output }) => [
  status,
  output.status,
  output.stopReason,
  output.result.content,
];

test("cot sends the objective, the reference material and every earlier round", async () => {
  const provider = thinker();
  const material = { context: [{ content: "c" }], memory: [] };
  const result = await think(provider, "cot", {
    objective: "win",
    ...material,
    metadata: { a: 1 },
  });
  assert.deepEqual(ending(result), ["success", "completed", "completed", "r1"]);
  assert.equal(outline(result.output), "model() model(0) final");
  assert.deepEqual(Object.keys(result.output), ["result", "steps", "status", "stopReason"]);
  assert.equal(result.output.steps[2].message, result.output.result);
  const [first, { messages, ...rest }] = provider.requests;
  assert.deepEqual(rest, { model: question.model, generation: {}, metadata: { a: 1 } });
  assert.equal(messages.map(({ role }) => role).join(" "), "system user user user assistant user");
  assert.ok(
    messages[0].content.endsWith("win") && messages[1].content.endsWith(JSON.stringify(material)),
  );
  assert.equal(messages[2], question.messages[0]);
  assert.deepEqual(first.messages, messages.slice(0, 4));
});

test("tot continues the kept branches in the judge's order", async () => {
  const provider = thinker();
  const { output } = await think(provider, "tot");
  assert.equal(
    outline(output),
    "model() model() model() model(0,1,2) decision(3) model(2) model(2) model(2) " +
      "model(1) model(1) model(1) model(5,6,7,8,9,10) decision(11) final",
  );
  assert.match(output.steps[4].summary, /0:0:2, 0:0:1/);
  assert.deepEqual(
    [4, 7].map((call) => replies(provider.requests[call])),
    [["r2"], ["r1"]],
  );
  const { messages, selectCount, candidates } = payload(provider.requests[10]);
  assert.deepEqual([messages, selectCount], [question.messages, 1]);
  assert.deepEqual(candidates.at(-1), { id: "1:1:2", result: assistant("r9") });
  assert.deepEqual(output.result, assistant("r9"));
});

test("got starts each level from the last merge, whichever role the judge gave it", async () => {
  const provider = thinker();
  const { output } = await think(provider, "got", { options: { breadth: 2, depth: 3 } });
  assert.equal(
    outline(output),
    "model() model() model(0,1) decision(2) model(3) model(3) model(4,5) decision(6) " +
      "model(7) model(7) model(8,9) decision(10) final",
  );
  assert.deepEqual(replies(provider.requests[6]), ["r5"]);
  assert.deepEqual(
    payload(provider.requests[5]).candidates.map(({ id }) => id),
    ["1:0", "1:1"],
  );
  assert.deepEqual([output.result, output.steps[3].summary], [assistant("r8"), "merged"]);
});

test("self-consistency takes the first spelling of the most frequent answer", async () => {
  const vote = (...answers) =>
    think(scripted(...answers.map((answer) => jsonReply({ answer }))), "self-consistency");
  const { output } = await vote("5", " ４ ", "4.0");
  assert.deepEqual(output.result, assistant(" ４ "));
  assert.equal(outline(output), "model model model decision(0,1,2) final");
  const tie = await vote("a", "A", "b");
  assert.equal(
    failure(tie),
    "NO_CONSENSUS: Independent samples tied; no unique most frequent answer",
  );
  assert.deepEqual(ending(tie), ["failed", "partial", "error", '{"answer":"b"}']);
  assert.equal(failure(await vote(4)), "INVALID_MODEL_OUTPUT: answer must be a string (nonempty)");
});

test("options lie over the defaults, null means the fallback, and none raises maxSteps", async () => {
  const defaults = { strategies: { "long-cot": { rounds: 3 } } };
  const { trajectory } = reasoningWith(scripted("A"), { defaults });
  for (const [options, steps] of [
    [{ other: 1 }, 4],
    [{ rounds: 1 }, 2],
    [{ rounds: null }, 5],
    [{ rounds: 64 }, 16],
  ]) {
    const { output } = await trajectory({ ...question, strategy: { name: "long-cot", options } });
    assert.equal(output.steps.length, steps);
  }
});

for (const [name, change, expected] of [
  ["constructor", {}, "UNKNOWN_STRATEGY: Unknown strategy: constructor"],
  [
    "cot",
    { actions: [] },
    "INVALID_INPUT: TRAJECTORY does not execute actions; use runReactFlow at Runtime level",
  ],
  ["cot", { constraints: { maxSteps: 0 } }, "INVALID_INPUT: maxSteps is out of range"],
  [
    "cot",
    { constraints: { timeoutMs: 0 } },
    "INVALID_INPUT: constraints.timeoutMs is out of range",
  ],
  ["tot", { options: { beamWidth: 17 } }, "INVALID_INPUT: beamWidth is out of range"],
]) {
  test(`a trajectory that cannot start has no output: ${expected}`, async () => {
    const result = await think(scripted(assert.fail), name, change);
    assert.deepEqual([failure(result), "output" in result], [expected, false]);
  });
}

test("each call may use only the tokens that are left, and usage is summed", async () => {
  const usage = { inputTokens: 3, outputTokens: 2, reasoningTokens: 1 };
  for (const [maxTotalTokens, limits, stopReason] of [
    [10, [8, 5], "completed"],
    [9, [8, 4], "max_tokens"],
    [5, [5], "max_tokens"],
  ]) {
    const provider = scripted(reply("A", { usage }));
    const change = { constraints: { maxTotalTokens }, generation: { maxTokens: 8 } };
    const { status, output } = await think(provider, "cot", change);
    assert.deepEqual(
      provider.requests.map(({ generation }) => generation.maxTokens),
      limits,
    );
    assert.deepEqual([status, output.stopReason], ["success", stopReason]);
    const calls = limits.length;
    const sums = { inputTokens: 3 * calls, outputTokens: 2 * calls, reasoningTokens: calls };
    assert.deepEqual(output.usage, { ...sums, totalTokens: 5 * calls });
  }
});

test("an early end keeps the steps and the latest result, which is never a judge's JSON", async () => {
  const cut = reply("{", { finishReason: "length" });
  const judged = await think(scripted("A", cut), "tot", { options: { breadth: 1 } });
  assert.deepEqual(ending(judged), ["success", "partial", "max_tokens", "A"]);
  const unmetered = await think(scripted("A"), "cot", { constraints: { maxTotalTokens: 9 } });
  assert.deepEqual(
    [unmetered.error.code, ...ending(unmetered)],
    ["USAGE_UNAVAILABLE", "failed", "partial", "error", "A"],
  );
  const broken = await think(scripted(thrower(new Error("down"))), "cot");
  assert.deepEqual(ending(broken), ["failed", "failed", "error", ""]);
  assert.deepEqual(Object.keys(broken), ["executionId", "node", "status", "error", "output"]);
});

test("one deadline spans all calls, and a constraint shortens it", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const after = (answer) => () => t.mock.timers.tick(3) ?? answer;
  const result = await think(scripted(after("A"), after(never())), "cot", {
    constraints: { timeoutMs: 5 },
  });
  assert.deepEqual(ending(result), ["timeout", "partial", "timeout", "A"]);
});

test("a strategy of the host's own shadows a built-in one, and gets the merged input", async () => {
  const provider = scripted("A", jsonReply({ selectedCandidateIds: ["x"] }));
  const defaults = { generation: { seed: 1 }, deliberate: { generation: { seed: 2 } } };
  async function cot(context) {
    const { input, messages, sample, deliberate, step } = context;
    assert.equal(this, undefined);
    assert.equal(Object.keys(context).join(" "), "input messages signal sample deliberate step");
    const merged = {
      generation: { seed: 1 },
      constraints: {},
      strategy: { name: "cot", options: {} },
    };
    assert.deepEqual(input, { ...question, ...merged });
    const plan = step({ type: "plan", id: "mine", own: 1 });
    const parentIds = [plan.id];
    const { message, stepId } = await sample(messages, { parentIds, summary: "" });
    parentIds.push(stepId);
    const { result } = await deliberate([{ id: "x", result: message }], "select", { parentIds });
    return { ...result, metadata: { plan } };
  }
  const { trajectory } = reasoningWith(provider, { defaults, strategies: { cot } });
  const { output, error } = await trajectory({ ...question, strategy: { name: "cot" } });
  assert.ifError(error);
  assert.equal(outline(output), "plan model(0) model(0,1) final");
  assert.equal(output.steps[0], output.result.metadata.plan);
  assert.ok(!("summary" in output.steps[1]));
  assert.deepEqual(
    provider.requests.map(({ generation }) => generation.seed),
    [1, 2],
  );
});

test("concurrent calls count when they start, and a budget stop can be caught", async () => {
  const slow = deferred();
  const strategy = async ({ messages, sample }) => {
    const [first, second, third] = [sample(messages), sample(messages), sample(messages)];
    await assert.rejects(third, { name: "Error", message: "max_steps" });
    await second;
    slow.resolve("slow");
    return (await first).message;
  };
  const constraints = { maxSteps: 2 };
  const { output } = await own(
    strategy,
    scripted(() => slow.promise, "quick"),
    { constraints },
  );
  assert.deepEqual(
    output.steps.map(({ message }) => message.content),
    ["quick", "slow", "slow"],
  );
  assert.equal(output.status, "completed");
});

test("the judge sees what a strategy has added to its messages", async () => {
  const provider = scripted(jsonReply({ selectedCandidateIds: ["a"] }));
  await own(async ({ messages, deliberate }) => {
    messages.push(user("Be brief"));
    return (await deliberate([{ id: "a", result: assistant("A") }], "select")).result;
  }, provider);
  assert.deepEqual(payload(provider.requests[0]).messages, [user("Q"), user("Be brief")]);
});

test("a spent budget stops a strategy before its next messages are checked", async () => {
  const strategy = ({ sample, messages }) => sample(messages).then(() => sample([]));
  const { output } = await own(strategy, scripted("A"), { constraints: { maxSteps: 1 } });
  assert.deepEqual([output.stopReason, output.result], ["max_steps", assistant("A")]);
});

test("a look-alike of a budget stop is an error", async () => {
  const result = await own(() => Promise.reject(new Error("max_steps")));
  assert.equal(failure(result), "EXECUTION_FAILED: max_steps");
});

for (const [strategy, message] of [
  [async () => user("A"), "Strategy must return an assistant message"],
  [async () => {}, "message must be an object"],
  [({ sample }) => sample([]), "messages must not be empty"],
  [({ sample }) => sample("Q"), "messages must be an array"],
  [({ sample }) => sample([user("Q"), {}]), "Invalid message role"],
  [({ deliberate }) => deliberate([], "merge"), "candidates must not be empty"],
  [
    ({ step }) => step({ type: "plan", parentIds: ["x"] }),
    "Step parents must refer to earlier steps",
  ],
]) {
  test(`a strategy's mistake is invalid input: ${message}`, async () => {
    const result = await own(strategy);
    assert.deepEqual([failure(result), "output" in result], [`INVALID_INPUT: ${message}`, false]);
  });
}

test("after an abort the result comes at once, and the strategy's functions give the reason", async () => {
  const [controller, reason] = [new AbortController(), new Error("stop")];
  let context;
  const strategy = async (given) => {
    context = given;
    await context.sample(context.messages);
    controller.abort(reason);
    await never();
  };
  assert.deepEqual(ending(await own(strategy, undefined, {}, controller)), [
    "cancelled",
    "partial",
    "cancelled",
    "A",
  ]);
  assert.throws(() => context.step({ type: "plan" }), same(reason));
  await assert.rejects(context.sample(context.messages), same(reason));
});
