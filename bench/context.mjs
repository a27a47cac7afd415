// One turn of a conversation: UPDATE adds an item, SELECT picks 20 by a new query, and COMPRESS
// drops the oldest. The reference is a single structuredClone of the Context.

import assert from "node:assert/strict";
import {
  createContext,
  createContextWorker,
  createDitto,
  createInMemoryContextStore,
  loadRuntimeConfig,
} from "@codesoul-co/ditto";
import { median, report, timeEach } from "./measure.mjs";

const SIZES = [
  { count: 500, bytes: 200 },
  { count: 4500, bytes: 450 },
];
const policy = { maxItems: 10_000 };

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

const letter = () => String.fromCharCode(97 + random() * 26);
const vocabulary = Array.from({ length: 5000 }, () =>
  Array.from({ length: 2 + random() * 7 }, letter).join(""),
);
/** As in prose, a word's frequency is inverse to its rank. */
const word = () => vocabulary[Math.floor(vocabulary.length ** random()) - 1];

function prose(bytes) {
  let text = word();
  while (text.length < bytes) text += ` ${word()}`;
  return text.slice(0, bytes);
}

/** The opening Context, and the turn that follows on any Context like it. */
function conversation({ count, bytes }) {
  const texts = Array.from({ length: count + 1 }, () => prose(bytes));
  let made = 0;
  function nextItem() {
    const role = made === 0 ? "system" : ["assistant", "user"][made % 2];
    const content = texts[made % texts.length];
    return { id: `message-${made++}`, content, metadata: { sourceType: "message", role } };
  }

  /** `on` gives the part of an input that says which Context it is about. */
  async function turn(execute, on, context) {
    const updated = await execute("CONTEXT.UPDATE", { ...on(context), add: [nextItem()] });
    const request = { purpose: "infer", query: `${word()} ${word()} ${word()}`, limit: 20 };
    const selection = await execute("CONTEXT.SELECT", { ...on(updated), ...request });
    const kept = await execute("CONTEXT.COMPRESS", { ...on(updated), maxItems: count });
    assert.equal(updated.items.length, count + 1);
    assert.equal(selection.selectedItemIds.length, 20);
    assert.equal(kept.items.length, count);
    assert.equal(kept.items[1].id, updated.items[2].id);
    return kept;
  }
  return { json: JSON.stringify({ items: Array.from({ length: count }, nextItem) }), turn };
}

/** A Runtime whose CONTEXT Worker is wrapped, as by a host that traces its calls. */
function wrappedRuntime() {
  const services = { stateStore: createInMemoryContextStore() };
  const definition = createContextWorker({ policy, services });
  const instantiate = () => {
    const executor = definition.instantiate();
    return { execute: (node, input, context) => executor.execute(node, input, context) };
  };
  return createDitto({ config: loadRuntimeConfig({}), workers: [{ ...definition, instantiate }] });
}

/** Like `timeEach`, but each call gets a freshly parsed Context, and parsing is not timed. */
async function timeCold(json, contenders) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (const end = performance.now() + 3000; performance.now() < end; ) {
    for (const [name, work] of Object.entries(contenders)) {
      const context = JSON.parse(json);
      const start = performance.now();
      await work(context);
      samples[name].push((performance.now() - start) * 1000);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, median(all)]));
}

export async function run() {
  for (const size of SIZES) {
    const { json, turn } = conversation(size);
    const parsed = JSON.parse(json);
    const { execute } = createContext({ policy });
    const inline = (context) => turn(execute, (context) => ({ context }), context);
    const runtime = wrappedRuntime();
    const invoke = (node, input) => runtime.invoke(node, input);
    const scoped = { scope: { sessionId: "bench" } };
    await invoke("CONTEXT.LOAD", { ...scoped, sources: parsed.items });

    let context = parsed;
    const warm = await timeEach({
      direct: async () => {
        context = await inline(context);
      },
      scoped: () => turn(invoke, () => scoped),
      clone: () => structuredClone(parsed),
    });
    const cold = await timeCold(json, { turn: inline, clone: (it) => structuredClone(it) });

    const row = (label, ours, reference, goal) =>
      report(`B3 ${size.count} items of ${size.bytes} B, ${label}`, {
        ours,
        reference,
        name: "structuredClone",
        ...goal,
      });
    row("direct", warm.direct, warm.clone, { atLeast: 4 });
    row("scoped and wrapped", warm.scoped, warm.clone, { atLeast: 4 });
    row("freshly parsed", cold.turn, cold.clone, { atMost: 4 });
    await runtime.close();
  }
}
