// A run's events: live, rejoined, from another instance, and to a reader that does not keep up.

import assert from "node:assert/strict";
import { test } from "node:test";
import { compileAgent, createDitto, createInferWorker } from "@codesoul-co/ditto";
import { assistant, says } from "../agent-node/support.mjs";
import { config, deferred } from "../support/runtime.mjs";
import {
  cluster,
  eventually,
  hang,
  inOrder,
  readerOf,
  refusal,
  serve,
  stepping,
  TOKEN,
} from "./support.mjs";

/** An Agent whose model writes the texts of `parts`, and waits for each promise among them. */
function writing(...parts) {
  async function* stream() {
    for (const part of parts) {
      if (typeof part === "string") yield { type: "text_delta", delta: part };
      else await part;
    }
    yield { type: "result", output: says(parts.filter((it) => typeof it === "string").join("")) };
  }
  const providers = { only: { invoke: assert.fail, stream } };
  const runtime = createDitto({ config, workers: [createInferWorker({ providers })] });
  return { compiled: compileAgent(assistant()), runtime };
}

const deltasOf = ({ seen }) =>
  seen.filter(({ type }) => type === "text_delta").map(({ offset, delta }) => [offset, delta]);
const journaled = (events) => events.filter((event) => "seq" in event);

test("text streams as it is written, and whoever missed some gets it in one piece", async (t) => {
  const gates = [deferred(), deferred(), deferred()];
  t.after(() => gates.map((gate) => gate.resolve()));
  const start = cluster(t);
  const writer = writing(
    "One ",
    gates[0].promise,
    "two ",
    gates[1].promise,
    "three",
    gates[2].promise,
  );
  const [holder, other] = [await start(writer), await start(writer)];
  await holder.post("/runs", { id: "r", input: "Count" });
  const [steady, far] = [await holder.follow("r"), await other.follow("r")];
  await steady.until("text_delta");
  gates[0].resolve();
  await steady.until("text_delta");
  const rejoined = await holder.follow("r", steady.lastId);
  await rejoined.until("text_delta");
  gates[1].resolve();
  await Promise.all([steady.until("text_delta"), rejoined.until("text_delta")]);
  gates[2].resolve();
  for (const reader of [steady, rejoined, far])
    assert.equal((await reader.until("end")).run.result.text, "One two three");

  assert.deepEqual(deltasOf(steady), [
    [0, "One "],
    [4, "two "],
    [8, "three"],
  ]);
  assert.deepEqual(deltasOf(rejoined), [
    [0, "One two "],
    [8, "three"],
  ]);
  assert.deepEqual(deltasOf(far), [[0, "One two three"]]);
  const { events } = await other.store.readEvents("r");
  assert.deepEqual([journaled(steady.seen), journaled(far.seen)], [events, events]);
  assert.deepEqual(journaled(rejoined.seen), events.slice(1));
});

test("a client that rejoins after every event, at either instance, gets each once", async (t) => {
  const steps = stepping(inOrder(Array.from({ length: 12 }, (_, n) => `n${n}`)));
  const start = cluster(t);
  const instances = [await start(steps), await start(steps)];
  await instances[0].post("/runs", { id: "r" });
  const seen = [];
  for (let turn = 0, lastId; seen.at(-1)?.type !== "end"; turn++) {
    const reader = await instances[turn % 2].follow("r", lastId);
    await reader.until(turn % 3 ? "node.started" : "node.finished");
    await reader.close();
    seen.push(...reader.seen);
    lastId = reader.lastId;
  }
  assert.deepEqual(seen.slice(0, -1), (await instances[0].store.readEvents("r")).events);
});

test("a stream ends when its run waits, and rejoining is a 204 until that has moved", async (t) => {
  const beforeNode = () => ({ suspend: true });
  const { post, follow, request } = await serve(t, stepping(inOrder(["a"])), { beforeNode });
  await post("/runs", { id: "r" });
  const first = await follow("r");
  assert.equal((await first.until("end")).run.suspended[0].id, "a");
  assert.equal((await request(`/runs/r/events?after=${first.lastId}`)).status, 204);
  await post("/runs/r/decisions", { approvals: { a: true } });
  const second = await follow("r", first.lastId);
  assert.equal((await second.until("end")).run.status, "completed");
  assert.deepEqual([second.seen[0].type, second.seen[0].seq], ["node.decided", 1]);
});

test("a reader that takes nothing holds no run up, and later gets all", async (t) => {
  const gate = deferred();
  t.after(() => gate.resolve());
  const ids = Array.from({ length: 200 }, (_, n) => `n${n}`);
  const steps = stepping(inOrder(ids), ([id]) => gate.promise.then(() => id));
  const { server, get, post, store } = await serve(t, steps);
  await post("/runs", { id: "r" });
  // Without a socket, no buffer of the system's takes the events in its place.
  const headers = { authorization: `Bearer ${TOKEN}` };
  const response = await server.fetch(new Request("http://localhost/runs/r/events", { headers }));
  const reader = readerOf(response);
  await reader.until("node.started");
  gate.resolve();
  assert.equal((await get("/runs/r?wait=true")).status, "completed");
  await reader.until("end");
  assert.deepEqual(journaled(reader.seen), (await store.readEvents("r")).events);
});

test("large events are not kept for a reader, who gets them from the store a few at a time", async (t) => {
  const gate = deferred();
  t.after(() => gate.resolve());
  const ids = Array.from({ length: 12 }, (_, n) => `n${n}`);
  const steps = stepping(inOrder(ids), ([id]) =>
    id === "n11" ? gate.promise.then(() => id) : id.padEnd(300_000, "."),
  );
  const { post, follow, store } = await serve(t, steps);
  await post("/runs", { id: "r" });
  await eventually(() => steps.ran.length === ids.length);
  const [{ readEvents }, pages] = [store, []];
  store.readEvents = async (...request) => {
    const page = await readEvents(...request);
    pages.push(page.events.length);
    return page;
  };
  const reader = await follow("r");
  for (const _ of ids) await reader.until("node.started");
  assert.ok(pages.length > 5 && Math.max(...pages) <= 8, `${pages}`);
  gate.resolve();
  await reader.until("end");
  assert.deepEqual(journaled(reader.seen), (await readEvents("r")).events);
});

test("a stream past the limit is refused, and one whose client has gone frees its place", async (t) => {
  const limits = { streams: 1 };
  const { get, post, follow, request, server } = await serve(t, stepping(inOrder(["a"]), hang), {
    limits,
  });
  await post("/runs", { id: "r" });
  const reader = await follow("r");
  await reader.until("node.started");
  for (const path of ["/runs/r/events", "/runs/r?wait=true"])
    assert.equal(refusal(await get(path)), "429 TOO_MANY_STREAMS");
  const isFree = async () => (await request("/runs/r/events", { method: "HEAD" })).ok;
  await reader.close();
  await eventually(isFree);

  // Some hosts cancel the body, and never abort the request's signal.
  const headers = { authorization: `Bearer ${TOKEN}` };
  const direct = readerOf(
    await server.fetch(new Request("http://localhost/runs/r/events", { headers })),
  );
  await direct.until("node.started");
  assert.equal(await isFree(), false);
  await direct.close();
  await eventually(isFree);
});

test("a client that stops reading loses its place after five minutes, and one that reads never", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const { post, server } = await serve(t, stepping(inOrder(["a"]), hang), {
    limits: { streams: 1 },
  });
  await post("/runs", { id: "r" });
  const headers = { authorization: `Bearer ${TOKEN}` };
  const follow = () => server.fetch(new Request("http://localhost/runs/r/events", { headers }));
  const body = (await follow()).body.getReader();
  await body.read();
  await body.read();
  for (let minutes = 0; minutes < 10; minutes += 2) {
    t.mock.timers.tick(120_000);
    await body.read();
  }
  assert.equal((await follow()).status, 429);
  t.mock.timers.tick(330_000);
  await assert.rejects(body.read(), /stopped reading/);
  await eventually(async () => (await follow()).ok);
});
