// What host programs rely on, each shown through the public API and the built-in Workers.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import * as ditto from "@codesoul-co/ditto";
import { ContextError } from "@codesoul-co/ditto/worker/context";
import { createRetrievalWorker, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
import { agent, node } from "./support/agent.mjs";
import { assertDeeplyFrozen, contextOf, item } from "./support/context.mjs";
import { listen } from "./support/http.mjs";
import { assistant, question, reply, user } from "./support/models.mjs";
import { skipWithoutRedis, startRedis } from "./support/redis.mjs";
import {
  config,
  deferred,
  echo,
  nextTurn,
  same,
  thrower,
  worker,
  wrap,
} from "./support/runtime.mjs";
import { forkWorker, token } from "./transports/support.mjs";

const { createDitto, graph, graphStep, Sandbox } = ditto;

const call = { id: "c", name: "probe", arguments: {} };
/** By task id, a call that reaches one of the host's ports. */
const calls = {
  estimator: ["CONTEXT.SELECT", { context: contextOf("a"), purpose: "infer", maxTokens: 9 }],
  store: ["MEMORY.GET", { keys: ["k"] }],
  search: ["RETRIEVAL.SEARCH", { query: { content: "q" }, target: { name: "notes" } }],
  model: ["INFER.REASONING.SAMPLE", question],
  tool: ["INTERACTION.ACT.TOOL", { call }],
  sink: ["INTERACTION.OUTPUT", { deliveryId: "d", message: assistant("A") }],
};
const portNames = Object.keys(calls);

/** A Graph that makes those calls one after another. */
const tour = (onBind = () => {}) =>
  portNames.reduce(
    (built, id, index) =>
      built.node(id, calls[id][0], portNames.slice(0, index), (input) => {
        onBind(input);
        return calls[id][1];
      }),
    graph("tour"),
  );

/** The five built-in Workers. Each port first awaits `visit(name, this, lastArgument)`. */
function builtIns(visit = () => {}) {
  const ports = {};
  function port(name, method, answer, fields) {
    ports[name] = {
      ...fields,
      async [method](input, options) {
        await visit(name, this, options);
        return answer(input);
      },
    };
    return ports[name];
  }
  const tokenEstimator = port("estimator", "estimate", () => 1);
  const store = port("store", "get", () => [{ id: "m", key: "k", content: "kept" }]);
  const keyword = port("search", "search", ({ target }) => ({ target, candidates: [] }));
  const model = port("model", "invoke", () => reply("A"));
  const declaration = { name: "probe", inputSchema: {}, validate() {} };
  const tool = port("tool", "execute", () => ({ status: "success", content: "ran" }), declaration);
  const output = port("sink", "deliver", ({ deliveryId }) => ({ deliveryId, status: "accepted" }));
  const notes = { defaultStrategy: "keyword", providers: { keyword } };
  const workers = [
    ditto.createContextWorker({ services: { tokenEstimator } }),
    ditto.createMemoryWorker({ store }),
    createRetrievalWorker({ providers: new RetrievalTargetRegistry({ notes }) }),
    ditto.createInferWorker({ providers: { model } }),
    ditto.createInteractionWorker({ tools: [tool], output }),
  ];
  return { workers, ports };
}

const runtimeOf = (workers, options) =>
  createDitto({ config, sandbox: { tools: ["probe"] }, workers, ...options });
const hosting = (visit) => runtimeOf(builtIns(visit).workers);

/** An HTTP provider for a model server that answers `A`, and the bodies that the server got. */
async function modelServer(t, options) {
  const bodies = [];
  const origin = await listen(t, async (request, response) => {
    bodies.push((await request.setEncoding("utf8").toArray()).join(""));
    response.end(completion("A"));
  });
  const sandbox = new Sandbox(".", { network: [origin] });
  const settings = { kind: "openai-compatible", baseUrl: origin, sandbox, ...options };
  return { bodies, provider: ditto.createHttpProvider(settings) };
}
const completion = (content) =>
  JSON.stringify({ choices: [{ message: { content }, finish_reason: "stop" }] });
const sample = (provider, input = question, options = {}) =>
  runtimeOf([ditto.createInferWorker({ providers: { provider }, ...options })]).invoke(
    "INFER.REASONING.SAMPLE",
    input,
  );

test("async context follows each of the runs that share a Runtime", async () => {
  const storage = new AsyncLocalStorage();
  const runtime = hosting((name) => {
    storage.getStore().push(name);
    return nextTurn();
  });
  const checked = tour((own) => assert.equal(storage.getStore(), own));
  const logs = Array.from({ length: 20 }, () => []);
  await Promise.all(logs.map((log) => storage.run(log, () => runtime.run(checked, log))));
  for (const log of logs) assert.deepEqual(log, portNames);
});

test("a wrapper of a built-in Worker sees every Node, and may replace input and output", async () => {
  const seen = [];
  const workers = builtIns().workers.map((definition) =>
    wrap(definition, async (inner, type, input, context) => {
      seen.push(context.execution.nodeId);
      const changed = type === "INTERACTION.OUTPUT" ? { ...input, deliveryId: "other" } : input;
      return { wrapped: await inner.execute(type, changed, context) };
    }),
  );
  const nodes = portNames.map((id) => node(id, [], calls[id][1], { type: calls[id][0] }));
  const result = await ditto.compileAgent(agent({ nodes })).run(runtimeOf(workers), null);
  assert.deepEqual(seen, portNames);
  assert.equal(result.sink.wrapped.deliveryId, "other");

  const narrowed = { ...ditto.createContextWorker(), capabilities: ["CONTEXT.LOAD"] };
  await assert.rejects(
    runtimeOf([narrowed]).invoke(...calls.estimator),
    ditto.NoWorkerAvailableError,
  );
});

test("executors work outside a Runtime, under the Sandbox of the context given", async () => {
  const { workers, ports } = builtIns();
  const permitting = (tools) => ditto.createRuntimeServices({ config, sandbox: { tools } });
  const merged = {
    type: "MERGED",
    capabilities: workers.flatMap(({ capabilities }) => capabilities),
    instantiate: () => ({
      execute: (type, input, context) =>
        workers
          .find(({ capabilities }) => capabilities.includes(type))
          .instantiate()
          .execute(type, input, { ...context, services: permitting(["probe"]) }),
    }),
  };
  const result = await runtimeOf([merged], { sandbox: {} }).run(tour(), null);
  for (const id of ["store", "search", "model", "tool"]) assert.equal(result[id].status, "success");

  const tools = new ditto.ToolRegistry();
  tools.register(ports.tool);
  assert.equal((await tools.call(call, { services: permitting(["probe"]) })).content, "ran");
  await assert.rejects(tools.call(call, { services: permitting([]) }), ditto.PermissionDeniedError);
});

test("both servers use a `receive` that was assigned after they started", async (t) => {
  const host = hosting();
  const [near, far] = [new EventEmitter(), new EventEmitter()];
  near.send = (message) => far.emit("message", message);
  far.send = (message, sent) => near.emit("message", message) && sent?.(null);
  ditto.serveWorkerIpc(host, far);
  const url = `${await listen(t, ditto.createWorkerHttpHandler(host, { token }))}/ditto/invoke`;

  const receive = t.mock.method(host, "receive");
  for (const transport of [
    ditto.createIpcTransport({ id: "remote", channel: near }),
    ditto.createHttpTransport({ id: "remote", url, token }),
  ]) {
    const caller = runtimeOf([], { transports: [transport] });
    for (const { address, capabilities } of host.workers()) {
      caller.registerRemote({ address, capabilities, transportId: "remote" });
    }
    assert.equal((await caller.run(tour(), null)).sink.status, "accepted");
  }
  assert.equal(receive.mock.callCount(), 2 * portNames.length);
});

test("a task is routed as its binder returns, on the state of that moment", async () => {
  const runtime = runtimeOf([]);
  const handles = [0, 1].map(() => runtime.register(ditto.createContextWorker()));
  const loads = [];
  function bind() {
    loads.push(runtime.workers().map(({ active }) => active));
    handles[0].setAvailable(false);
    queueMicrotask(() => handles[0].setAvailable(true));
    return { sources: [] };
  }
  const parallel = ["a", "b", "c"].reduce(
    (built, id) => built.node(id, "CONTEXT.LOAD", [], bind),
    graph(),
  );
  await runtime.run(parallel, null);
  assert.deepEqual(loads, [
    [0, 0],
    [0, 1],
    [0, 2],
  ]);
});

test("a full Worker rejects, and does not queue", async () => {
  const gate = deferred();
  const runtime = runtimeOf(
    builtIns(() => gate.promise).workers.map((each) => ({ ...each, concurrency: 1 })),
  );
  const running = [];
  for (const id of ["estimator", "store", "search", "model", "tool"]) {
    running.push(runtime.invoke(...calls[id]));
    await assert.rejects(runtime.invoke(...calls[id]), ditto.NoWorkerAvailableError);
  }
  gate.resolve();
  await Promise.all(running);
  assert.equal((await runtime.invoke(...calls.tool)).status, "success");
});

test("any value passes through a Graph by reference", async () => {
  const runtime = runtimeOf([worker(echo), ditto.createContextWorker()]);
  const relay = graph()
    .node("first", "T.ECHO", [], (input) => input)
    .node("loaded", "CONTEXT.LOAD", ["first"], () => ({ sources: [] }))
    .node("last", "T.ECHO", ["first", "loaded"], (_, { first }) => first);
  const cycle = [];
  cycle.push(cycle);
  for (const value of [AbortSignal.abort(), () => {}, new Map(), cycle, Symbol(), 1n, undefined]) {
    const result = await runtime.run(relay, value);
    assert.ok("last" in result);
    assert.equal(result.last, value);
  }
});

test("plans, binders and inputs may come from node:vm, and their steps can be read", async () => {
  const source = `(function* () {
    let built = graph("generated");
    for (const [id, [type, input]] of Object.entries(JSON.parse(calls))) {
      built = built.node(id, type, [], () => input);
    }
    return yield* graphStep(built, {});
  })`;
  const plan = runInNewContext(source, { graph, graphStep, calls: JSON.stringify(calls) });
  const runtime = hosting();
  const result = await runtime.loop({ id: "vm", plan }, null);
  for (const id of ["store", "search", "model", "tool"]) assert.equal(result[id].status, "success");

  const step = plan().next().value;
  const rebuilt = step.graph.tasks.reduce(
    (built, { id, node, dependencies, bind }) => built.node(id, node, dependencies, bind),
    graph(step.graph.id),
  );
  assert.deepEqual((await runtime.run(rebuilt, step.input)).estimator.context, contextOf("a"));
});

test("results are ordinary data", async () => {
  const result = await hosting().run(tour(), null);
  assert.ok(Object.isFrozen(result));
  assert.equal(Object.getPrototypeOf(result), null);
  assert.deepEqual(structuredClone(result), { ...result });
  assert.deepEqual(result.estimator.context, calls.estimator[1].context);
  assertDeeplyFrozen(result.estimator);
  assert.ok(!Object.isFrozen(calls.estimator[1].context.items[0]));
});

test("errors keep their identity, class and message", async () => {
  const thrown = { not: "an Error" };
  await assert.rejects(hosting().run(tour(thrower(thrown)), null), same(thrown));
  for (const id of ["estimator", "tool", "sink"]) {
    await assert.rejects(hosting(thrower(thrown)).invoke(...calls[id]), same(thrown));
  }

  const services = { stateStore: ditto.createInMemoryContextStore() };
  const reload = graph().node("load", "CONTEXT.LOAD", [], () => ({ scope: { sessionId: "gone" } }));
  function* plan() {
    try {
      yield* graphStep(reload, null);
    } catch (error) {
      return error;
    }
  }
  const caught = await runtimeOf([ditto.createContextWorker({ services })]).loop({ id: "p", plan });
  assert.ok(caught instanceof ContextError && caught instanceof ditto.ContextError);
  assert.equal(caught.code, "CONTEXT_NOT_FOUND");
});

test("ports are called as methods", async () => {
  const receivers = {};
  const { workers, ports } = builtIns((name, receiver) => {
    receivers[name] = receiver;
  });
  await runtimeOf(workers).run(tour(), null);
  for (const name of portNames) assert.equal(receivers[name], ports[name], name);
});

test("model HTTP uses the `fetch` given, else the global one of the moment, once", async (t) => {
  const own = t.mock.fn(async () => new Response(completion("own")));
  const [plain, custom] = [await modelServer(t), await modelServer(t, { fetch: own })];
  const patched = t.mock.method(globalThis, "fetch", async () => new Response("", { status: 503 }));

  assert.equal((await sample(custom.provider)).output.message.content, "own");
  assert.equal((await sample(plain.provider)).error.code, "PROVIDER_HTTP_ERROR");
  for (const { mock } of [own, patched]) {
    assert.deepEqual(
      mock.calls.map((each) => typeof each.arguments[1].body),
      ["string"],
    );
  }
  assert.deepEqual([plain.bodies, custom.bodies], [[], []]);
});

test("a built-in provider is a plain object that others can be stacked on", async (t) => {
  const { provider, bodies } = await modelServer(t);
  assert.deepEqual(Object.keys(provider), ["invoke", "stream"]);
  const { invoke } = provider;
  const limit = new AbortController();
  const limited = {
    ...provider,
    invoke: (input, { signal }) =>
      invoke(input, { signal: AbortSignal.any([signal, limit.signal]) }),
  };
  assert.equal((await sample(limited)).output.message.content, "A");
  limit.abort();
  assert.notEqual((await sample(limited)).status, "success");
  assert.equal(bodies.length, 1);
});

test("requests, ids, selections, digests and Redis keys are stable to the byte", async (t) => {
  const { provider, bodies } = await modelServer(t);
  await sample(provider, { ...question, generation: { maxTokens: 1000, temperature: 1e-7 } });
  assert.deepEqual(bodies, [
    '{"model":"m","messages":[{"role":"user","content":"Q"}],"stream":false,' +
      '"temperature":1e-7,"max_completion_tokens":1000,"n":1}',
  ]);

  const context = ditto.createContext();
  const { items } = await context.load({ sources: [user("hi")] });
  assert.equal(
    items[0].id,
    "message:9017285104d1b249960a30732b8e92f6e2fb3acf8d8e4b2a16c116ad0c1ed211",
  );
  const selection = await context.select({
    context: contextOf("tea", "bike", item("rules", { protected: true })),
    purpose: "infer",
    query: "tea",
  });
  assert.deepEqual(selection.selectedItemIds, ["rules", "tea", "bike"]);
  assert.equal(
    ditto.stateDigest({ a: [1e21, 1e-7, "é\n"], B: -0, 9: null, 10: true }),
    "4cf06a2e5f8ef893db1a5073ab19eda8b9795f7ad15425bb1cfc88d9977643fd",
  );

  await t.test("in Redis", { skip: skipWithoutRedis() }, async (t) => {
    const { client, stop } = await startRedis();
    t.after(stop);
    await ditto
      .createContext({ redis: { client } })
      .load({ scope: { sessionId: "s1" }, sources: [] });
    assert.deepEqual(await client.keys("*"), [
      "ditto:context:scope:42d9a1dd28ab91d6a086b5df101c70c70f0f01cea7d6f492ceb6edbd04e4d9b1",
    ]);
  });
});

test("transports can be wrapped, and share their channel or server", async (t) => {
  const { child, address, capabilities } = await forkWorker(t, "child");
  const ipc = ditto.createIpcTransport({ id: "ipc", channel: child });
  const payloads = [];
  function invoke(envelope, options) {
    payloads.push(envelope.payload);
    child.send({ from: "the host", id: envelope.id });
    return ipc.invoke(envelope, options);
  }
  const caller = runtimeOf([], { transports: [{ id: "ipc", invoke }] });
  caller.registerRemote({ address, capabilities, transportId: "ipc" });
  assert.equal(await caller.invoke("T.ECHO", 7), 7);
  assert.deepEqual(payloads, [{ kind: "inline", value: 7 }]);
  await assert.rejects(caller.invoke("T.THROW", null), { message: "Worker invocation failed" });
  child.send("shutdown");
  assert.deepEqual(await once(child, "exit"), [0, null]);

  const handler = ditto.createWorkerHttpHandler(hosting(), { token });
  const origin = await listen(t, (request, response) =>
    request.url === "/health" ? response.end("up") : handler(request, response),
  );
  assert.equal(await (await fetch(`${origin}/health`)).text(), "up");
  assert.equal((await fetch(`${origin}/ditto/invoke`, { method: "POST" })).status, 401);
});

test("a Runtime per task is fine: `close` drains it, and leaves the ports open", async (t) => {
  const { workers, ports } = builtIns(nextTurn);
  const close = t.mock.fn();
  for (const port of Object.values(ports)) Object.assign(port, { close, dispose: close });
  let finished = 0;
  for (let task = 1; task <= 200; task++) {
    const runtime = runtimeOf(workers);
    runtime.run(tour(), null).then(() => finished++);
    await runtime.close();
    assert.equal(finished, task);
  }
  assert.equal(close.mock.callCount(), 0);
});

test("limits work at their maximum", async (t) => {
  const timeoutMs = 2 ** 31 - 1;
  async function slowFetch(...values) {
    // A timer that overflowed would fire after 1 ms.
    await new Promise((resolve) => setTimeout(resolve, 20));
    return fetch(...values);
  }
  const { provider } = await modelServer(t, { timeoutMs, fetch: slowFetch });
  assert.equal((await sample(provider, question, { timeoutMs })).status, "success");

  const policy = { maxItems: 1_000_000, maxInlineBytes: 1_000_000 };
  const sources = Array.from({ length: 5000 }, (_, index) => item(`${index}`));
  // Its quotes bring the content's JSON to the limit.
  sources.push(item("large", undefined, "x".repeat(999_998)));
  const runtime = runtimeOf([ditto.createContextWorker({ policy })]);
  const context = await runtime.invoke("CONTEXT.LOAD", { sources });
  const selection = await runtime.invoke("CONTEXT.SELECT", { context, purpose: "infer" });
  assert.equal(selection.selectedItemIds.length, sources.length);
});
