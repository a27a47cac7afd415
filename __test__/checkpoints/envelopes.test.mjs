import assert from "node:assert/strict";
import { test } from "node:test";
import vm from "node:vm";
import { checkpointState, restoreState, stateDigest } from "@codesoul-co/ditto";

const MISMATCH = { message: "Checkpoint scope, version or integrity mismatch" };

test("the reference digests", () => {
  assert.equal(
    stateDigest(null),
    "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b",
  );
  assert.equal(
    stateDigest({ a: [1e21, 1e-7, "é\n"], B: -0, 9: null, 10: true, absent: undefined }),
    "4cf06a2e5f8ef893db1a5073ab19eda8b9795f7ad15425bb1cfc88d9977643fd",
  );
  assert.equal(
    JSON.stringify(checkpointState("s", "v1", vm.runInNewContext("({ n: 1 })"))),
    '{"format":1,"scope":"s","version":"v1","state":{"n":1},"digest":"6fea0c9782e36db640387091b483d703af63f3a6f71fd6d1d9b445b4d1255ffe"}',
  );
});

test("the first offender in canonical order names the fault", () => {
  const cyclic = [];
  cyclic.push(cyclic);
  for (const value of [
    undefined,
    [undefined],
    new Array(1),
    Number.NaN,
    1n,
    Symbol(),
    { toJSON() {} },
    cyclic,
    { b: new Date(), a: 1n },
  ]) {
    assert.throws(() => stateDigest(value), {
      name: "Error",
      message: "Checkpoint state must be acyclic JSON",
    });
  }
  for (const value of [
    new Date(),
    new Map(),
    Buffer.alloc(1),
    Object.create({}),
    { b: 1n, a: new Error() },
  ]) {
    assert.throws(() => stateDigest(value), {
      message: "Checkpoint state cannot contain live resources or class instances",
    });
  }
  assert.throws(() => checkpointState(" ", "v", 1n), {
    message: "Checkpoint scope and version are required",
  });
});

test("restoring verifies everything that the digest covers, and ignores key order", () => {
  const scope = "s".repeat(200);
  const checkpoint = checkpointState(scope, "v", { b: [1], a: 2 });
  assert.deepEqual(restoreState({ ...checkpoint, extra: 1, state: { a: 2, b: [1] } }, scope, "v"), {
    a: 2,
    b: [1],
  });
  assert.notEqual(restoreState(checkpoint, scope, "v").b, checkpoint.state.b);
  assert.throws(() => restoreState(checkpoint, scope, "other"), MISMATCH);
  for (const change of [
    { format: 2 },
    { scope: "other" },
    { state: { b: [2], a: 2 } },
    { state: undefined },
    { digest: null },
  ]) {
    assert.throws(() => restoreState({ ...checkpoint, ...change }, scope, "v"), MISMATCH);
  }
  assert.throws(() => restoreState(null, scope, "v"), MISMATCH);
});
