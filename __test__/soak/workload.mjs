// The runs of a soak. Each asks a model, has an agent node call a tool on the answer, and writes that
// to Redis and to SQLite.

import assert from "node:assert/strict";
import { randomInt, randomUUID } from "node:crypto";
import { addAbortListener } from "node:events";
import { setTimeout } from "node:timers/promises";
import * as ditto from "@codesoul-co/ditto";
import {
  connectRedis,
  nativeFetch,
  openRunStore,
  openSqliteMemory,
} from "@codesoul-co/ditto/backends";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { agent, call, node, ref, repeating } from "../support/agent.mjs";
import { config } from "../support/runtime.mjs";

/** Deadlines are set, so that their timers count, but a slow machine is no fault. */
const HOUR_MS = 3_600_000;
const TOKEN = randomUUID();
const HEADERS = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
const succeeds = { path: "status", equals: "success" };
const scope = { sessionId: ref("input.id") };
const content = ref("input.answer");

const model = { provider: "chat", model: "m" };
const ask = { model, messages: [{ role: "user", content: ref("input") }] };
const main = {
  nodes: [
    node("ask", [], ask, { type: "INFER.REASONING.SAMPLE", require: succeeds, timeoutMs: HOUR_MS }),
    {
      id: "chat",
      kind: "agent",
      dependsOn: ["ask"],
      model: { provider: "responses", model: "m" },
      input: ref("nodes.ask.output.message.content"),
      thread: ref("input"),
      tools: ["echo"],
    },
    call("keep", "keep", ["chat"], { id: ref("input"), answer: ref("nodes.chat.text") }),
  ],
  output: ref("nodes.keep"),
};
const keep = {
  nodes: [
    node("load", [], { scope, sources: [] }, { type: "CONTEXT.LOAD" }),
    node(
      "redis",
      ["load"],
      { scope, add: [{ id: "answer", content }] },
      { type: "CONTEXT.UPDATE" },
    ),
    node(
      "sqlite",
      ["load"],
      { memories: [{ key: ref("input.id"), content }] },
      { type: "MEMORY.WRITE", require: succeeds },
    ),
  ],
  output: ref("nodes.redis.items.0.content"),
};
const loop = repeating({ until: true, output: ref("result") });

const echo = ditto.defineTool({ name: "echo", inputSchema: {}, execute: ({ text }) => text });

/** Starts a run, and follows its events to the end. An abort leaves the stream, and cancels. */
async function serve(id, signal, server) {
  const send = (path, init) =>
    server.fetch(new Request(`http://localhost/runs${path}`, { headers: HEADERS, ...init }));
  const started = await send("", { method: "POST", body: JSON.stringify({ id, input: id }) });
  assert.equal(started.status, 201, await started.text());
  // A `Request` leaves a listener on its signal until it is collected.
  const own = new AbortController();
  const leave = addAbortListener(signal, () => own.abort());
  const events = await send(`/${id}/events`, { signal: own.signal }).then((it) => it.text());
  leave[Symbol.dispose]();
  if (signal.aborted) await send(`/${id}/cancel?wait=true`, { method: "POST" });
  signal.throwIfAborted();
  const { run } = JSON.parse(events.slice(events.lastIndexOf("data: ") + 6));
  if (run.error) throw Object.assign(new Error(), run.error);
  return run.result;
}

/** Each is a way to run the Agent on an id, and gives the result. An id begins with its way. */
const WAYS = {
  plain: (agent, id, signal) => agent.run(id, { signal }),
  saved: (agent, id, signal) =>
    agent.run(id, { signal, stateCheckpoint: { id, version: "1", save() {} } }),
  stored: (agent, id, signal, { runStore }) => runStore.run(agent, id, { id, signal }),
  served: (_, id, signal, { server }) => serve(id, signal, server),
  async streamed(agent, id, signal) {
    for await (const event of agent.stream(id, { signal })) {
      if (event.type === "result") return event.value;
    }
  },
};
const WAY_NAMES = Object.keys(WAYS);

/**
 * Keeps `runs` runs going until `stop`. `report` is told how each ended: `"acknowledged"` with its
 * id, `"aborted"` or `"refused"`. Any other ending is left to end the process.
 */
export async function startWorkload({ redisUrl, sqlitePath, runsPath, modelUrl, runs }, report) {
  const client = await connectWhenUp(redisUrl);
  const memory = openSqliteMemory(sqlitePath);
  const runStore = openRunStore(runsPath);
  const sandbox = new ditto.Sandbox(".", { network: [modelUrl] });
  const provider = (kind) =>
    ditto.createHttpProvider({
      kind,
      baseUrl: modelUrl,
      sandbox,
      fetch: nativeFetch,
      concurrency: 16,
    });
  const providers = {
    chat: provider("openai-compatible"),
    responses: provider("openai-responses"),
  };
  const workers = {
    context: ditto.createContextWorker({ redis: { client, ttlMs: 2 ** 31 - 1 } }),
    infer: ditto.createInferWorker({ providers, timeoutMs: HOUR_MS }),
    tools: ditto.createInteractionWorker({ tools: [echo] }),
    memory: ditto.createMemoryWorker({ store: memory.store, concurrency: 16 }),
  };
  const definition = agent(main, { graphs: { keep }, loop });
  const running = await ditto.createAgent(definition, {
    config,
    workers,
    routing: { whenFull: "wait" },
    sandbox: { tools: ["echo"] },
  });
  const server = createAgentServer({
    agents: [running],
    store: runStore,
    token: TOKEN,
    onError() {},
  });
  // Most runs share one signal, as in a server, where a listener that stayed would pile up.
  const { signal: sharedSignal } = new AbortController();
  let usualMs = 100;
  let isStopping = false;

  async function runOnce() {
    const way = WAY_NAMES[randomInt(WAY_NAMES.length)];
    const [id, start] = [`${way}-${randomUUID()}`, performance.now()];
    const signal = randomInt(4) ? sharedSignal : AbortSignal.timeout(randomInt(Math.ceil(usualMs)));
    try {
      assert.equal(await WAYS[way](running, id, signal, { runStore, server }), id);
      usualMs = performance.now() - start;
      report("acknowledged", id);
    } catch (error) {
      if (signal.aborted && error === signal.reason) return report("aborted");
      if (error.name !== "RedisError") throw error;
      report("refused");
    }
  }

  const lanes = Array.from({ length: runs }, async () => {
    while (!isStopping) await runOnce();
  });
  async function stop() {
    isStopping = true;
    await Promise.all(lanes);
    await server.close();
    await running.close();
    await Promise.all([client.close(), memory.close(), runStore.close()]);
  }
  return { sharedSignal, stop };
}

async function connectWhenUp(url) {
  for (;;) {
    try {
      return await connectRedis(url);
    } catch (error) {
      if (error.name !== "RedisError") throw error;
      await setTimeout(50);
    }
  }
}

/** Those of `ids` whose answer is missing from a store. */
export async function findLost({ redisUrl, sqlitePath, runsPath }, ids) {
  const client = await connectRedis(redisUrl);
  const { store, close } = openSqliteMemory(sqlitePath);
  const runStore = openRunStore(runsPath);
  const context = ditto.createContext({ redis: { client } });
  const runtime = ditto.createDitto({ config, workers: [ditto.createMemoryWorker({ store })] });
  const threads = ditto.threadsOf(runtime);
  const lost = [];
  async function check(id) {
    const inRedis = await context.load({ scope: { sessionId: id } }).catch(() => undefined);
    const [inSqlite] = await store.get({ keys: [id] });
    const answers = [inRedis?.items[0]?.content, inSqlite?.content];
    if (/^(stored|served)/.test(id)) answers.push((await runStore.get(id)).result);
    const messages = await threads.read(id);
    answers.push(messages.length === 4 && messages[3].content);
    if (answers.some((answer) => answer !== id)) lost.push(id);
  }
  for (let at = 0; at < ids.length; at += 200)
    await Promise.all(ids.slice(at, at + 200).map(check));
  await Promise.all([client.close(), close(), runStore.close()]);
  return lost;
}
