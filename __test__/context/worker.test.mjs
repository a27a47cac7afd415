import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import * as root from "@codesoul-co/ditto";
import { createDitto, defineWorker, graph, loadRuntimeConfig } from "@codesoul-co/ditto";
import * as entry from "@codesoul-co/ditto/worker/context";
import {
  ContextError,
  contextLoadNode,
  createContextExecution,
  createContextOperationQueue,
  createContextWorker,
  createInMemoryContextStore,
  loadNode,
} from "@codesoul-co/ditto/worker/context";
import { contextOf, ids, invalid, item } from "../support/context.mjs";
import { config, nextTurn, same, thrower } from "../support/runtime.mjs";

const NODES = ["CONTEXT.LOAD", "CONTEXT.SELECT", "CONTEXT.UPDATE", "CONTEXT.COMPRESS"];
const scope = { sessionId: "s" };
const provider = { purpose: "infer", strategy: { kind: "provider", name: "p" } };

function runtimeOf(definition, options) {
  const runtime = createDitto({ config, ...options });
  runtime.register(definition, "context");
  return runtime;
}

test("the root exports the same objects", () => {
  const exported = { ...root };
  for (const [name, value] of Object.entries(entry)) assert.equal(exported[name], value, name);
});

test("the definition lists its Nodes, and its options are checked for each replica", () => {
  const definition = createContextWorker({ policy: { maxItems: 0 } });
  assert.deepEqual([definition.type, definition.capabilities], ["CONTEXT", NODES]);
  assert.equal("concurrency" in definition, false);
  assert.equal(createContextWorker({ concurrency: 2 }).concurrency, 2);
  assert.throws(() => definition.instantiate(), invalid("policy.maxItems must be positive"));
});

test("a policy field comes from the factory, then the settings, then the defaults", async () => {
  const settings = { workers: { context: { policy: { maxItems: 2, duplicate: "reject" } } } };
  const seen = async (policy) => {
    let received;
    const select = (_, options) => {
      received = options.policy;
      return [];
    };
    const worker = createContextWorker({ policy, services: { selector: { select } } });
    const runtime = runtimeOf(worker, { config: loadRuntimeConfig({}, settings) });
    await runtime.invoke("CONTEXT.SELECT", { context: contextOf(), ...provider });
    return [received.maxItems, received.duplicate, received.maxInlineBytes];
  };
  assert.deepEqual(await seen(), [2, "reject", 65_536]);
  assert.deepEqual(await seen({ maxItems: 5, duplicate: undefined }), [5, "replace", 65_536]);
});

test("each replica has the services of its factory, and works without a Runtime", async () => {
  const definition = createContextWorker({
    services: { stateStore: { get: assert.fail } },
    servicesFactory: () => ({ stateStore: createInMemoryContextStore() }),
  });
  const [first, second] = [definition.instantiate(), definition.instantiate()];
  const context = { services: { ...createDitto({ config }).services } };
  await first.execute("CONTEXT.LOAD", { scope, sources: [item("a")] }, context);
  assert.deepEqual(ids(await first.execute("CONTEXT.LOAD", { scope }, {})), ["a"]);
  await assert.rejects(second.execute("CONTEXT.LOAD", { scope }, context), {
    code: "CONTEXT_NOT_FOUND",
  });
});

test("a wrapper sees every Node, and may replace inputs and outputs", async () => {
  const definition = createContextWorker();
  const seen = [];
  const wrapped = {
    ...definition,
    instantiate() {
      const inner = definition.instantiate();
      return {
        async execute(node, input, context) {
          seen.push([node, context.execution.nodeId]);
          const output = await inner.execute(node, { ...input, limit: 2 }, context);
          return node === "CONTEXT.LOAD" ? { items: [...output.items, item("injected")] } : output;
        },
      };
    },
  };
  const plan = graph("turn")
    .node("loaded", "CONTEXT.LOAD", [], (sources) => ({ sources }))
    .node("selected", "CONTEXT.SELECT", ["loaded"], (_, { loaded }) => ({
      context: loaded,
      purpose: "infer",
    }));
  const { selected } = await runtimeOf(wrapped).run(plan, [item("a"), item("b")]);
  assert.deepEqual(selected.selectedItemIds, ["injected", "b"]);
  assert.deepEqual(seen, [
    ["CONTEXT.LOAD", "loaded"],
    ["CONTEXT.SELECT", "selected"],
  ]);
});

test("a service's error reaches the caller as the same object", async () => {
  const error = new ContextError("MINE", "no");
  const runtime = runtimeOf(
    createContextWorker({ services: { compressor: { compress: thrower(error) } } }),
  );
  await assert.rejects(runtime.invoke("CONTEXT.COMPRESS", { context: contextOf() }), same(error));
});

test("a service can call the Runtime, this Worker included", async () => {
  const select = async (_, { runtime }) =>
    (await runtime.invoke("CONTEXT.LOAD", { sources: [item("nested")] })).items;
  const runtime = runtimeOf(createContextWorker({ services: { selector: { select } } }));
  const selection = await runtime.invoke("CONTEXT.SELECT", {
    context: contextOf("a"),
    ...provider,
  });
  assert.deepEqual(selection.selectedItemIds, ["nested"]);
});

test("a queued call keeps the async context of its caller", async () => {
  const storage = new AsyncLocalStorage();
  const store = createInMemoryContextStore();
  const writers = [];
  const compareAndSet = async (...values) => {
    writers.push(`${storage.getStore()}:${ids(values[2])}`);
    await nextTurn();
    return store.compareAndSet(...values);
  };
  const services = {
    stateStore: { ...store, compareAndSet },
    operationQueue: createContextOperationQueue(),
  };
  const runtime = runtimeOf(createContextWorker({ services }));
  const load = (id) => runtime.invoke("CONTEXT.LOAD", { scope, sources: [item(id)] });
  await Promise.all(["a", "b", "c"].map((id) => storage.run(id, load, id)));
  assert.deepEqual(writers, ["a:a", "b:b", "c:c"]);
});

test("a descriptor and a leaf handler make a Worker of the host's own", async () => {
  const execution = createContextExecution({ duplicate: "keep-first" });
  const load = contextLoadNode.define("MINE", (input) => loadNode(input, execution));
  const runtime = runtimeOf(defineWorker({ type: "MINE", nodes: { "CONTEXT.LOAD": load } }));
  const sources = [item("a"), item("a", { late: true })];
  assert.deepEqual(await runtime.invoke("CONTEXT.LOAD", { sources, scope }), contextOf("a"));
  await assert.rejects(
    loadNode({ sources, resolveReferences: 1 }, execution),
    invalid("resolveReferences must be boolean"),
  );
});
