// The CACHE Nodes and the built-in backend.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createInfer, InMemoryInferCache } from "@codesoul-co/ditto/worker/infer";
import fc from "fast-check";
import { failure } from "../support/models.mjs";

const key = { scope: "sample", key: "k" };

test("a backend is called as a method with the caller's input, and its answer is not checked", async () => {
  const backend = {
    async lookup(input, { signal }) {
      return { self: this, input, signal };
    },
  };
  const input = { key };
  const { output } = await createInfer({ cache: backend }).cache.lookup(input);
  assert.ok(
    output.self === backend && output.input === input && output.signal instanceof AbortSignal,
  );
});

test("values are copied in and out, and one that cannot be leaves the old entry", async () => {
  const { write, lookup } = createInfer().cache;
  const make = () => {
    const value = { map: new Map([[1n, new Date(0)]]), list: [undefined] };
    return Object.assign(value, { self: value });
  };
  const value = make();
  const { output } = await write({ key, value });
  assert.deepEqual(output, { written: true, key });
  assert.notEqual(output.key, key);
  value.list.push(1);
  (await lookup({ key })).output.value.list.push(2);
  assert.equal((await write({ key, value: () => {} })).error.code, "EXECUTION_FAILED");
  assert.deepEqual((await lookup({ key })).output, { hit: true, value: make() });
  await write({ key, value: undefined });
  assert.deepEqual((await lookup({ key })).output, { hit: true, value: undefined });
});

for (const [method, input, message] of [
  ["lookup", {}, "key must be an object"],
  ["lookup", { key: { ...key, scope: "" } }, "key.scope must be a string (nonempty)"],
  ["lookup", { key: { ...key, namespace: null } }, "key.namespace must be a string"],
  ["write", { key }, "value is required"],
  ["write", { key, value: 1, ttlMs: -1 }, "ttlMs is out of range"],
  ["write", { key, value: 1, tags: [" "] }, "tag must be a string (nonempty)"],
  ["invalidate", { selector: { type: "all" } }, "Invalid cache selector"],
  ["invalidate", { selector: { type: "namespace" } }, "namespace must be a string"],
]) {
  test(`${method} refuses its input: ${message}`, async () => {
    assert.equal(failure(await createInfer().cache[method](input)), `INVALID_INPUT: ${message}`);
  });
}

test("maxEntries must be a positive integer", () => {
  const expected = { name: "InferError", message: "maxEntries is out of range" };
  assert.throws(() => new InMemoryInferCache({ maxEntries: 0 }), expected);
});

test("any sequence of calls behaves like a list in order of use", async () => {
  const part = fc.constantFrom("a", "a:a");
  const keys = fc.record({
    namespace: fc.constantFrom(undefined, "", "a"),
    scope: part,
    key: part,
  });
  const selector = fc.record({
    type: fc.constantFrom("key", "tag", "namespace"),
    key: keys,
    tag: part,
    namespace: fc.constantFrom("", "a"),
  });
  const call = fc.record({
    method: fc.constantFrom("write", "write", "lookup", "lookup", "invalidate"),
    elapsed: fc.nat(1),
    key: keys,
    value: fc.nat(),
    ttlMs: fc.option(fc.nat(6), { nil: undefined }),
    tags: fc.array(part, { maxLength: 3 }),
    selector,
  });
  const identity = (key) => JSON.stringify([key.namespace ?? "", key.scope, key.key]);
  const matches = (entry, { type, key, tag, namespace }) =>
    ({
      key: identity(entry.key) === identity(key),
      tag: entry.tags.includes(tag),
      namespace: (entry.key.namespace ?? "") === namespace,
    })[type];

  const agrees = async (calls) => {
    let now = -9;
    let list = [];
    const cache = new InMemoryInferCache({ maxEntries: 3, now: () => now });
    for (const input of calls) {
      now += input.elapsed;
      const { method, key, ttlMs = Number.POSITIVE_INFINITY } = input;
      const selector = method === "invalidate" ? input.selector : { type: "key", key };
      const live = list.filter((entry) => now < entry.expiry);
      const found = live.filter((entry) => matches(entry, selector));
      list = live.filter((entry) => !found.includes(entry));
      if (method === "lookup") list.push(...found);
      if (method === "write" && ttlMs > 0)
        list = [...list, { ...input, expiry: now + ttlMs }].slice(-3);
      const expected = {
        lookup: found[0] ? { hit: true, value: found[0].value } : { hit: false },
        write: { written: true, key: { ...key } },
        invalidate: { invalidated: found.length },
      };
      assert.deepEqual(await cache[method](input), expected[method]);
    }
  };
  const sequences = fc.array(call, { minLength: 30, maxLength: 60 });
  await fc.assert(fc.asyncProperty(sequences, agrees), { seed: 1, numRuns: 60 });
});
