// Whether ten times the job costs about ten times as much. `compile` has the same for compiling.

import * as ditto from "@codesoul-co/ditto";
import { openRunStore, openSqliteMemory } from "@codesoul-co/ditto/backends";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { asks, assistant, host, says, script, tool } from "../__test__/agent-node/support.mjs";
import { agent, call, harness, node, op, ref, repeating } from "../__test__/support/agent.mjs";
import { item } from "../__test__/support/context.mjs";
import { model, user } from "../__test__/support/models.mjs";
import { config, echo, worker } from "../__test__/support/runtime.mjs";
import { newFile } from "./files.mjs";
import { report, timeEach } from "./measure.mjs";

const list = (length, make = (index) => index) => Array.from({ length }, (_, index) => make(index));
const before = (n) => (n > 0 ? [`n${n - 1}`] : []);
const chain = (size) => list(size, (n) => node(`n${n}`, before(n)));
const records = (size) => list(size, (n) => item(`i${n}`, { n }, `note ${n} about tea`));
const single = (input, extra) => ({ nodes: [node("a", [], input, extra)] });

function running(definition, input = null, options = undefined) {
  const { run, ran } = harness(definition);
  return () => run(input, options).then(() => ran.splice(0));
}

const iterating = (maxIterations) =>
  agent(single(0), {
    loop: repeating({
      state: { n: 0 },
      assign: { n: op("add", ref("state.n"), 1) },
      until: op("eq", ref("state.n"), maxIterations),
      maxIterations,
    }),
  });

function storing(definition) {
  const store = openRunStore(newFile());
  return async () => {
    await store.run(harness(definition), null, { id: "job" });
    await store.replay("job");
    await store.prune({ keep: 0 });
  };
}

const provider = (body) =>
  ditto.createHttpProvider({
    kind: "openai-compatible",
    baseUrl: "http://127.0.0.1",
    sandbox: { assert() {} },
    fetch: async () => new Response(body),
  });
const choice = (fields) => JSON.stringify({ choices: [fields] });
const stop = { finish_reason: "stop" };
function streaming(deltas) {
  const frames = [
    ...deltas.map((delta) => choice({ delta })),
    choice({ delta: {}, ...stop }),
    "[DONE]",
  ];
  const { stream } = provider(frames.map((data) => `data: ${data}\n\n`).join(""));
  return async () => {
    for await (const _ of stream({ model, messages: [user("Q")] }));
  };
}

/** By name: the usual size, and what makes the work for a size. */
const JOBS = {
  "nodes in a chain": [100, (size) => running(agent({ nodes: chain(size) }))],
  "nodes that one waits for": [
    100,
    (size) => {
      const ids = list(size, (n) => `n${n}`);
      const last = node(
        "last",
        ids,
        ids.map((id) => ref(`nodes.${id}`)),
      );
      return running(agent({ nodes: [...ids.map((id) => node(id)), last] }));
    },
  ],
  "conditions in a chain": [
    100,
    (size) => {
      const conditions = list(size - 1, (n) => ({ from: `n${n}`, to: `n${n + 1}`, when: true }));
      return running(agent({ nodes: chain(size), conditions }));
    },
  ],
  "subgraph calls": [
    100,
    (size) => {
      const nodes = list(size, (n) => call(`n${n}`, "child", before(n)));
      return running(agent({ nodes }, { graphs: { child: { nodes: chain(2) } } }));
    },
  ],
  "rounds of a local loop": [
    100,
    (maxIterations) =>
      running(
        agent({
          nodes: chain(2),
          loops: [{ entry: "n0", end: "n1", maxIterations, until: false }],
        }),
      ),
  ],
  "elements of a forEach": [
    100,
    (size) => running(agent(single(ref("item"), { forEach: { items: ref("input") } })), list(size)),
  ],
  "elements of a $map": [
    1000,
    (size) =>
      running(
        agent(single({ $map: { items: ref("input"), value: [ref("item")] } })),
        records(size),
      ),
  ],
  "lookups by index in a $map": [
    100,
    (size) => {
      const value = op("at", ref("input"), ref("index"));
      return running(agent(single({ $map: { items: ref("input"), value } })), records(size));
    },
  ],
  "saved iterations": [
    20,
    (size) =>
      running(iterating(size), null, { stateCheckpoint: { id: "job", version: "1", save() {} } }),
  ],
  "iterations stored and replayed": [20, (size) => storing(iterating(size))],
  "elements stored and replayed": [
    20,
    (size) => storing(agent(single(ref("item"), { forEach: { items: list(size) } }))),
  ],
  "records in a digest": [1000, (size) => ditto.stateDigest.bind(null, records(size))],
  "keys in a branch": [
    100,
    (size) => () => {
      const branch = new ditto.BranchStore("s").fork();
      for (let n = 0; n < size; n++) branch.set(`k${n}`, n);
      branch.commit();
    },
  ],
  "calls that wait for a Worker": [
    500,
    (size) => {
      const workers = [worker(echo, { concurrency: 4 })];
      const runtime = ditto.createDitto({ config, workers, routing: { whenFull: "wait" } });
      const { signal } = new AbortController();
      return () => Promise.all(list(size, (n) => runtime.invoke("T.ECHO", n, { signal })));
    },
  ],
  "Context items": [
    256,
    (size) => {
      const client = ditto.createContext({ policy: { maxItems: size } });
      const sources = records(size);
      return async () => {
        const loaded = await client.load({ sources });
        const removeIds = list(size / 2, (n) => `i${2 * n}`);
        const context = await client.update({ context: loaded, removeIds, add: sources });
        await client.select({ context, purpose: "infer", query: "tea 7", maxTokens: size });
        await client.compress({ context, maxItems: size / 2 });
      };
    },
  ],
  "messages in a request": [
    100,
    (size) => {
      const { invoke } = provider(choice({ message: { content: "A" }, ...stop }));
      return invoke.bind(null, { model, messages: list(size, (n) => user(`turn ${n}`)) }, {});
    },
  ],
  "frames of text": [1000, (size) => streaming(list(size, () => ({ content: "word " })))],
  "frames of tool calls": [
    100,
    (size) =>
      streaming(
        list(size, (index) => ({
          tool_calls: [{ index, id: `c${index}`, function: { name: "f", arguments: "{}" } }],
        })),
      ),
  ],
  "tool calls in one reply": [
    100,
    (size) => {
      const answer = script(asks(...list(size, () => ["echo"])), says("A"));
      const { run, requests } = host(assistant({ tools: ["echo"] }), answer, {
        tools: [tool("echo", () => "done")],
      });
      return () => run().then(() => requests.splice(0));
    },
  ],
  "tools of an agent node": [
    50,
    (size) => {
      const names = list(size, (n) => `tool_${n}`);
      const tools = names.map((name) => tool(name, () => "done"));
      const { run, requests } = host(assistant({ tools: names }), () => says("A"), { tools });
      return () => run().then(() => requests.splice(0));
    },
  ],
  "messages for an agent node": [
    200,
    (size) => {
      const { run, requests } = host(assistant(), () => says("A"));
      const messages = list(size, (n) => user(`turn ${n}`));
      return () => run(messages).then(() => requests.splice(0));
    },
  ],
  "calls served as events": [
    200,
    (size) => async () => {
      const store = openRunStore(newFile());
      const agents = [harness(agent(single(ref("item"), { forEach: { items: list(size) } })))];
      const server = createAgentServer({
        agents,
        store,
        authenticate: () => "ada",
        routes: ["runs"],
      });
      const send = (path, init) => server.fetch(new Request(`http://localhost/runs${path}`, init));
      await send("", { method: "POST", body: '{"id":"job"}' });
      await (await send("/job/events")).text();
      await server.close();
      await store.close();
    },
  ],
  "memories written and indexed": [
    200,
    (size) => async () => {
      const { store, close } = openSqliteMemory(newFile());
      await store.write({
        memories: records(size).map(({ id, ...rest }) => ({ key: id, ...rest })),
      });
      await store.search({ strategy: "fulltext", query: "tea", limit: 10 });
      await close();
    },
  ],
};

export async function run() {
  for (const [name, [size, prepare]] of Object.entries(JOBS)) {
    const times = await timeEach(
      { large: prepare(10 * size), small: prepare(size) },
      { rounds: 7 },
    );
    report(`${(10 * size).toLocaleString("en-US")} ${name}`, {
      ours: times.large / 1000,
      reference: times.small / 1000,
      name: "a tenth",
      unit: "ms",
      atMost: 15,
    });
  }
}
