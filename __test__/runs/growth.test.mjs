import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openRunStore } from "@codesoul-co/ditto/backends";
import { agent, harness, node, op, ref, repeating } from "../support/agent.mjs";
import { temporaryDirectory } from "../support/process.mjs";

/** Text that shares nothing with that of another seed, or with itself. */
const noise = (seed, length) =>
  createHash("shake256", { outputLength: length / 2 })
    .update(`${seed}`)
    .digest("hex");

/** Lends `use` the store, and gives the size in which it leaves the file. */
async function sizeAfter(path, use) {
  const store = openRunStore(path);
  await use(store).finally(() => store.close());
  return statSync(path).size;
}

const newFile = (t) => join(temporaryDirectory(t), "runs.sqlite");
const assertBelow = (size, limit) => assert.ok(size < limit, `${size} is not below ${limit}`);

test("a 100 KB input that 200 Nodes use is stored once", async (t) => {
  const reader = (_, n) => node(`n${n}`, [], { n, text: ref("input") }, { type: "T.COUNT" });
  const readers = agent({ nodes: Array.from({ length: 200 }, reader) });
  const sizeWith = (input) =>
    sizeAfter(newFile(t), async (store) => {
      await store.run(harness(readers), input, { id: "r" });
      assert.equal((await store.calls("r"))[199].input.text, input);
    });
  const cost = (await sizeWith(noise(0, 100_000))) - (await sizeWith(""));
  t.diagnostic(`${cost} bytes`);
  assertBelow(cost, 150_000);
});

test("a conversation that every call repeats grows the file linearly", async (t) => {
  const chat = agent(
    { nodes: [node("reply", [], ref("input"), { type: "T.REPLY" })] },
    {
      loop: repeating({
        maxIterations: 100,
        state: { messages: [] },
        input: ref("state.messages"),
        assign: { messages: op("concat", ref("state.messages"), [ref("result.reply")]) },
        until: op("gte", op("length", ref("state.messages")), ref("input")),
      }),
    },
  );
  const nodes = { "T.REPLY": ({ length }) => ({ role: "user", content: noise(length, 2000) }) };
  const sizeOf = (turns) => sizeAfter(newFile(t), (it) => it.run(harness(chat, { nodes }), turns));
  const [short, middle, long] = [await sizeOf(1), await sizeOf(41), await sizeOf(81)];
  t.diagnostic(`${short}, ${middle} and ${long} bytes`);
  // Whole copies would make the second forty turns cost three times the first.
  assertBelow(long - middle, (middle - short) * 1.4);
  assertBelow(long - short, 80 * 2000 * 3);
});

test("runs and forks share their values, and later runs reuse the room of pruned ones", async (t) => {
  const path = newFile(t);
  const echo = harness(agent({ nodes: [node("a", [], ref("input"))] }));
  const first = await sizeAfter(path, (store) => store.run(echo, noise(0, 200_000), { id: "r" }));
  const shared = await sizeAfter(path, async (store) => {
    await store.run(echo, noise(0, 200_000));
    await store.fork("r");
  });
  assertBelow(shared, first + 20_000);
  const reused = await sizeAfter(path, async (store) => {
    await store.prune({ status: "paused" });
    for (let seed = 1; seed <= 5; seed++) {
      await store.prune({ keep: 0 });
      await store.run(echo, noise(seed, 200_000));
    }
  });
  assertBelow(reused, shared + 40_000);
});
