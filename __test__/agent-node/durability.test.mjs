// An agent node in stored and checkpointed runs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  AgentSuspendedError,
  idempotencyKey,
  reconcileAgentCheckpoint,
  threadsOf,
} from "@codesoul-co/ditto";
import { journalOf, temporaryStore } from "../runs/support.mjs";
import { agent, ref } from "../support/agent.mjs";
import {
  asks,
  assistant,
  chat,
  host,
  lines,
  says,
  script,
  temporaryMemory,
  tool,
} from "./support.mjs";

const research = {
  nodes: [chat({ id: "expert", model: "small", input: "Look", tools: ["pay"] })],
  output: ref("nodes.expert.text"),
};
const tools = [
  "pay",
  "look",
  { graph: "research", description: "Asks an expert", inputSchema: {} },
];
const definition = assistant({ tools, thread: "t" }, { graphs: { research } });
const outer = script(
  asks(["pay", { n: 1 }], ["look"], ["pay", { n: 2 }]),
  asks(["research"]),
  says("Done"),
);
const inner = script(asks(["pay", { n: 3 }]), says("Found"));
const answer = (request) => (request.model.model === "small" ? inner : outer)(request);

function shop(t, options) {
  const paid = [];
  const pay = tool("pay", ({ n }) => paid.push(n) && `paid ${n}`, { requiresApproval: true });
  const tools = [pay, tool("look", () => "seen", { idempotent: true })];
  const memory = temporaryMemory(t);
  return { ...host(definition, answer, { tools, memory, ...options }), paid, memory };
}

const results = ({ messages }) => lines(messages.filter(({ role }) => role === "tool")).join("|");

test("a stored run waits for each approval, tells the model of a denial, and replays", async (t) => {
  const [{ store }, agent] = [temporaryStore(t), shop(t)];
  const waiting = async (run) => (await run.catch((error) => error)).nodes.map(({ id }) => id);
  const answer = (approvals) => store.resume(agent, "r", { approvals });
  assert.deepEqual(await waiting(store.run(agent, "Go", { id: "r" })), [
    "chat:1:pay",
    "chat:1:pay.2",
  ]);
  assert.ok((await journalOf(store, "r")).includes("chat:1:look finished"));
  assert.deepEqual(await waiting(answer({ "chat:1:pay.2": false })), ["chat:1:pay"]);
  assert.deepEqual(await waiting(answer({ "chat:1:pay.2": false, "chat:1:pay": true })), [
    "chat:2:research:expert:1:pay",
  ]);
  const value = await answer({ "chat:2:research:expert:1:pay": { output: "by hand" } });
  assert.match(
    results(value),
    /^tool: paid 1\|tool: seen\|tool: .*APPROVAL_DENIED.*\|tool: Found$/,
  );
  assert.deepEqual(
    [agent.paid, agent.requests.length, (await store.get("r")).usage],
    [[1], 5, value.usage],
  );
  assert.equal(agent.requests[3].messages.at(-1).content, "by hand");
  assert.deepEqual((await store.replay("r")).result, value);
  const changed = structuredClone(definition);
  changed.graphs.main.nodes[0].instructions = "Be brief.";
  assert.equal((await store.replay("r", { definition: changed })).difference.nodeId, "chat:1");
});

/** The first call after `count` loses its answer, as in a crash after its effect. */
function losing(count) {
  const state = { outputs: new Map(), hasLost: false };
  const middleware = async ({ execution }, next) => {
    const output = await next();
    state.outputs.set(execution.nodeId, output);
    if (count-- !== 0) return output;
    state.hasLost = true;
    state.controller.abort();
    throw new Error("Lost");
  };
  return Object.assign(state, { middleware: [middleware] });
}

const drivers = {
  async stored(t, agent, loss) {
    const { store } = temporaryStore(t);
    let run = await store.create(agent, "Go");
    while (run.status !== "completed") {
      loss.controller = new AbortController();
      const approvals = Object.fromEntries(run.suspended.map(({ id }) => [id, true]));
      const resolutions = Object.fromEntries(
        run.uncertain.map(({ id }) => [id, { output: loss.outputs.get(id.split("@")[0]) }]),
      );
      assert.ok(run.uncertain.every(({ input }) => input.call.name === "pay"));
      await store
        .resume(agent, run.id, { approvals, resolutions, signal: loss.controller.signal })
        .catch(assertExpected);
      run = await store.get(run.id);
    }
    return run.result;
  },
  async checkpointed(_, agent, loss) {
    let last;
    const save = (checkpoint) => (last = JSON.parse(JSON.stringify(checkpoint)));
    for (;;) {
      loss.controller = new AbortController();
      const {
        suspended = [],
        uncertain = [],
        repeatable = [],
      } = last?.state.graphCheckpoint?.state ?? {};
      const resolve = (id) => [
        id,
        loss.outputs.has(id) ? { output: loss.outputs.get(id) } : { retry: true },
      ];
      const resolutions = Object.fromEntries(
        uncertain.filter((id) => !repeatable.includes(id)).map(resolve),
      );
      const stateCheckpoint = {
        id: "r",
        version: "1",
        save,
        resume: last && reconcileAgentCheckpoint(last, resolutions),
      };
      const approvals = Object.fromEntries(suspended.map(({ id }) => [id, true]));
      const value = await agent
        .run("Go", { stateCheckpoint, approvals, signal: loss.controller.signal })
        .catch(assertExpected);
      if (value) return value;
    }
  },
};

function assertExpected(error) {
  if (!(error instanceof AgentSuspendedError)) assert.match(error.message, /^Lost$|aborted/);
}

for (const [kind, drive] of Object.entries(drivers)) {
  test(`a ${kind} run that loses any one call pays once, and adds one turn to the thread`, async (t) => {
    for (let count = 0, hasLost = true; hasLost; count++) {
      const loss = losing(count);
      const agent = shop(t, { middleware: loss.middleware });
      assert.equal(
        results(await drive(t, agent, loss)),
        "tool: paid 1|tool: seen|tool: paid 2|tool: Found",
      );
      const threads = threadsOf(host(definition, answer, { memory: agent.memory }).runtime);
      assert.deepEqual(
        [agent.paid, await threads.list(), (await threads.read("t")).length],
        [[1, 2, 3], [{ id: "t", turns: 1 }], 8],
      );
      hasLost = loss.hasLost;
      assert.ok(hasLost || count > 10);
    }
  });
}

for (const other of ["pay", "research"]) {
  test(`a tool that fails beside ${other} stays uncertain in the last checkpoint`, async () => {
    const lost = new DOMException("No reply", "TimeoutError");
    const tools = [
      tool("look", () => Promise.reject(lost)),
      tool("pay", () => "paid", { requiresApproval: true }),
    ];
    const answer = script(asks(["look"], [other]), says("Done"));
    const threadless = structuredClone(definition);
    delete threadless.graphs.main.nodes[0].thread;
    let last;
    const stateCheckpoint = { id: "r", version: "1", save: (checkpoint) => (last = checkpoint) };
    const run = host(threadless, answer, { tools }).run("Go", { stateCheckpoint });
    await assert.rejects(run, (error) => error === lost);
    assert.deepEqual(last.state.graphCheckpoint.state.uncertain, ["chat:1:look"]);
  });
}

test("a tool that times out is uncertain, unless it is idempotent", async (t) => {
  const { store } = temporaryStore(t);
  const keys = new Set();
  const slow = (_, context) =>
    keys.add(idempotencyKey(context)) && sleep(60_000, "", { signal: context.signal });
  const waiting = (idempotent) =>
    host(
      assistant({ tools: ["slow"], timeoutMs: 300, retry: { maxAttempts: 2, delayMs: 0 } }),
      script(asks(["slow"]), says("Sorry")),
      { tools: [tool("slow", slow, { idempotent })] },
    );
  const unsafe = waiting(false);
  await assert.rejects(store.run(unsafe, "Go", { id: "r" }), { name: "TimeoutError" });
  assert.deepEqual(
    [(await store.get("r")).uncertain[0].id, unsafe.requests.length],
    ["chat:1:slow", 1],
  );
  assert.match(results(await store.run(waiting(true), "Go")), /timed out/);
  assert.equal(keys.size, 2);
});

test("a tool that does not know its own outcome is not reported as failed", async (t) => {
  const { store } = temporaryStore(t);
  const execute = async () => ({
    status: "unknown",
    error: { code: "NO_REPLY", message: "The bank is silent" },
  });
  const agent = host(assistant({ tools: ["pay"] }), script(asks(["pay"]), says("Done")), {
    tools: [tool("pay", null, { execute })],
  });
  await assert.rejects(store.run(agent, "Go", { id: "r" }), /status unknown: The bank is silent/);
  const resolutions = { "chat:1:pay": { output: { receipt: 7 } } };
  assert.equal(results(await store.resume(agent, "r", { resolutions })), 'tool: {"receipt":7}');
});

test("a run whose model was down goes on where it stood", async (t) => {
  const { store } = temporaryStore(t);
  let isDown = true;
  const flaky = (request) =>
    isDown && request.messages.length > 1
      ? Promise.reject(new Error("Down"))
      : script(asks(["look"]), says("Done"))(request);
  const two = agent({ nodes: [chat({ tools: ["look"] })], output: ref("nodes.chat.text") });
  const subject = host(two, flaky, { tools: [tool("look", () => "seen")] });
  await assert.rejects(store.run(subject, "Go", { id: "r" }), /Down/);
  assert.equal((await store.replay("r")).matches, true);
  isDown = false;
  assert.deepEqual([await store.resume(subject, "r"), subject.requests.length], ["Done", 3]);
});

test("a tool is told the run's user, also after a resume that names none", async (t) => {
  const { store } = temporaryStore(t);
  const seen = [];
  const who = tool("who", (_, { execution }) => `${seen.push(execution)}`, {
    requiresApproval: true,
  });
  const answer = script(asks(["who", { user: "eve" }]), says("done"));
  const running = host(assistant({ tools: ["who"] }), answer, { tools: [who] });
  for (const options of [{ id: "named", user: "ada" }, { id: "unnamed" }]) {
    await assert.rejects(store.run(running, "Q", options), { name: "AgentSuspendedError" });
    await store.resume(running, options.id, { approvals: { "chat:1:who": true } });
  }
  assert.deepEqual([seen[0].user, "user" in seen[1]], ["ada", false]);
});
