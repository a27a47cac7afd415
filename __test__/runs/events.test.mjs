// Following a run: its journal as events, cancelling it, and finding it.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  host as agentHost,
  asks,
  assistant,
  chat,
  says,
  script,
  tool,
  toolResults,
} from "../agent-node/support.mjs";
import { agent, harness, ref } from "../support/agent.mjs";
import { deferred } from "../support/runtime.mjs";
import { counting, journalOf, refused, temporaryStore } from "./support.mjs";

const step = (id, dependsOn = []) => ({ id, type: "T.STEP", dependsOn, input: id });
const twoSteps = agent({ nodes: [step("a"), step("b", ["a"])], output: ref("nodes.b") });
const host = (act, definition = twoSteps) => harness(definition, { nodes: { "T.STEP": act } });

test("a run is told the events that are read later, in pages from any point", async (t) => {
  const { store } = temporaryStore(t);
  const [told, counter] = [[], harness(counting)];
  const options = { id: "r", onEvent: (event) => told.push(event) };
  const beforeNode = ({ input }) => ({ suspend: input === 2 });
  await assert.rejects(store.run(counter, 3, { ...options, beforeNode }));
  await store.resume(counter, "r", { ...options, approvals: { sum: true } });

  const count = told.length;
  assert.deepEqual(await store.readEvents("r"), { events: told, count, status: "completed" });
  assert.deepEqual(
    told.map(({ seq }) => seq),
    [...told.keys()],
  );
  const types = told.map(({ type }) => type).filter((type) => type !== "updated");
  const graph = ["node.started", "node.finished", "boundary"];
  assert.deepEqual(types, [...graph, "node.suspended", "node.decided", ...graph, ...graph]);
  for (const from of told.keys()) {
    const { events, next } = await store.readEvents("r", { from, limit: 2 });
    assert.deepEqual(events, told.slice(from, from + 2));
    assert.equal(next, from + 2 < count ? from + 2 : undefined);
  }
});

test("onBegin comes once the decisions are stored, and not if they are refused", async (t) => {
  const { store } = temporaryStore(t);
  const [steps, heard] = [host((id) => id), []];
  const beforeNode = () => ({ suspend: true });
  await assert.rejects(store.run(steps, null, { id: "r", beforeNode }));
  const options = {
    beforeNode,
    approvals: { a: true },
    onEvent: ({ type }) => heard.push(type),
    onBegin: () => heard.push("begin"),
  };
  await assert.rejects(store.resume(steps, "r", options), { name: "AgentSuspendedError" });
  await assert.rejects(store.resume(steps, "r", options), refused("ALREADY_DECIDED"));
  assert.equal(heard.join(" "), "node.decided begin node.started node.finished node.suspended");
});

test("a running run that is cancelled ends its call, and makes no other", async (t) => {
  const { store } = temporaryStore(t);
  let seen;
  const listed = [];
  const list = async () =>
    listed.push((await store.list({ cancelRequested: true })).map(({ id }) => id));
  const steps = host(async () => {
    await list();
    seen = await store.cancel("r");
    await list();
    return "done";
  });
  await assert.rejects(store.run(steps, null, { id: "r" }), refused("RUN_CANCELLED"));
  assert.deepEqual([seen.status, seen.cancelRequested, steps.ran], ["running", true, ["a"]]);
  const { status, uncertain, cancelRequested } = await store.get("r");
  assert.deepEqual([status, uncertain, cancelRequested], ["cancelled", [], undefined]);
  assert.equal((await journalOf(store, "r"))[0], "a finished");
  await list();
  assert.deepEqual(listed, [[], ["r"], []]);
  await assert.rejects(store.list({ cancelRequested: false }), refused("INVALID_INPUT"));
});

test("a waiting run that is cancelled takes no approval, and a completed one stays so", async (t) => {
  const { store } = temporaryStore(t);
  const steps = host((id) => id);
  await assert.rejects(store.run(steps, null, { id: "r", beforeNode: () => ({ suspend: true }) }));
  const { status, suspended } = await store.cancel("r");
  assert.deepEqual([status, suspended], ["cancelled", []]);
  const late = store.resume(steps, "r", { approvals: { a: true } });
  await assert.rejects(late, refused("RUN_CANCELLED"));
  assert.deepEqual(steps.ran, []);

  await store.run(steps, null, { id: "done" });
  assert.equal((await store.cancel("done")).status, "completed");
  assert.deepEqual(await store.list({ status: "interrupted" }), []);
  assert.deepEqual(await store.prune({ status: "cancelled" }), ["r"]);
});

test("a drain lets the call in progress end, and leaves nothing uncertain", async (t) => {
  const { store } = temporaryStore(t);
  const drain = new AbortController();
  const steps = host((id, { signal }) => {
    drain.abort();
    signal?.throwIfAborted();
    return id;
  });
  const run = store.run(steps, null, { id: "r", drainSignal: drain.signal });
  await assert.rejects(run, { name: "AbortError" });
  assert.equal((await store.get("r")).status, "interrupted");
  assert.deepEqual([await store.resume(steps, "r"), steps.ran], ["b", ["a", "b"]]);
});

test("a drain also waits for a tool that runs beside the call that it refuses", async (t) => {
  const { store } = temporaryStore(t);
  const [drain, expertIsDone] = [new AbortController(), deferred()];
  const slow = tool("slow", async (_, { signal }) => {
    await expertIsDone.promise;
    await store.list();
    return `aborted: ${signal?.aborted}`;
  });
  const quick = tool("quick", () => drain.abort() ?? "ok");
  const expert = { graph: "expert", description: "Knows", inputSchema: { type: "object" } };
  const graphs = { expert: { nodes: [chat({ id: "inner", input: "Hm", tools: ["quick"] })] } };
  const answer = (request) => {
    const isInner = request.messages[0].content === "Hm";
    return script(isInner ? asks(["quick"]) : asks(["slow"], ["expert"]), says("Done"))(request);
  };
  const definition = assistant({ tools: ["slow", expert] }, { graphs });
  const helper = agentHost(definition, answer, { tools: [slow, quick] });
  const onEvent = ({ type, nodeId }) =>
    type === "node.finished" && nodeId.endsWith("quick") && expertIsDone.resolve();
  const run = store.run(helper, "Go", {
    id: "r",
    signal: new AbortController().signal,
    drainSignal: drain.signal,
    onEvent,
  });
  await assert.rejects(run, { name: "AbortError" });
  const { status, uncertain } = await store.get("r");
  assert.deepEqual([status, uncertain], ["interrupted", []]);
  assert.equal(toolResults(await store.resume(helper, "r"))[0], "aborted: false");
});

test("runs are listed by user, and by how their ids begin", async (t) => {
  const { store } = temporaryStore(t);
  const users = { a1: "ada", a2: "\ud800", a3: undefined, b1: "ada", b2: "\udc00" };
  for (const [id, user] of Object.entries(users))
    await store.create(host(String), null, { id, user });
  const ids = async (options) => (await store.list(options)).map(({ id }) => id).join(" ");
  assert.equal(await ids({ user: "ada" }), "b1 a1");
  assert.equal(await ids({ user: "\ud800", limit: 1 }), "a2");
  assert.equal(await ids({ user: null }), "a3");
  assert.equal(await ids({ prefix: "a", after: "a3" }), "a2 a1");
  assert.equal(await ids({ prefix: "a", user: "ada" }), "a1");
});
