import assert from "node:assert/strict";
import { test } from "node:test";
import { InMemoryArtifactStore, LocalEventFabric, PayloadCodec } from "@codesoul-co/ditto";
import { echo, nextTurn, runtimeWith, thrower } from "../support/runtime.mjs";

test("emit fixes its subscribers, and keeps their failures for drain", async () => {
  const fabric = new LocalEventFabric();
  const seen = [];
  const record = (event) => seen.push(event);
  const event = { type: "e", payload: 1 };
  const unsubscribe = fabric.subscribe("e", record);
  fabric.subscribe("e", record);
  fabric.subscribe("e", () => nextTurn().then(() => fabric.emit({ type: "later" })));
  fabric.subscribe("later", thrower("broken"));
  fabric.emit(event);
  assert.deepEqual([seen.length, unsubscribe(), unsubscribe()], [0, true, false]);
  assert.deepEqual(await fabric.drain(), [{ event: { type: "later" }, error: "broken" }]);
  assert.ok(seen.length === 2 && seen.every((it) => it === event));
  assert.deepEqual(await fabric.drain(), []);
});

test("closing a Runtime removes only its own subscriptions from a shared fabric", async () => {
  const events = new LocalEventFabric();
  const seen = [];
  const [closed, open] = ["closed", "open"].map((name) => {
    const runtime = runtimeWith(
      { ...echo, "T.EMIT": (type, { emit }) => emit({ type }) },
      { events },
    );
    runtime.subscribe("e", () => void seen.push(name));
    return runtime;
  });
  await closed.close();
  await open.invoke("T.EMIT", "e");
  await open.drainEvents();
  assert.deepEqual(seen, ["open"]);
});

test("a payload goes to the store only above the limit", async () => {
  const store = new InMemoryArtifactStore();
  const codec = new PayloadCodec(store, 6);
  assert.deepEqual(await codec.encode("éé"), { kind: "inline", value: "éé" });
  assert.deepEqual(await codec.encode(undefined), { kind: "inline", value: undefined });
  const value = ["éé"];
  const payload = await codec.encode(value);
  assert.match(payload.reference.uri, /^ditto:\/\/artifact\/[0-9a-f-]{36}$/);
  assert.equal(await codec.decode(payload), value);
  assert.deepEqual(
    [await store.delete(payload.reference), await store.delete(payload.reference)],
    [true, false],
  );
  await assert.rejects(codec.decode(payload), {
    message: `Artifact not found: ${payload.reference.uri}`,
  });
  await assert.rejects(new PayloadCodec().decode(payload), {
    message: "Reference payload requires an ArtifactStore",
  });
  await assert.rejects(codec.decode({ kind: "x" }), { message: "Unsupported payload kind" });
  assert.throws(() => runtimeWith(echo, { inlineLimitBytes: -1 }), {
    message: "inlineLimitBytes must be finite and non-negative",
  });
});
