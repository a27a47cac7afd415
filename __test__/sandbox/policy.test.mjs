import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import * as root from "@codesoul-co/ditto";
import { PermissionDeniedError, Sandbox } from "@codesoul-co/ditto/runtime/sandbox";

test("a name is granted by an exact entry, or by * as a whole entry", () => {
  const long = "n".repeat(500);
  const sandbox = new Sandbox(".", { tools: ["add", "read_*", long], mcp: ["*"], network: [] });
  const granted = (kind, names) => names.filter((name) => sandbox.allows(kind, name));
  assert.deepEqual(granted("tools", ["add", "Add", "read_text", "read_*", "*", long]), [
    "add",
    "read_*",
    long,
  ]);
  assert.deepEqual(granted("mcp", ["any"]), ["any"]);
  for (const kind of ["network", "skills", "constructor"])
    assert.deepEqual(granted(kind, ["a"]), []);
});

test("a denial is a PermissionDeniedError in every entry, and has no code", () => {
  const sandbox = new Sandbox(".", { skills: ["a"] });
  assert.equal(sandbox.assert("skills", "a"), undefined);
  assert.throws(
    () => sandbox.assert("skills", "b"),
    (error) => error instanceof root.PermissionDeniedError && !("code" in error),
  );
  assert.throws(() => sandbox.assert("tools", "b"), new PermissionDeniedError("tools:b"));
  assert.equal(new PermissionDeniedError("tools:b").message, "Permission denied: tools:b");
});

test("the policy is a frozen copy of the keys that were given", () => {
  const policy = { tools: ["a"], note: { kept: true } };
  const sandbox = new Sandbox("missing", policy);
  policy.tools.push("b");
  policy.read = true;
  assert.deepEqual(sandbox.policy, { tools: ["a"], note: { kept: true } });
  assert.ok(Object.isFrozen(sandbox.policy) && Object.isFrozen(sandbox.policy.tools));
  assert.ok(!Object.isFrozen(sandbox) && !Object.isFrozen(policy.note));
  assert.equal(sandbox.workspace, resolve("missing"));
  assert.deepEqual(new Sandbox(".").policy, {});
});

test("a malformed policy is refused, flags before lists", () => {
  for (const [policy, message] of [
    [{ tools: "a", write: "true" }, "Invalid sandbox write permission"],
    [{ read: null }, "Invalid sandbox read permission"],
    [{ tools: "a" }, "Invalid sandbox tools permissions"],
    [{ network: ["a", " "] }, "Invalid sandbox network permissions"],
    [{ mcp: [1] }, "Invalid sandbox mcp permissions"],
    [null, "Invalid sandbox policy"],
  ]) {
    assert.throws(() => new Sandbox(".", policy), { message });
  }
});

test("a subclass's allows decides what assert does", () => {
  class ByPrefix extends Sandbox {
    allows(_kind, name) {
      return name.startsWith("read_");
    }
  }
  new ByPrefix(".").assert("tools", "read_text");
  assert.throws(() => new ByPrefix(".", { tools: ["*"] }).assert("tools", "rm"), /tools:rm/);
});
