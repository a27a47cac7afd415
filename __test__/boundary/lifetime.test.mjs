import assert from "node:assert/strict";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { runModule } from "../support/process.mjs";
import { echo, runtimeWith } from "../support/runtime.mjs";

const PRELUDE = `
  import * as ditto from "${import.meta.resolve("@codesoul-co/ditto")}";
  import { addon } from "${import.meta.resolve("@codesoul-co/ditto/internal")}";
  import { agent, harness, node, ref } from "${import.meta.resolve("../support/agent.mjs")}";
  import { runtimeWith } from "${import.meta.resolve("../support/runtime.mjs")}";
  const never = () => new Promise(() => {});
  const single = ditto.graph().node("a", "T.ECHO", [], (input) => input);
  const definition = agent({ nodes: [node("a", [], ref("input.n"))] });
`;

test("unclosed Runtimes, abandoned plans and calls that never settle are collected", async () => {
  const output = await runModule(
    `${PRELUDE}
    const kept = harness(definition, { nodes: { "T.ECHO": never } });
    const baseline = addon.liveCount();
    const abandon = [
      (value) => runtimeWith({ "T.ECHO": async () => value }).invoke("T.ECHO"),
      (value) => kept.compiled.plan.plan(value).next(),
      (value) => kept.run(value),
      (value) => kept.runtime.run(single, value),
      (value) => kept.runtime.loop({ id: "p", async *plan() { await never(); return value; } }, value),
      (value) => kept.run(value, { stateCheckpoint: { id: "i", version: "v", save: never } }),
      (value) => ditto.createMemory({ store: { write: never } }).write({ memories: [{ content: value }] }),
    ];
    const values = abandon.flatMap((start) => Array.from({ length: 50 }, () => {
      const value = { n: 1 };
      start(value);
      return new WeakRef(value);
    }));
    const peak = addon.liveCount() - baseline;
    for (let round = 0; round < 10; round++) await new Promise((resolve) => setTimeout(resolve, 5)).then(() => gc());
    console.log(peak >= 350, values.filter((it) => it.deref()).length, addon.liveCount() - baseline, kept.runtime.workers().length);`,
    ["--expose-gc"],
  );
  assert.equal(output, "true 0 0 1");
});

test("a call that is abandoned after thousands have ended is collected, and no other", async () => {
  const output = await runModule(
    `${PRELUDE}
    const { run } = harness(definition, { nodes: { "T.ECHO": (n) => (n < 0 ? never() : opened.then(() => n)) } });
    const collect = async () => {
      for (let round = 0; round < 10; round++) await new Promise((resolve) => setTimeout(resolve, 5)).then(() => gc());
    };
    const many = () => Promise.all(Array.from({ length: 3000 }, (_, n) => run({ n })));
    let [opened, open] = [Promise.resolve()];
    await many();
    const baseline = addon.liveCount();
    opened = new Promise((resolve) => (open = resolve));
    for (let count = 0; count < 500; count++) run({ n: -1 });
    const waiting = many();
    await collect();
    open();
    console.log((await waiting).every(({ a }, n) => a === n), addon.liveCount() - baseline);`,
    ["--expose-gc"],
  );
  assert.equal(output, "true 0");
});

test("a host's signals are collected after they have timed out", async () => {
  const output = await runModule(
    `${PRELUDE}
    import { once } from "node:events";
    const retrying = agent({ nodes: [node("a", [], 1, { retry: { maxAttempts: 3 } })] });
    const { run } = harness(retrying, { nodes: { async "T.ECHO"(_, context) {
      if (!context.signal.aborted) await once(context.signal, "abort");
      await context.invoke("T.ECHO", 1, { signal: new AbortController().signal });
    } } });
    // A timeout does not hold the process open.
    const alive = setInterval(() => {}, 1000);
    const signals = await Promise.all(Array.from({ length: 50 }, async () => {
      const signal = AbortSignal.timeout(20);
      await run({}, { signal }).catch(() => {});
      return new WeakRef(signal);
    }));
    clearInterval(alive);
    for (let round = 0; round < 10; round++) await new Promise((resolve) => setTimeout(resolve, 5)).then(() => gc());
    console.log(signals.filter((it) => it.deref()).length);`,
    ["--expose-gc"],
  );
  assert.equal(output, "0");
});

test("the process exits when idle without close, but not while a call is pending", async () => {
  const output = await runModule(`${PRELUDE}
    const { run, runtime } = harness(definition, { nodes: { "T.ECHO": (n) => new Promise((done) => setTimeout(done, 50, n)) } });
    runtime.subscribe("event", () => {});
    run({ n: 7 }).then(({ a }) => console.log(a));`);
  assert.equal(output, "7");
});

test("threads can be terminated mid-run, again and again", async () => {
  const source = `${PRELUDE}
    import { parentPort } from "node:worker_threads";
    const { run } = harness(definition);
    const input = { get n() { return ditto.stateDigest(definition); } };
    parentPort.postMessage("running");
    for (;;) await run(input, { stateCheckpoint: { id: "i", version: "v", save() {} } }).catch(() => {});`;
  const runtime = runtimeWith(echo);
  for (let round = 0; round < 25; round++) {
    const thread = new Worker(new URL(`data:text/javascript,${encodeURIComponent(source)}`));
    await new Promise((resolve, reject) => thread.on("message", resolve).on("error", reject));
    await new Promise((resolve) => setTimeout(resolve, round % 5));
    assert.equal(await thread.terminate(), 1);
    assert.equal(await runtime.invoke("T.ECHO", round), round);
  }
});
