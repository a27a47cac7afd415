import assert from "node:assert/strict";
import { test } from "node:test";
import { ProviderRegistry } from "@codesoul-co/ditto/worker/infer/providers";

const [first, second] = [{ invoke() {} }, { invoke() {} }];
const notFound = (name) => ({
  name: "InferError",
  code: "PROVIDER_NOT_FOUND",
  message: `Provider is not configured or ambiguous: ${name}`,
});

test("only a sole provider is the default, and a wrong name never falls back to it", () => {
  assert.throws(() => new ProviderRegistry().get(), notFound("(default)"));
  const registry = new ProviderRegistry({ a: first });
  assert.equal(registry.get(), first);
  for (const name of ["A", "", "constructor"])
    assert.throws(() => registry.get(name), notFound(name));
  registry.register(" a", second);
  assert.equal(registry.get(" a"), second);
  assert.throws(() => registry.get(), notFound("(default)"));
});

test("blank and taken names are refused", () => {
  const registry = new ProviderRegistry({ a: first });
  for (const name of ["a", "", " "]) {
    const message = `Duplicate or empty provider: ${name}`;
    assert.throws(() => registry.register(name, second), { name: "Error", message });
  }
});

test("a remover leaves its provider's successor alone", () => {
  const registry = new ProviderRegistry();
  const remove = registry.register("a", first);
  assert.deepEqual([remove(), remove()], [true, false]);
  registry.register("a", second);
  assert.equal(remove(), false);
  assert.equal(registry.get("a"), second);
});
