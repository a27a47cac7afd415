// An agent node, whose model calls and tool calls are waves like any others.

import assert from "node:assert/strict";
import { once as event } from "node:events";
import { test } from "node:test";
import { idempotencyKey } from "@codesoul-co/ditto";
import {
  asks,
  assistant,
  chat,
  host,
  lines,
  says,
  script,
  temporaryMemory,
  tool,
  toolResults,
} from "../../../__test__/agent-node/support.mjs";
import { ref } from "./support/agents.mjs";
import { options, signal, useServer } from "./support/queue.mjs";

const openQueue = useServer();
const look = tool("look", () => "seen", { idempotent: true });
const idsOf = ({ phase, nodes }) => [phase, ...nodes.map(({ id }) => id)];

/** Starts a worker on `queue` with the arguments of `host`. */
async function serve(queue, definition, answer, hostOptions, workerOptions) {
  const { runtime, ...agent } = host(definition, answer, hostOptions);
  const { stop } = await queue.serveAgent(
    { ...agent, close: () => runtime.close() },
    workerOptions,
  );
  return { ...agent, stop };
}

/** A tool's function that ends only when it is aborted. */
const hanging = (onCall) => async (_, context) => {
  onCall(context);
  await event(context.signal, "abort");
  throw context.signal.reason;
};

test("a turn with tools gives what it gives in one process", options, async (t) => {
  const queue = openQueue(t);
  const jam = tool("jam", () => Promise.reject(new Error("The till is jammed")));
  const answer = script(
    asks(["look"], ["jam"], ["invented"]),
    asks(["look", {}, "again"]),
    says("Done"),
  );
  const agent = await serve(queue, assistant({ tools: ["look", "jam"] }), answer, {
    tools: [look, jam],
  });
  const value = await (await queue.start("Go")).result();
  assert.match(toolResults(value).join("|"), /^seen\|.*jammed.*\|There is no tool.*\|seen$/);
  assert.equal(agent.requests.length, 3);
  assert.deepEqual(value, await agent.run("Go"));
});

test(
  "approvals outlive their worker, in a sub-agent too, and a denial goes to the model",
  options,
  async (t) => {
    const [queue, paid] = [openQueue(t), []];
    const pay = tool("pay", ({ n }) => paid.push(n) && `paid ${n}`, { requiresApproval: true });
    const research = {
      nodes: [chat({ id: "expert", model: "small", input: "Look", tools: ["pay"] })],
      output: ref("nodes.expert.text"),
    };
    const expert = { graph: "research", description: "Asks an expert", inputSchema: {} };
    const definition = assistant({ tools: ["pay", "look", expert] }, { graphs: { research } });
    const outer = script(
      asks(["pay", { n: 1 }], ["look"], ["pay", { n: 2 }]),
      asks(["research"]),
      says("Done"),
    );
    const inner = script(asks(["pay", { n: 3 }]), says("Found"));
    const answer = (request) => (request.model.model === "small" ? inner : outer)(request);
    const first = await serve(queue, definition, answer, { tools: [pay, look] });
    const run = await queue.start("Go");
    const both = await run.wait();
    assert.deepEqual(idsOf(both), ["suspended", "chat:1:pay", "chat:1:pay.2"]);
    assert.deepEqual([both.nodes[1].input.call.arguments, paid], [{ n: 2 }, []]);
    await first.stop();

    const second = await serve(queue, definition, answer, { tools: [pay, look] });
    await run.answer(both.turn, { approvals: { "chat:1:pay": true, "chat:1:pay.2": false } });
    const nested = await run.wait();
    assert.deepEqual(idsOf(nested), ["suspended", "chat:2:research:expert:1:pay"]);
    await run.answer(nested.turn, { approvals: { [nested.nodes[0].id]: true } });
    const value = await run.result();
    assert.match(toolResults(value).join("|"), /^paid 1\|seen\|.*APPROVAL_DENIED.*\|Found$/);
    assert.deepEqual([paid, first.requests.length, second.requests.length], [[1, 3], 1, 4]);
    assert.equal(value.usage.totalTokens, 20);
  },
);

test("a thread is kept under the run's user", options, async (t) => {
  const queue = openQueue(t);
  const { requests } = await serve(queue, assistant({ thread: "t" }), () => says("Fine"), {
    memory: temporaryMemory(t),
  });
  async function sent(message, options) {
    await (await queue.start(message, options)).result();
    return lines(requests.at(-1).messages);
  }
  await sent("One", { user: "ada" });
  assert.deepEqual(await sent("Two", { user: "bob" }), ["user: Two"]);
  assert.deepEqual(await sent("Two"), ["user: Two"]);
  assert.deepEqual(await sent("Two", { user: "ada" }), [
    "user: One",
    "assistant: Fine",
    "user: Two",
  ]);

  const { id } = await queue.start("Three", { user: "ada" });
  await (await queue.runs.start(id, "Three", { user: "ada" })).result();
  for (const other of [{ user: "bob" }, {}])
    await assert.rejects(queue.runs.start(id, "Three", other), /exists with another user/);
  for (const user of ["", null, 7])
    await assert.rejects(queue.start("Four", { user }), /user must be a nonempty string/);
});

test(
  "a model call that is cut off is repeated, and a tool that is waits as uncertain",
  options,
  async (t) => {
    const queue = openQueue(t);
    const definition = assistant({ tools: ["pay", "look"] });
    const answer = script(asks(["pay", { n: 1 }], ["look"]), says("Done"));
    const [asked, paying, keys] = [signal(), signal(), []];
    const atOnce = { shutdownGraceTime: 0 };
    const pay = tool(
      "pay",
      hanging((context) => paying.resolve(keys.push(idempotencyKey(context)))),
    );
    const slowLook = tool(
      "look",
      hanging(() => {}),
      { idempotent: true },
    );

    const first = await serve(
      queue,
      definition,
      hanging(asked.resolve),
      { tools: [pay, look] },
      atOnce,
    );
    const run = await queue.start("Go");
    await asked;
    await first.stop();
    const second = await serve(queue, definition, answer, { tools: [pay, slowLook] }, atOnce);
    await paying;
    await second.stop();

    const third = await serve(queue, definition, answer, { tools: [pay, look] });
    const status = await run.wait();
    assert.deepEqual(idsOf(status), ["uncertain", "chat:1:pay"]);
    const [{ input, idempotencyKey: key }] = status.nodes;
    assert.deepEqual([input.call.arguments, key, third.requests], [{ n: 1 }, keys[0], []]);
    await run.answer(status.turn, { resolutions: { "chat:1:pay": { output: "receipt-7" } } });
    assert.deepEqual([toolResults(await run.result()), keys.length], [["receipt-7", "seen"], 1]);
  },
);

test("a tool that times out waits too, also beside one that needs approval", options, async (t) => {
  const queue = openQueue(t);
  let calls = 0;
  const tools = [
    tool("pay", (given, context) => (++calls === 1 ? hanging(() => {})(given, context) : "paid")),
    tool("mail", () => "sent", { requiresApproval: true }),
  ];
  const definition = assistant({ tools: ["pay", "mail"], timeoutMs: 2000 });
  await serve(queue, definition, script(asks(["pay"], ["mail"]), says("Done")), { tools });
  const run = await queue.start("Go");
  const status = await run.wait();
  assert.deepEqual(idsOf(status), ["uncertain", "chat:1:pay"]);
  assert.match(status.nodes[0].error, /timed out/);
  await run.answer(status.turn, { resolutions: { "chat:1:pay": { retry: true } } });
  await run.answer((await run.wait()).turn, { approvals: { "chat:1:mail": true } });
  assert.deepEqual([toolResults(await run.result()), calls], [["paid", "sent"], 2]);
});

test("a model that stays down fails the run", options, async (t) => {
  const queue = openQueue(t);
  await serve(queue, assistant(), () => Promise.reject(new Error("Down")));
  const error = await (await queue.start("Go")).result().catch((error) => error);
  assert.deepEqual([error.message, error.details[0].nodeId], ["Down", "chat:1"]);
});
