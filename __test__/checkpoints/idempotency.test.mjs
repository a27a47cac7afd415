// The key that a handler or tool sends with an effect.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createAgent, extendWorker, idempotencyKey } from "@codesoul-co/ditto";

const send = {
  id: "send",
  type: "APP.SEND",
  forEach: { items: ["a", "b"], concurrency: 1 },
  input: null,
  idempotent: true,
};
const definition = {
  version: 1,
  id: "twice",
  graphs: { main: { nodes: [send] } },
  loop: {
    entry: "first",
    maxIterations: 2,
    state: {},
    steps: {
      first: { graph: "main", input: null, transitions: [{ next: "second" }] },
      second: { graph: "main", input: null, transitions: [{ end: "sent" }] },
    },
  },
};

async function agentWith(t, SEND) {
  const app = extendWorker("APP", { nodes: { SEND } });
  const agent = await createAgent(definition, { workers: { app } });
  t.after(agent.close);
  return agent;
}

test("each run, iteration, element and label has a key of its own", async (t) => {
  const keys = [];
  const agent = await agentWith(t, async (_, context) =>
    keys.push(idempotencyKey(context), idempotencyKey(context, "receipt")),
  );
  await agent.run(null);
  await agent.run(null);
  assert.equal(new Set(keys).size, 16);
});

test("a resumed call has the key of the one that was lost", async (t) => {
  const keys = [];
  const agent = await agentWith(t, async (_, context) => {
    if (keys.push(idempotencyKey(context)) === 1) throw new Error("No reply");
    return null;
  });
  const saves = [];
  const job = { id: "job", version: "1", save: (checkpoint) => void saves.push(checkpoint) };
  await assert.rejects(agent.run(null, { stateCheckpoint: job }), /No reply/);
  await agent.run(null, { stateCheckpoint: { ...job, resume: saves.at(-1) } });
  // Receivers keep these keys, so no release may change them.
  assert.deepEqual(
    keys.slice(0, 2),
    Array(2).fill("2a401305e35d3de943eec71f542e77bab94a497f46f2e44009a749166ca6ab74"),
  );
});

test("a call outside a Graph has no key", async (t) => {
  const agent = await agentWith(t, async (_, context) => idempotencyKey(context));
  await assert.rejects(agent.runtime.invoke("APP.SEND", null), /Only a call made by a Graph/);
});
