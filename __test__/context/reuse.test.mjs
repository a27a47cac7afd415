// The Worker remembers the Contexts that it handed out. That must change nothing but the time.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "@codesoul-co/ditto/worker/context";
import * as fc from "fast-check";
import { contextOf, invalid, item, oversized } from "../support/context.mjs";
import { runModule } from "../support/process.mjs";

const client = createContext();

test("any conversation goes the same with its Context kept, rebuilt or cloned", async () => {
  const id = fc.nat(99).map(String);
  const text = fc
    .array(fc.constantFrom("red", "Fox", "fox-", "é", "上下", "\ud83d", " ", " "))
    .map((it) => it.join(""));
  const flag = fc.constantFrom(false, false, false, false, true);
  const metadata = fc.record(
    { priority: fc.nat(2), callId: fc.constantFrom("x", "y"), pending: flag, private: flag },
    { requiredKeys: [] },
  );
  const items = fc.array(fc.record({ id, content: text, metadata }), {
    maxLength: 90,
    size: "max",
  });
  const purpose = fc.constantFrom("infer", "memory");
  const step = fc.oneof(
    fc.tuple(fc.constant("update"), fc.record({ add: items, removeIds: fc.array(id) })),
    fc.tuple(fc.constant("select"), fc.record({ purpose, query: text, maxTokens: fc.nat(300) })),
    fc.tuple(fc.constant("compress"), fc.record({ maxItems: fc.nat(80) })),
  );
  const converse = async (steps, pass) => {
    const outputs = [];
    let context = contextOf();
    for (const [method, input] of steps) {
      const output = await client[method]({ context: pass(context), ...input }).catch(String);
      outputs.push(output);
      if (output.items) context = output;
    }
    return outputs;
  };
  const agree = async (steps) => {
    const expected = await converse(steps, structuredClone);
    assert.deepEqual(await converse(steps, (context) => context), expected);
    assert.deepEqual(await converse(steps, ({ items }) => ({ items: [...items] })), expected);
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 6 }), agree), {
    seed: 1,
    numRuns: 30,
  });
});

test("items that we handed out are shared, yet held to each caller's rules", async () => {
  const context = await client.load({ sources: [item("first")] });
  const [first] = context.items;
  assert.equal((await client.update({ context })).items[0], first);
  assert.equal((await client.load({ sources: [first] })).items[0], first);
  await assert.rejects(
    createContext({ policy: { maxInlineBytes: 4 } }).update({ context }),
    oversized("first"),
  );
  await assert.rejects(
    client.update({ context: contextOf(first, first) }),
    invalid("context contains duplicate item id: first"),
  );
  await assert.rejects(
    client.update({ context: first }),
    invalid("context.items must be an array"),
  );
  await assert.rejects(
    client.update({ context, add: [context] }),
    invalid("add[0].id must be a nonempty string"),
  );
});

test("a Context still works after thousands of others have pushed it out", async () => {
  const sources = [item("fox"), item("b")];
  const [whole, apart] = [await client.load({ sources }), await client.load({ sources })];
  for (let count = 0; count < 5000; count++) await client.load({ sources: [] });
  for (const context of [whole, whole, { items: apart.items }]) {
    const selection = await client.select({ context, purpose: "infer", query: "fox" });
    assert.deepEqual(selection.context, { items: sources });
  }
});

test("memory stays flat in a loop that never yields to the event loop", async () => {
  const growth = await runModule(
    `import { createContext } from "@codesoul-co/ditto/worker/context";
    const { load, select } = createContext();
    async function residentAfter(runs) {
      for (let run = 0; run < runs; run++) {
        const context = await load({ sources: [{ id: "a", content: "word ".repeat(800) + run }] });
        await select({ context, purpose: "infer" });
      }
      gc();
      return process.memoryUsage.rss() / 2 ** 20;
    }
    const settled = await residentAfter(5000);
    console.log((await residentAfter(20000)) - settled);`,
    ["--expose-gc", "--max-semi-space-size=1"],
  );
  // Keeping every Context would take 80 MiB.
  assert.ok(Number(growth) < 30, `${growth} MiB`);
});
