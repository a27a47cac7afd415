// For each limit of docs/limits.md: an input that is far past it, yet cheap to make, and its refusal.

import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as ditto from "@codesoul-co/ditto";
import {
  createHttpEmbeddingProvider,
  openCollection,
  openRunStore,
  openSqliteMemory,
} from "@codesoul-co/ditto/backends";
import { createAgentServer } from "@codesoul-co/ditto/server";
import { asks, assistant, host, says, script } from "../agent-node/support.mjs";
import { agent, call, harness, node, op, ref, repeating } from "../support/agent.mjs";
import { item } from "../support/context.mjs";
import { model, question, reasoningWith, scripted } from "../support/models.mjs";
import { config, runtimeWith, worker } from "../support/runtime.mjs";
import { saving } from "../support/saves.mjs";

const list = (length, make = (index) => index) => Array.from({ length }, (_, index) => make(index));
const grown = (rounds, step, seed = 0) => list(rounds).reduce(step, seed);
const mebibyte = () => "x".repeat(2 ** 20);

/** The ways in which a value can be too large. */
const VALUES = {
  deep: () => grown(100_000, (inner) => [inner]),
  sparse: () => new Array(2 ** 32 - 1),
  // Written out, this has 2^60 members.
  doubled: () => grown(60, (half) => [half, half]),
  wordy: () => new Array(100_000).fill(mebibyte()),
  // An array that has any length that it is asked for, and takes no memory.
  lying: () =>
    new Proxy([], { get: (_, key) => (key === "length" ? 2 ** 31 : 0), has: () => true }),
  hidden: () => new Holder(VALUES.doubled()),
  // Each read makes new members, so none is ever met twice.
  endless: () => new Holder(unfolding(60)),
};

class Holder {
  constructor(value) {
    this.value = value;
  }
}

function unfolding(depth) {
  const half = { get: () => (depth > 0 ? unfolding(depth - 1) : 0), enumerable: true };
  return Object.defineProperties(
    {},
    { left: half, right: half, rest: { value: list(99), enumerable: true } },
  );
}

/** A case for each of the named VALUES. */
const withValues = (label, kinds, refusal, use) =>
  kinds.split(" ").map((kind) => [`${label}: ${kind}`, refusal, (at) => use(VALUES[kind](), at)]);
const ALL = "deep sparse doubled wordy lying";

const compile = (...parts) => ditto.compileAgent(agent(...parts));
const single = { nodes: [node("a")] };
/** Graphs that each call the next `width` times. */
function calling(depth, width) {
  const graph = (level) => ({ nodes: list(width, (n) => call(`c${n}`, `g${level + 1}`)) });
  const graphs = list(depth, (level) => [`g${level + 1}`, graph(level + 1)]);
  return compile(graph(0), { graphs: { ...Object.fromEntries(graphs), [`g${depth}`]: single } });
}
const looping = (nodes, maxIterations) =>
  compile({ nodes, loops: [{ entry: nodes[0].id, end: nodes.at(-1).id, maxIterations }] });

const definitions = [
  ...withValues("a definition", "deep doubled wordy", /limit exceeded/, (config) =>
    compile(single, { config }),
  ),
  ["nested Graphs", /excessively nested/, () => calling(5000, 1)],
  ["leaves by calls", /expanded node limit/, () => calling(30, 10)],
  ["leaves by rounds", /expanded node limit/, () => looping([node("a")], Number.MAX_SAFE_INTEGER)],
  [
    "dependencies of a local loop",
    /dependency limit/,
    () =>
      looping(
        list(300, (n) =>
          node(
            `n${n}`,
            list(n, (it) => `n${it}`),
          ),
        ),
        60,
      ),
  ],
];

const evaluate = (expression, input, options) =>
  harness(agent({ nodes: [node("a", [], expression)] })).run(input, options);
const map = (items, value) => ({ $map: { items, value } });
/** Runs a Loop that replaces `state.it` again and again. */
function growing(first, next, options) {
  const loop = repeating({ state: { it: first }, assign: { it: next }, maxIterations: 1e6 });
  return harness(agent(single, { loop })).run(null, options);
}
const it = ref("state.it");
const EXCESS = /would exceed|too large/;
/** A hundred thousand times the same text, in a value that the core made. */
const repeatedText = () => map(list(300), map(list(300), mebibyte()));

const expressions = [
  ...withValues("a reference", "deep sparse lying endless", EXCESS, (value) =>
    evaluate(ref("input"), value),
  ),
  ...["eq", "contains"].map((name) => [
    `${name} on shared parts`,
    /would exceed/,
    () => evaluate(op(name, ref("input.0"), ref("input.1")), [VALUES.doubled(), VALUES.doubled()]),
  ]),
  ["a reference in a map", EXCESS, () => evaluate(map(list(9000), ref("input")), list(1e5))],
  ...withValues("stringifyJson", `${ALL} hidden`, EXCESS, (value) =>
    evaluate(op("stringifyJson", ref("input")), value),
  ),
  [
    "nested maps",
    EXCESS,
    () =>
      evaluate(
        grown(8, (inner) => map(list(100), inner)),
        null,
      ),
  ],
  ["parseJson", EXCESS, () => evaluate(op("parseJson", ref("input")), `[${"0,".repeat(39e6)}0]`)],
  ["a state that deepens", EXCESS, () => growing(0, [it])],
  ["a state that doubles", EXCESS, () => growing(0, [it, it])],
  ["a list that doubles", EXCESS, () => growing([0], op("concat", it, it))],
  ["a text that doubles", EXCESS, () => growing("x", op("join", [it, it], ""))],
  ["repeated text, joined", EXCESS, () => evaluate(op("join", repeatedText(), ""), null)],
  ["repeated text, as an input", EXCESS, () => evaluate(repeatedText(), null)],
  ["repeated text, saved", EXCESS, () => growing(repeatedText(), 0, { stateCheckpoint: saving() })],
  ["repeated text, at a boundary", EXCESS, () => growing(repeatedText(), it, { onBoundary() {} })],
  [
    "elements of a forEach",
    EXCESS,
    () =>
      harness(agent({ nodes: [node("a", [], 0, { forEach: { items: ref("input") } })] })).run(
        VALUES.sparse(),
      ),
  ],
];

const interact = (tool, values) =>
  ditto
    .createDitto({
      config,
      sandbox: { tools: ["t"] },
      workers: [
        ditto.createInteractionWorker({ tools: [{ name: "t", inputSchema: {}, ...tool }] }),
      ],
    })
    .invoke("INTERACTION.ACT.TOOL", { call: { id: "c", name: "t", arguments: values } });
const succeeding = (structuredContent) => ({
  execute: () => ({ status: "success", structuredContent }),
});
const sqlite = (directory, options) => openSqliteMemory(join(directory, "m.sqlite"), options).store;
const thrown = async (result) => Promise.reject((await result).error);

const values = [
  ...withValues("a digest", ALL, EXCESS, ditto.stateDigest),
  ...withValues("a saved output", "doubled", EXCESS, (value) =>
    runtimeWith({ "T.GIVE": async () => value }).run(
      ditto.graph().node("a", "T.GIVE", [], () => 0),
      0,
      { checkpoint: saving() },
    ),
  ),
  ...withValues("a branch", "doubled", EXCESS, (value) =>
    new ditto.BranchStore("s").fork().set("k", value),
  ),
  ...withValues("a Context item", ALL, EXCESS, (value) =>
    ditto.createContext().load({ sources: [item("a", { value })] }),
  ),
  ["a Context", EXCESS, () => ditto.createContext().load({ sources: VALUES.sparse() })],
  ...withValues("a tool's result", "deep sparse doubled", EXCESS, (value) =>
    interact(succeeding({ value }), {}),
  ),
  ...withValues("an observation", "hidden endless", EXCESS, (content) =>
    ditto.observeExternalResult({
      result: { callId: "c", source: "s", status: "success", content },
    }),
  ),
  ...withValues("a tool's name", "doubled", EXCESS, (name) =>
    new ditto.ToolRegistry().register({ name }),
  ),
  ...withValues("a tool's arguments", ALL, EXCESS, (value) => interact(succeeding({}), { value })),
  ...withValues("a schema", ALL, EXCESS, (value) =>
    interact({ ...succeeding({}), inputSchema: { const: value } }, {}),
  ),
  [
    "messages",
    EXCESS,
    () => thrown(reasoningWith(scripted("A")).sample({ model, messages: VALUES.sparse() })),
  ],
  ...withValues("a memory", ALL, EXCESS, (content, at) =>
    sqlite(at).write({ memories: [{ content }] }),
  ),
  ["a batch of memories", EXCESS, (at) => sqlite(at).write({ memories: VALUES.sparse() })],
  [
    "a memory past a date",
    EXCESS,
    (at) => sqlite(at).write({ memories: [{ content: [new Date(), VALUES.doubled()] }] }),
  ],
  [
    "the text of a batch",
    EXCESS,
    (at) => sqlite(at).write({ memories: VALUES.wordy().map((content) => ({ content })) }),
  ],
  ["the text of memory keys", EXCESS, (at) => sqlite(at).get({ keys: VALUES.wordy() })],
  [
    "a memory filter",
    /at most 10000/,
    (at) => sqlite(at).query({ filter: { n: { in: list(1e6) } }, limit: 1 }),
  ],
  [
    "a memory query",
    /at most 1048576 bytes/,
    (at) => sqlite(at).search({ strategy: "fulltext", query: mebibyte().repeat(5), limit: 1 }),
  ],
  [
    "an embedding",
    /65536|65,536/,
    (at) =>
      sqlite(at, { embed: () => [list(100_000)] }).search({
        strategy: "vector",
        query: "q",
        limit: 1,
      }),
  ],
];

const runStore = (directory) => openRunStore(join(directory, "runs.sqlite"));
const giving = (output) =>
  harness(agent({ nodes: [node("a", [], 0, { type: "T.GIVE" })] }), {
    nodes: { "T.GIVE": () => output },
  });

const runs = [
  ...withValues("a run's input", ALL, EXCESS, (input, at) => runStore(at).create(giving(0), input)),
  ...withValues("a run's metadata", "doubled", EXCESS, (value, at) =>
    runStore(at).create(giving(0), null, { metadata: { value } }),
  ),
  ...withValues("a recorded output", "deep wordy", EXCESS, (output, at) =>
    runStore(at).run(giving(output), null),
  ),
  ...withValues("a fork's update", "doubled wordy", /limit exceeded/, async (value, at) => {
    const store = runStore(at);
    await store.run(harness(agent(single, { loop: repeating({ until: true }) })), 0, { id: "r" });
    await store.fork("r", { update: { value } });
  }),
  ["a run's id", /1 to 256 bytes/, (at) => runStore(at).get(mebibyte())],
  ["the ids to prune", EXCESS, (at) => runStore(at).prune({ ids: VALUES.wordy() })],
];

/** A `fetch` whose reply is `chunk` over and over. */
const endless = (chunk, headers) => async () => {
  const bytes = Buffer.from(chunk);
  return new Response(new ReadableStream({ pull: (stream) => stream.enqueue(bytes) }), { headers });
};
const provider = (chunk) =>
  ditto.createHttpProvider({
    kind: "openai-compatible",
    baseUrl: "http://127.0.0.1",
    sandbox: { assert() {} },
    timeoutMs: 2 ** 31 - 1,
    fetch: endless(chunk),
  });
async function readStream(chunk) {
  for await (const _ of provider(chunk).stream(question));
}
const frame = (content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`;

const streams = [
  ...withValues("a model request", "doubled", EXCESS, (value) =>
    provider("").invoke({ ...question, model: { ...model, providerOptions: { value } } }),
  ),
  ["a frame", /exceeds 64 MiB/, () => readStream("x".repeat(65_536))],
  ["a frame's nesting", /not a JSON object/, () => readStream(`data: ${"[".repeat(1e6)}\n\n`)],
  ["a whole reply", /exceeds 256 MiB/, () => provider(mebibyte()).invoke(question)],
  ["a streamed reply", /exceeds 256 MiB/, () => readStream(frame("x".repeat(500_000)))],
  [
    "a web search reply",
    /too large/,
    () =>
      ditto
        .createBraveWebSearchProvider({ apiKey: "k", fetch: endless(mebibyte()) })
        .search({ query: "q" }),
  ],
  [
    "a command's output",
    /exceeds maxOutputBytes/,
    (workspace) =>
      ditto
        .createLocalSandboxExecutor({ commands: ["yes"], timeoutMs: 100_000 })
        .run({ command: "yes", args: [] }, { workspace }),
  ],
  [
    "the nesting of ditto.yaml",
    /deeper than 255/,
    (directory) => {
      writeFileSync(join(directory, "ditto.yaml"), "- ".repeat(1e6));
      ditto.loadRuntimeConfigFile(join(directory, "ditto.yaml"), {});
    },
  ],
  [
    "waiting calls",
    /too many calls are waiting/,
    () => {
      const stuck = worker({ "T.WAIT": () => new Promise(() => {}) }, { concurrency: 1 });
      const runtime = ditto.createDitto({
        config,
        workers: [stuck],
        routing: { whenFull: "wait" },
      });
      return Promise.race(list(20_000, () => runtime.invoke("T.WAIT", null)));
    },
  ],
];

/** It takes no room on the disk. */
function hugeFile(directory) {
  writeFileSync(join(directory, "huge.txt"), "");
  truncateSync(join(directory, "huge.txt"), 2 ** 36);
  return "huge.txt";
}

/** Fails with the server's answer. */
async function post(directory, path, body) {
  const store = openRunStore(join(directory, "runs.sqlite"));
  const agents = [host(assistant(), () => says("A"))];
  const server = createAgentServer({ agents, store, token: "t" });
  const headers = {
    authorization: "Bearer t",
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  const request = { method: "POST", headers, body, duplex: "half" };
  const response = await server.fetch(new Request(`http://localhost${path}`, request));
  const answer = `${response.status} ${await response.text()}`;
  await server.close();
  throw new Error(answer);
}

const assistants = [
  ...withValues("an agent node's input", "deep sparse doubled wordy", EXCESS, (value) =>
    host(assistant(), () => says("A")).run([{ role: "user", content: [value] }]),
  ),
  ...withValues("a model's arguments", "deep doubled wordy", EXCESS, (value) =>
    host(assistant(), script(asks(["a", { value }]), says("A"))).run(),
  ),
  ...["/runs", "/chat/test", "/v1/chat/completions", "/mcp"].flatMap((path) => [
    [
      `a body for ${path}`,
      /^413/,
      async (at) => post(at, path, (await endless(mebibyte())()).body),
    ],
    [
      `the nesting of a body for ${path}`,
      /^4\d\d/,
      (at) => post(at, path, `{"input":${"[".repeat(1e6)}${"]".repeat(1e6)}}`),
    ],
  ]),
  [
    "an embedding reply",
    /exceeds 256 MiB/,
    () => {
      const options = {
        baseUrl: "http://127.0.0.1",
        model: "m",
        sandbox: { assert() {} },
        timeoutMs: 2 ** 31 - 1,
      };
      const { embed } = createHttpEmbeddingProvider({ ...options, fetch: endless(mebibyte()) });
      return embed({ contents: ["a"], purpose: "query" });
    },
  ],
  [
    "a file in the Sandbox",
    /exceeds 512 MiB/,
    (at) => new ditto.Sandbox(at, { read: true }).readText(hugeFile(at)),
  ],
  [
    "a document",
    /huge\.txt: .*MiB/,
    async (directory) => {
      hugeFile(directory);
      const { failed } = await openCollection(join(directory, "documents.sqlite")).ingest(
        directory,
      );
      throw new Error(`${failed[0].source}: ${failed[0].reason}`);
    },
  ],
];

/** Each is `[name, refusal, attempt(directory)]`. */
export const cases = [
  ...definitions,
  ...expressions,
  ...values,
  ...runs,
  ...streams,
  ...assistants,
];
