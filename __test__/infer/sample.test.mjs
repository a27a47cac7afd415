// SAMPLE: what reaches the provider, and what becomes of its reply.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { createInfer, loadRuntimeConfig, ProviderRegistry } from "@codesoul-co/ditto";
import {
  actionReply,
  assistant,
  failure,
  model,
  question,
  reasoningWith,
  reply,
  scripted,
  user,
} from "../support/models.mjs";

const action = { name: "a", inputSchema: {} };
const request = { id: "1", name: "a", arguments: {} };

test("the provider gets the caller's own input, and its message and usage come back as they are", async () => {
  const answer = reply(`half \ud83d${"x".repeat(200)}`, {
    usage: { inputTokens: 1, own: 2 },
    raw: 1,
  });
  const provider = scripted(answer);
  const input = { ...question, metadata: { callback() {} }, unknown: new Date() };
  const result = await reasoningWith(provider).sample(input);
  assert.equal(provider.requests[0], input);
  assert.deepEqual(Object.keys(result), ["executionId", "node", "status", "output"]);
  assert.match(result.executionId, /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/);
  assert.deepEqual(Object.keys(result.output), ["message", "finishReason", "usage"]);
  assert.equal(result.output.message, answer.message);
  assert.equal(result.output.usage, answer.usage);
  assert.equal(provider.signals[0].aborted, false);
});

test("action requests are reduced to their three fields, and an empty list is dropped", async () => {
  const answers = [actionReply([{ ...request, vendor: 1 }]), reply("", { actionRequests: [] })];
  const { sample } = reasoningWith(scripted(...answers));
  const { output } = await sample({ ...question, actions: [action] });
  assert.deepEqual(output.actionRequests, [request]);
  assert.equal(output.actionRequests[0].arguments, request.arguments);
  assert.deepEqual((await sample(question)).output, reply(""));
});

test("default generation lies under the request's, and undefined erases a default", async () => {
  const provider = scripted("A");
  const defaults = { generation: { temperature: 1, topK: 2, seed: 3 } };
  const { sample } = reasoningWith(provider, { defaults });
  defaults.generation.topK = 9;
  const input = Object.freeze({ ...question, generation: { temperature: 0, seed: undefined } });
  await sample(input);
  const generation = { temperature: 0, topK: 2, seed: undefined };
  assert.deepEqual(provider.requests, [{ ...question, generation }]);
});

test("whitespace is a stop sequence, and objects of another realm are input", async () => {
  const input = runInNewContext(
    `(${JSON.stringify({ ...question, generation: { stop: ["\n"] } })})`,
  );
  assert.equal((await reasoningWith(scripted("A")).sample(input)).status, "success");
});

test("the provider is the request's, else the option's, else the Runtime's, else the only one", async () => {
  const providers = new ProviderRegistry({ a: scripted("a"), b: scripted("b"), c: scripted("c") });
  const config = { ...loadRuntimeConfig({}), model: { provider: "c", model: "m" } };
  const runtime = { services: { config, providers } };
  const ask = async (options, provider) => {
    const input = { ...question, model: { ...model, provider } };
    const result = await createInfer(options).reasoning.sample(input);
    return result.output?.message.content ?? failure(result);
  };
  const missing = (name) => `PROVIDER_NOT_FOUND: Provider is not configured or ambiguous: ${name}`;
  assert.equal(await ask({ runtime, defaultProvider: "b" }, "a"), "a");
  assert.equal(await ask({ runtime, defaultProvider: "b" }), "b");
  assert.equal(await ask({ runtime }), "c");
  assert.equal(await ask({ runtime, providers: { a: scripted("a") } }), missing("c"));
  assert.equal(await ask({ providers }), missing("(default)"));
  assert.equal(await ask(undefined), missing("(default)"));
});

test("a registry is used live, and a map is copied", async () => {
  const [registry, map] = [new ProviderRegistry(), {}];
  const clients = [registry, map].map((providers) => createInfer({ providers }));
  map.late = scripted("A");
  registry.register("late", map.late);
  const results = await Promise.all(clients.map((client) => client.reasoning.sample(question)));
  assert.deepEqual(
    results.map(({ status }) => status),
    ["success", "failed"],
  );
});

const target = (value) => ({ actions: [{ ...action, target: value }] });
for (const [change, message] of [
  [{ model: null }, "model must be an object"],
  [{ model: { model: " " } }, "model.model must be a string (nonempty)"],
  [{ model: { ...model, provider: null } }, "model.provider must be a string (nonempty)"],
  [{ model: { ...model, providerOptions: [] } }, "model.providerOptions must be an object"],
  [{ metadata: 1, messages: 1 }, "metadata must be an object"],
  [{ generation: { temperature: 2.1 } }, "generation.temperature is out of range"],
  [{ generation: { topP: Number.NaN } }, "generation.topP is out of range"],
  [{ generation: { maxTokens: 0 } }, "generation.maxTokens is out of range"],
  [{ generation: { seed: 0.5 } }, "generation.seed is out of range"],
  [{ generation: { stop: "x" } }, "generation.stop must be an array"],
  [{ generation: { stop: [""] } }, "stop must be a string (nonempty)"],
  [{ context: [{}] }, "context.content is required"],
  [{ context: [{ content: 1, score: "1" }] }, "context.score is out of range"],
  [{ memory: [{ content: undefined }] }, "memory.id must be a string (nonempty)"],
  [{ messages: "Q" }, "messages must be an array"],
  [{ messages: [] }, "messages must not be empty"],
  [{ messages: new Array(1) }, "message must be an object"],
  [{ messages: [user(""), { role: "bot", content: "" }] }, "Invalid message role"],
  [{ messages: [user({})] }, "Invalid message content"],
  [{ messages: [{ ...user([]), metadata: null }] }, "message.metadata must be an object"],
  [{ actions: [action, action] }, "Duplicate action name"],
  [{ actions: [{ name: "a" }] }, "action.inputSchema must be an object"],
  [{ actions: [{ ...action, description: 1 }] }, "action.description must be a string"],
  [target({ kind: "mcp", server: "s" }), "action.target.toolName must be a string (nonempty)"],
  [target({ kind: "node", node: "A. B" }), "Invalid action target node"],
  [target({ kind: "shell" }), "Invalid action target kind"],
]) {
  test(`bad input calls no model: ${message}`, async () => {
    const provider = scripted("A");
    const result = await reasoningWith(provider).sample({ ...question, ...change });
    assert.equal(failure(result), `INVALID_INPUT: ${message}`);
    assert.deepEqual(Object.keys(result), ["executionId", "node", "status", "error"]);
    assert.deepEqual(provider.requests, []);
  });
}

test("input of any type or size gives a result", async () => {
  const { sample } = reasoningWith(scripted("A"));
  for (const input of [undefined, null, 1, "Q", [], () => {}]) {
    assert.equal(failure(await sample(input)), "INVALID_INPUT: input must be an object");
  }
  assert.match(failure(await sample({ model, messages: new Array(2 ** 32 - 1) })), /too large/);
  const unreadable = {
    model,
    get messages() {
      throw new Error("getter");
    },
  };
  assert.equal(failure(await sample(unreadable)), "EXECUTION_FAILED: getter");
});

const invalid = (message) => `INVALID_MODEL_OUTPUT: ${message}`;
const disagree = invalid("action_request finishReason and actionRequests must agree");
for (const [answer, expected, status = "failed"] of [
  [undefined, invalid("A provider's reply must be an object")],
  [{ ...reply(""), message: user("") }, invalid("SAMPLE must return an assistant message")],
  [{ message: assistant("") }, invalid("Invalid finishReason")],
  [reply("", { usage: { totalTokens: -1 } }), invalid("usage.totalTokens is out of range")],
  [actionReply([request, request]), invalid("Duplicate action ID")],
  [actionReply([{ ...request, arguments: [] }]), invalid("action.arguments must be an object")],
  [actionReply([]), disagree],
  [reply("", { actionRequests: [request] }), disagree],
  [
    actionReply([{ ...request, name: "b" }]),
    "UNDECLARED_ACTION: Model requested undeclared action: b",
  ],
  [reply("", { finishReason: "error" }), "MODEL_ERROR: Model generation failed"],
  [reply("", { finishReason: "cancelled" }), "CANCELLED: Model generation cancelled", "cancelled"],
]) {
  test(`the reply ${JSON.stringify(answer)} is refused`, async () => {
    const result = await reasoningWith(scripted(answer)).sample({ ...question, actions: [action] });
    assert.deepEqual([failure(result), result.status], [expected, status]);
  });
}

test("one bad message is found wherever it is among many good ones", async () => {
  const good = [user("Q"), assistant([]), { ...user("Q"), metadata: {} }, assistant("A")];
  const history = Array.from({ length: 400 }, (_, at) => good[at % good.length]);
  const bad = [
    [undefined, "message must be an object"],
    [Object.assign([], user("Q")), "message must be an object"],
    [{ role: "User", content: "Q" }, "Invalid message role"],
    ...[undefined, null, 1, true, {}, () => {}].map((it) => [user(it), "Invalid message content"]),
    ...[null, "", []].map((metadata) => [
      { ...user("Q"), metadata },
      "message.metadata must be an object",
    ]),
  ];
  const sample = (messages) => reasoningWith(scripted(reply("A"))).sample({ model, messages });
  assert.equal((await sample(history)).status, "success");
  for (const [message, problem] of bad) {
    for (const at of [0, 201, 399]) {
      assert.equal(failure(await sample(history.with(at, message))), `INVALID_INPUT: ${problem}`);
    }
  }
});
