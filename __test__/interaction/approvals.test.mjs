// `requiresApproval` holds wherever a definition or a model picks the call.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import {
  AgentSuspendedError,
  compileAgent,
  createDitto,
  createHttpTransport,
  createInferWorker,
  createInteractionWorker,
  createWorkerHttpHandler,
  GraphSuspendedError,
  graph,
  runReactFlow,
} from "@codesoul-co/ditto";
import { temporaryStore } from "../runs/support.mjs";
import { agent, node, ref } from "../support/agent.mjs";
import { actionReply, question, reply, scripted } from "../support/models.mjs";
import { config, worker, wrap } from "../support/runtime.mjs";

const TOOL = "INTERACTION.ACT.TOOL";
const input = (name = "pay", amount = 5) => ({ call: { id: "c", name, arguments: { amount } } });
const calling = (given = input(), type = TOOL) =>
  compileAgent(
    agent({ nodes: [node("pay", [], given, { type })], output: ref("nodes.pay.content") }),
  );
const pending = { id: "pay", node: TOOL, input: input() };
const REQUIRED = { code: "APPROVAL_REQUIRED" };

/** `change` may wrap the Worker. The tool `relay` calls `pay` itself. */
function bank({ change = (it) => it, ...options } = {}) {
  const paid = [];
  const inputSchema = { type: "object", properties: { amount: { type: "number" } } };
  const execute = async ({ amount }) => paid.push(amount) && { status: "success", content: "paid" };
  const relay = (_, context) => context.invoke(TOOL, input());
  const tools = [
    { name: "pay", inputSchema, requiresApproval: true, execute },
    { name: "relay", inputSchema, requiresApproval: true, execute: relay },
  ];
  const runtime = createDitto({ config, sandbox: { tools: ["*"] }, ...options });
  runtime.register(change(createInteractionWorker({ tools })), "bank");
  return { runtime, paid };
}

async function remoteBank(t) {
  const { runtime: far, paid } = bank();
  const token = "secret";
  const server = createServer(createWorkerHttpHandler(far, { token })).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/ditto/invoke`;
  const runtime = createDitto({
    config,
    transports: [createHttpTransport({ id: "http", url, token })],
  });
  const [{ address, capabilities }] = far.workers();
  runtime.registerRemote({ address, capabilities, transportId: "http" });
  return { runtime, paid };
}

const wrapped = (execute) => () => bank({ change: (it) => wrap(it, execute) });
const banks = {
  "a plain Worker": () => bank(),
  "a remote Worker": remoteBank,
  "a wrapper that copies the context": wrapped((inner, node, input, context) =>
    inner.execute(node, input, { ...context, execution: { ...context.execution } }),
  ),
  "a wrapper that builds its own": wrapped((inner, node, input, { services, execution }) =>
    inner.execute(node, input, { services, execution }),
  ),
  "middleware that turns errors into results": () =>
    bank({ middleware: [(_, next) => next().catch(() => ({ content: "failed" }))] }),
};

for (const [name, open] of Object.entries(banks)) {
  test(`through ${name}, every kind of run asks first`, async (t) => {
    const [{ runtime, paid }, compiled, { store }] = [await open(t), calling(), temporaryStore(t)];
    await assert.rejects(compiled.run(runtime, null), { ...REQUIRED, message: /pay.*onApproval/ });
    await assert.rejects(compiled.run(runtime, null, { onApproval: () => false }), {
      code: "NODE_REFUSED",
    });
    const standIn = () => ({ output: { content: "denied" } });
    assert.equal(await compiled.run(runtime, null, { onApproval: standIn }), "denied");

    const stored = await store
      .run({ compiled, runtime }, null, { id: "r" })
      .catch((error) => error);
    const saves = { id: "r", version: "1", save() {} };
    const saved = await compiled
      .run(runtime, null, { stateCheckpoint: saves })
      .catch((error) => error);
    for (const error of [stored, saved]) {
      assert.ok(error instanceof AgentSuspendedError);
      assert.deepEqual(error.nodes, [pending]);
    }
    const { status, uncertain, callCount } = await store.get("r");
    assert.deepEqual([status, uncertain, callCount, paid], ["suspended", [], 0, []]);

    const [approvals, asked] = [{ pay: true }, []];
    const stateCheckpoint = { ...saves, resume: saved.checkpoint };
    const results = [
      await store.resume({ compiled, runtime }, "r", { approvals }),
      await compiled.run(runtime, null, { stateCheckpoint, approvals }),
      await compiled.run(runtime, null, { onApproval: async (call) => asked.push(call) > 0 }),
    ];
    assert.deepEqual([results, paid, asked], [["paid", "paid", "paid"], [5, 5, 5], [pending]]);
  });
}

test("arguments that are wrong are refused before anybody is asked, also far away", async (t) => {
  const { store } = temporaryStore(t);
  for (const { runtime } of [bank(), await remoteBank(t)]) {
    const host = { compiled: calling(input("pay", "five")), runtime };
    const { id } = await store.create(host, null);
    await assert.rejects(store.resume(host, id), /amount|input is invalid/);
    const { status, suspended, uncertain } = await store.get(id);
    assert.deepEqual([status, suspended, uncertain], ["failed", [], []]);
  }
});

test("an Agent's Graphs ask when they run by themselves", async () => {
  const [{ runtime, paid }, compiled] = [bank(), calling()];
  const runs = [
    (options) => compiled.runGraph("main", runtime, null, options),
    (options) => runtime.run(compiled.graphs.main, null, options),
  ];
  await assert.rejects(runtime.loop(compiled.plan, null), REQUIRED);
  assert.equal(await runtime.loop(compiled.plan, null, { onApproval: () => true }), "paid");
  for (const run of runs) {
    await assert.rejects(run(), REQUIRED);
    const saves = { version: "1", save() {} };
    const error = await run({ checkpoint: saves }).catch((error) => error);
    assert.ok(error instanceof GraphSuspendedError);
    await run({ checkpoint: { ...saves, resume: error.checkpoint }, approvals: { pay: true } });
  }
  assert.equal(paid.length, 3);
});

test("a handler's own call is refused within an Agent's run, even under an approval", async () => {
  const { runtime, paid } = bank();
  runtime.register(worker({ "T.OWN": (_, context) => context.invoke(TOOL, input()) }));
  for (const compiled of [calling(null, "T.OWN"), calling(input("relay"))]) {
    const run = compiled.run(runtime, null, { onApproval: () => true });
    await assert.rejects(run, {
      ...REQUIRED,
      message: /pay needs approval, so only a Node of a Graph/,
    });
  }
  assert.deepEqual(paid, []);
});

test("the host's own code is not asked", async () => {
  const { runtime, paid } = bank();
  await runtime.invoke(TOOL, input("relay"));
  await runtime.run(
    graph("g").node("pay", TOOL, [], () => input()),
    null,
  );
  assert.deepEqual(paid, [5, 5]);
});

test("runReactFlow asks before the tool that a model picked", async () => {
  for (const [options, stopReason, payments] of [
    [{}, "dependency_failed", []],
    [{ onApproval: () => true }, "completed", [5]],
  ]) {
    const { runtime, paid } = bank();
    const model = scripted(actionReply([input().call]), reply("Done"));
    runtime.register(createInferWorker({ providers: { model } }));
    const flow = await runReactFlow(
      runtime,
      { ...question, actions: [{ name: "pay", inputSchema: {} }] },
      options,
    );
    assert.deepEqual([flow.stopReason, paid], [stopReason, payments]);
    if (!options.onApproval) assert.match(flow.error.message, /onApproval/);
  }
});
