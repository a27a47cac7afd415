// The ReAct flow.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import {
  createDitto,
  createInferWorker,
  createInteractionWorker,
  loadRuntimeConfig,
  runReactFlow,
} from "@codesoul-co/ditto";
import { tool } from "../interaction/support.mjs";
import { actionReply, assistant, failure, question, reply, scripted } from "../support/models.mjs";
import { config, deferred, nextTurn, runtimeWith, thrower, worker } from "../support/runtime.mjs";

const SAMPLE = "INFER.REASONING.SAMPLE";
const request = (id, name = "t") => ({ id, name, arguments: { id } });
const asking = (...ids) => actionReply(ids.map((id) => request(id)));
const input = (change, target) => ({
  ...question,
  actions: [{ name: "t", inputSchema: {}, target }],
  ...change,
});
const ending = (result) =>
  [result.status, result.stopReason, result.actionRequests.map(({ id }) => id).join("")]
    .join(" ")
    .trim();

/** A Runtime with the built-in Workers, whose one tool `t` runs `execute`. */
function agent(provider, { execute, mcp, nodes, settings } = {}) {
  const sandbox = { tools: ["*"], mcp: ["*"] };
  const runtime = createDitto({ config: loadRuntimeConfig({}, settings), sandbox });
  runtime.register(createInferWorker({ providers: { provider } }));
  runtime.register(createInteractionWorker({ tools: [tool("t", execute && { execute })], mcp }));
  if (nodes) runtime.register(worker(nodes));
  return runtime;
}

test("actions run in order, and the model is told of each with its vendor state kept", async () => {
  const storage = new AsyncLocalStorage();
  const first = asking("a", "b");
  Object.assign(first, { usage: { inputTokens: 1, outputTokens: 2 } }).message.metadata = {
    vendor: 1,
  };
  const last = reply("done", { usage: { totalTokens: 4 } });
  const provider = scripted(first, last);
  const execute = async ({ id }, { execution }) =>
    id === "a"
      ? {
          status: "success",
          content: `${storage.getStore()} ${execution.graphId} ${execution.nodeId}`,
        }
      : { status: "failed", error: { code: "NO", message: "No" } };
  const given = input({ constraints: { maxActionCalls: 2 } });
  const result = await storage.run("mine", () =>
    runReactFlow(agent(provider, { execute }), given, { graphId: "g" }),
  );

  const { observations } = result;
  assert.deepEqual(
    Object.entries(result),
    Object.entries({
      result: assistant("done"),
      samples: [first, last],
      observations,
      actionRequests: [],
      status: "completed",
      stopReason: "completed",
      usage: { inputTokens: 1, outputTokens: 2, totalTokens: 7 },
    }),
  );
  assert.deepEqual(provider.requests[0], { ...input(), generation: {} });
  const feedback = (actionRequestId, content, more) => ({
    role: "tool",
    content,
    metadata: { actionRequestId, name: "t", ...more },
  });
  assert.deepEqual(provider.requests[1].messages.slice(1), [
    { ...assistant(""), metadata: { vendor: 1, actionRequests: first.actionRequests } },
    feedback("a", "mine g action"),
    feedback("b", observations[1].message.content, { isError: true }),
  ]);
  assert.deepEqual([first.message.metadata, given.messages.length], [{ vendor: 1 }, 1]);
});

test("the descriptor's target names the tool, and the model still sees its own name", async () => {
  const callTool = test.mock.fn(async () => ({ content: [{ type: "text", text: "ok" }] }));
  for (const target of [
    { kind: "tool", toolName: "t" },
    { kind: "mcp", server: "s", toolName: "remote" },
  ]) {
    const provider = scripted(actionReply([request("a", "alias")]), "done");
    const runtime = agent(provider, {
      mcp: { s: { callTool, listTools: async () => ({ tools: [] }) } },
    });
    const result = await runReactFlow(
      runtime,
      input({ actions: [{ name: "alias", inputSchema: {}, target }] }),
    );
    assert.equal(ending(result), "completed completed");
    const { content, metadata } = provider.requests[1].messages.at(-1);
    assert.deepEqual([typeof content, metadata.name], ["string", "alias"]);
  }
  assert.deepEqual(
    callTool.mock.calls.map((call) => call.arguments[0].name),
    ["remote"],
  );
});

for (const [node, output, expected] of [
  ["T.ACT", { status: "success", output: "s" }, '"s"'],
  ["T.ACT", undefined, "null"],
  ["T.ACT", { status: "rejected" }, '{"status":"rejected"}'],
  [
    "T.ACT",
    { status: "timeout" },
    "DEPENDENCY_FAILED: Action Node returned an unsuccessful result",
  ],
  ["INTERACTION.OUTPUT", { status: "rejected" }, "OUTPUT_REJECTED: Output delivery was rejected"],
  [
    "INTERACTION.OUTPUT",
    { status: "unknown" },
    "OUTPUT_UNKNOWN: Output delivery status is unknown",
  ],
]) {
  test(`${JSON.stringify(output)} from ${node} gives ${expected}`, async () => {
    const provider = scripted(asking("a"), "done");
    const act = test.mock.fn(async () => output);
    const result = await runReactFlow(
      agent(provider, { nodes: { [node]: act } }),
      input({}, { kind: "node", node }),
    );
    assert.equal(
      result.error ? failure(result) : provider.requests[1].messages[2].content,
      expected,
    );
    assert.deepEqual([act.mock.calls[0].arguments[0], result.observations], [{ id: "a" }, []]);
  });
}

test("an action that throws or has an unknown outcome stops the flow and leaves the queue", async () => {
  const error = { code: "LOST", message: "Lost" };
  for (const [execute, expected] of [
    [thrower(new DOMException("slow", "TimeoutError")), "TIMEOUT: slow"],
    [thrower(Object.assign(new Error("own"), { code: "OWN" })), "EXECUTION_FAILED: own"],
    [async () => ({ status: "unknown", error }), "LOST: Lost"],
  ]) {
    const result = await runReactFlow(agent(scripted(asking("a", "b")), { execute }), input());
    assert.deepEqual([ending(result), failure(result)], ["partial dependency_failed b", expected]);
  }
});

const costing = (totalTokens, answer) => ({ ...answer, usage: { totalTokens } });
for (const [constraints, answers, expected, observed] of [
  [{ maxSteps: 1 }, [asking("a")], "partial max_steps a", 0],
  [{ maxActionCalls: 0 }, [asking("a")], "partial max_action_calls a", 0],
  [{ maxActionCalls: 2 }, [asking("a"), asking("b", "c")], "partial max_action_calls c", 2],
  [{ maxTotalTokens: 5 }, [costing(5, asking("a"))], "partial max_tokens a", 0],
  [{ maxTotalTokens: 5 }, [costing(5, reply("A"))], "completed completed", 0],
  [
    { maxTotalTokens: 5 },
    [costing(1, asking("a")), costing(5, reply("A"))],
    "partial max_tokens",
    1,
  ],
  [{}, [reply("A", { finishReason: "length" })], "partial max_tokens", 0],
]) {
  test(`${JSON.stringify(constraints)} ends as ${expected}`, async () => {
    const result = await runReactFlow(agent(scripted(...answers)), input({ constraints }));
    assert.deepEqual([ending(result), result.observations.length], [expected, observed]);
    assert.ok(!("error" in result));
  });
}

test("budgets and generation come from the configuration", async () => {
  const provider = scripted(costing(4, asking("a")), costing(1, asking("b")));
  const settings = {
    runtime: { maxTurns: 2, react: { maxTotalTokens: 10 } },
    workers: { infer: { generation: { maxTokens: 8, seed: 1 } } },
  };
  const result = await runReactFlow(
    agent(provider, { settings }),
    input({ generation: { seed: 2 } }),
  );
  assert.equal(ending(result), "partial max_steps b");
  const sent = provider.requests.map(({ generation }) => generation);
  assert.deepEqual(sent, [
    { maxTokens: 8, seed: 2 },
    { maxTokens: 6, seed: 2 },
  ]);
});

const success = (output) => ({ status: "success", output });
for (const [answer, expected, error, constraints] of [
  [{ status: "timeout" }, "failed error", "MODEL_ERROR: SAMPLE failed"],
  [{ status: "timeout", error: { code: "TIMEOUT", message: "x" } }, "failed timeout", "TIMEOUT: x"],
  [success(asking("a", "a")), "failed error", "INVALID_MODEL_OUTPUT: Duplicate action ID"],
  [
    success(actionReply([request("a"), request("b", "u")])),
    "partial error a",
    "UNDECLARED_ACTION: Undeclared action: u",
  ],
  [
    success(asking("a")),
    "partial error",
    "INVALID_MODEL_OUTPUT: Action IDs must be unique throughout ReAct",
  ],
  [
    success(reply("A")),
    "partial error",
    "USAGE_UNAVAILABLE: maxTotalTokens requires usage from every SAMPLE",
    { maxTotalTokens: 1 },
  ],
  [
    success(reply("A", { finishReason: "cancelled" })),
    "partial cancelled",
    "CANCELLED: SAMPLE did not complete",
  ],
]) {
  test(`a host's own SAMPLE is held to the rules: ${error}`, async () => {
    const runtime = runtimeWith({ [SAMPLE]: async () => answer, "T.ACT": async () => 1 });
    const result = await runReactFlow(
      runtime,
      input({ constraints }, { kind: "node", node: "T.ACT" }),
    );
    assert.deepEqual([ending(result), failure(result)], [expected, error]);
  });
}

test("a tool result for another call is not observed", async () => {
  const runtime = runtimeWith({
    [SAMPLE]: async () => success(asking("a")),
    "INTERACTION.ACT.TOOL": async () => ({ callId: "b", status: "success" }),
  });
  const result = await runReactFlow(runtime, input());
  assert.equal(failure(result), "DEPENDENCY_FAILED: Action result callId mismatch");
});

for (const [change, options, message] of [
  [{ messages: [], constraints: { maxSteps: 0 } }, {}, "messages must not be empty"],
  [{ constraints: { maxSteps: 0, maxActionCalls: -1 } }, {}, "maxSteps is out of range"],
  [{ constraints: { maxActionCalls: -1 } }, {}, "maxActionCalls is out of range"],
  [{ constraints: { maxTotalTokens: 0 } }, {}, "maxTotalTokens is out of range"],
  [{ constraints: { timeoutMs: 1 } }, { timeoutMs: 2 ** 31 }, "timeoutMs is out of range"],
  [{}, { graphId: "" }, "Graph ID cannot be empty"],
]) {
  test(`bad input rejects, even after an abort: ${message}`, async () => {
    const flow = runReactFlow(createDitto({ config }), input(change), {
      ...options,
      signal: AbortSignal.abort(),
    });
    await assert.rejects(flow, { message });
  });
}

for (const [reason, expected, code] of [
  [undefined, "failed cancelled", "CANCELLED"],
  [new DOMException("", "TimeoutError"), "failed timeout", "TIMEOUT"],
  [new Error("own"), "failed cancelled", "EXECUTION_FAILED"],
]) {
  test(`an abort beforehand runs no Node and gives ${code}`, async () => {
    const provider = scripted("A");
    const result = await runReactFlow(agent(provider), input(), {
      signal: AbortSignal.abort(reason),
    });
    assert.deepEqual([ending(result), result.error.code, provider.requests], [expected, code, []]);
  });
}

test("the deadline ends the flow at once; the running action stays listed and is drained", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const work = deferred();
  let signal;
  const execute = (_, context) => {
    ({ signal } = context);
    t.mock.timers.tick(5);
    return work.promise;
  };
  const runtime = agent(scripted(asking("a", "b")), { execute });
  const result = await runReactFlow(runtime, input({ constraints: { timeoutMs: 5 } }));
  assert.deepEqual(
    [ending(result), failure(result)],
    ["partial timeout ab", "TIMEOUT: ReAct deadline exceeded"],
  );
  assert.equal(signal.reason.name, "TimeoutError");
  const closed = runtime.close().then(() => "closed");
  assert.equal(await Promise.race([closed, nextTurn()]), undefined);
  work.reject(new Error("late"));
  assert.equal(await closed, "closed");
});

test("what a wrapper adds to the history is checked", async () => {
  const inner = createInferWorker({ providers: { p: scripted("A") } }).instantiate();
  const wrapper = (given, context) =>
    given.messages.push({}) && inner.execute(SAMPLE, given, context);
  const wrapped = await runReactFlow(runtimeWith({ [SAMPLE]: wrapper }), input());
  assert.equal(failure(wrapped), "INVALID_INPUT: Invalid message role");
});
