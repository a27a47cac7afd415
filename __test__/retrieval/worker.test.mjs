// The RETRIEVAL Worker in a Runtime, on its own and behind the MEMORY and CONTEXT Workers.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  createContextWorker,
  createDitto,
  createMemoryWorker,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { createRetrievalWorker, RetrievalTargetRegistry } from "@codesoul-co/ditto-retrieval";
import { createRetrievalContextStrategy } from "@codesoul-co/ditto-retrieval/adapters/context";
import { RemoteRetrievalSearchProvider } from "@codesoul-co/ditto-retrieval/adapters/memory";
import { backend, itself, request, target } from "./support.mjs";

function runtimeOf(t, provider, others = []) {
  const providers = new RetrievalTargetRegistry({
    docs: { defaultStrategy: "s", providers: { s: provider } },
  });
  const worker = createRetrievalWorker({
    providers,
    defaults: { hybrid: { rrfK: 5 } },
    concurrency: 1,
  });
  const config = loadRuntimeConfig(
    {},
    { workers: { retrieval: { searchLimit: 4, hybrid: { rrfK: 9 } } } },
  );
  const runtime = createDitto({ config, workers: [worker, ...others] });
  t.after(() => runtime.close());
  return runtime;
}

test("a provider gets the Runtime's settings and the call's signal, and nothing else", async (t) => {
  const provider = backend();
  const { signal } = new AbortController();
  const { status } = await runtimeOf(t, provider).invoke("RETRIEVAL.SEARCH", request(), { signal });
  const [[input, context]] = provider.calls;
  assert.deepEqual([status, input.limit, context.defaults.hybrid.rrfK], ["success", 4, 5]);
  assert.deepEqual(Object.keys(context), ["signal", "defaults"]);
  assert.equal(context.signal, signal);
});

test("a full Worker rejects, and so does an aborted invocation", async (t) => {
  const runtime = runtimeOf(t, backend());
  const controller = new AbortController();
  const first = runtime.invoke("RETRIEVAL.SEARCH", request(), { signal: controller.signal });
  const second = runtime.invoke("RETRIEVAL.SEARCH", request());
  controller.abort("stop");
  await Promise.all([
    assert.rejects(first, itself("stop")),
    assert.rejects(second, { name: "NoWorkerAvailableError" }),
  ]);
});

test("MEMORY.SEARCH and CONTEXT.SELECT reach it through their own Runtime", async (t) => {
  const memory = { id: "m", content: "remembered" };
  const runtime = runtimeOf(t, backend([{ content: memory, score: 1 }]), [
    createMemoryWorker({ store: {}, search: new RemoteRetrievalSearchProvider({ target }) }),
    createContextWorker({ services: { ragStrategy: createRetrievalContextStrategy({ target }) } }),
  ]);
  const { output } = await runtime.invoke("MEMORY.SEARCH", { query: "q" });
  assert.deepEqual(output, [{ memory, score: 1, metadata: {} }]);
  const { context } = await runtime.invoke("CONTEXT.SELECT", {
    context: { items: [] },
    purpose: "infer",
    query: "q",
    strategy: { kind: "rag" },
  });
  assert.deepEqual(
    context.items.map(({ content }) => content),
    [memory],
  );
});
