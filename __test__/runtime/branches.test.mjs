// BranchStore and its branches.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BranchStore, checkpointState, StateBranch } from "@codesoul-co/ditto/runtime";
import fc from "fast-check";

test("a snapshot has a known digest, and restores committed values only", () => {
  const store = new BranchStore("main");
  const digest = "66cbe7f8405879b51e2130333ae813b6d686e8c13f2e08d1033d68872c62ae31";
  const state = { revision: 0, values: {} };
  assert.deepEqual(store.snapshot(), {
    format: 1,
    scope: "store:main",
    version: "1",
    state,
    digest,
  });
  const branch = store.fork();
  branch.set("z", null);
  branch.set("__proto__", { a: "\ud83d" });
  branch.commit();
  store.fork().set("open", 1);
  const restored = new BranchStore("main", JSON.parse(JSON.stringify(store.snapshot())));
  const values = '{"z":null,"__proto__":{"a":"\\ud83d"}}';
  assert.equal(JSON.stringify(restored.snapshot().state), `{"revision":1,"values":${values}}`);
  assert.deepEqual(restored.fork().get("__proto__"), { a: "\ud83d" });
});

const sealed = (state) => checkpointState("store:s", "1", state);
const mismatch = "Checkpoint scope, version or integrity mismatch";
for (const [id, snapshot, message] of [
  [" ", undefined, "State store ID is required"],
  ["other", sealed({ revision: 0, values: {} }), mismatch],
  ["s", { ...sealed({ revision: 0, values: {} }), state: { revision: 1, values: {} } }, mismatch],
  ["s", sealed({ revision: -1, values: {} }), "Invalid store revision"],
  ["s", sealed({ revision: 0 }), "Invalid store values"],
]) {
  test(`the store "${id}" is refused: ${message}`, () => {
    assert.throws(() => new BranchStore(id, snapshot), { message });
  });
}

test("values are JSON copies both ways, and a refused one changes nothing", () => {
  const branch = new BranchStore("s").fork();
  assert.ok(branch instanceof StateBranch);
  const value = { list: [-0], gone: undefined };
  branch.set("k", value);
  value.list.push(1);
  branch.get("k").list.push(2);
  assert.throws(() => branch.set("", 1), { message: "State key is required" });
  assert.throws(() => branch.set("k", undefined), /must be acyclic JSON/);
  assert.throws(() => branch.set("k", new Date()), /live resources/);
  assert.deepEqual(branch.get("k"), { list: [0] });
});

test("a committed or discarded branch is closed", () => {
  for (const end of ["commit", "discard"]) {
    const store = new BranchStore("s");
    const branch = store.fork();
    branch[end]();
    assert.equal(store.revision, end === "commit" ? 1 : 0);
    for (const method of ["get", "set", "delete", "commit", "discard"]) {
      assert.throws(() => branch[method](""), { message: "State branch is closed" });
    }
  }
});

test("each branch behaves like its own copy, and only the first to commit wins", () => {
  const keys = ["a", "b", "c"];
  const method = fc.constantFrom("fork", "set", "set", "delete", "commit");
  const step = fc.tuple(method, fc.nat(), fc.constantFrom(...keys), fc.nat());
  const agrees = (steps) => {
    const store = new BranchStore("s");
    const open = [];
    let committed = {};
    for (const [method, pick, key, value] of steps) {
      if (method === "fork" || open.length === 0) open.push([store.fork(), { ...committed }]);
      const [branch, copy] = open[pick % open.length];
      if (method === "set" || method === "delete") {
        branch[method](key, value);
        if (method === "set") copy[key] = value;
        else delete copy[key];
      } else if (method === "commit" && branch.revision < store.revision) {
        assert.throws(() => branch.commit(), { message: "State branch commit conflict" });
      } else if (method === "commit") {
        branch.commit();
        open.splice(pick % open.length, 1, [store.fork(), { ...copy }]);
        committed = copy;
      }
      for (const [branch, copy] of open)
        for (const key of keys) assert.equal(branch.get(key), copy[key]);
    }
    assert.deepEqual(store.snapshot().state.values, committed);
  };
  fc.assert(fc.property(fc.array(step, { minLength: 30, maxLength: 50 }), agrees), { seed: 1 });
});
