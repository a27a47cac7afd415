// Starting, reading, deciding, cancelling and forking over HTTP.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  asks,
  assistant,
  host,
  says,
  script,
  temporaryMemory,
  tool,
  toolResults,
} from "../agent-node/support.mjs";
import { counting } from "../runs/support.mjs";
import { agent, harness, node } from "../support/agent.mjs";
import { deferred } from "../support/runtime.mjs";
import { cluster, eventually, hang, inOrder, refusal, serve, stepping } from "./support.mjs";

test("a run outlives its request, and is read with its calls and boundaries in pages", async (t) => {
  const { get, post } = await serve(t, harness(counting));
  const { http, id } = await post("/runs", { input: 3, metadata: { order: 7 } });
  const run = await get(`/runs/${id}?wait=true`);
  assert.deepEqual(
    [http, run.status, run.result, run.metadata, run.definition],
    [201, "completed", [1, 2, 3], { order: 7 }, undefined],
  );
  assert.deepEqual((await get(`/runs/${id}?definition=true`)).definition, counting);
  for (const [rows, key, expected] of [
    ["calls", "output", [1, 2, 3]],
    ["boundaries", "iteration", [1, 2, 3]],
  ]) {
    const first = await get(`/runs/${id}/${rows}?limit=2`);
    const second = await get(`/runs/${id}/${rows}?limit=2&from=${first.next}`);
    assert.deepEqual(
      [...first[rows], ...second[rows]].map((row) => row[key]),
      expected,
    );
    assert.equal(second.next, undefined);
  }
});

test("a request that is repeated, even at once on two instances, starts one run", async (t) => {
  const [start, steps] = [cluster(t), stepping(inOrder(["a"]))];
  const instances = [await start(steps), await start(steps)];
  const send = ({ post }, input = { x: 1, y: 2 }) => post("/runs?wait=true", { id: "r", input });
  const answers = await Promise.all(
    [...instances, ...instances, ...instances].map((it) => send(it)),
  );
  assert.deepEqual(answers.map(({ http }) => http).sort(), [200, 200, 200, 200, 200, 201]);
  assert.ok(answers.every(({ status }) => status === "completed"));
  assert.equal((await send(instances[0], { y: 2, x: 1 })).http, 200);
  assert.equal(refusal(await send(instances[0], "another")), "409 RUN_EXISTS");
  assert.deepEqual(steps.ran, ["a"]);
});

test("runs are listed newest first, in pages and by status", async (t) => {
  const steps = stepping(inOrder(["a"]), ([, input]) => input ?? Promise.reject(new Error("No")));
  const { get, post } = await serve(t, steps);
  for (const id of ["a", "b", "c", "d"])
    await post("/runs?wait=true", { id, input: id === "c" ? null : 1 });
  const list = async (query) => {
    const { runs, next } = await get(`/runs?${query}`);
    return [runs.map(({ id }) => id).join(""), next];
  };
  assert.deepEqual(await list("limit=2"), ["dc", "c"]);
  assert.deepEqual(await list("limit=2&after=c"), ["ba", undefined]);
  assert.deepEqual(await list("status=failed"), ["c", undefined]);
});

test("each waiting call takes one decision, and answers may come while the run goes on", async (t) => {
  const [paid, release] = [[], deferred()];
  t.after(() => release.resolve());
  const pay = tool("pay", async ({ to }) => paid.push(to) && release.promise, {
    requiresApproval: true,
  });
  const replies = script(asks(["pay", { to: "ada" }], ["pay", { to: "bob" }]), says("Done"));
  const { post } = await serve(t, host(assistant({ tools: ["pay"] }), replies, { tools: [pay] }));
  const { suspended } = await post("/runs?wait=true", { id: "r", input: "Pay" });
  const [ada, bob] = suspended.map(({ id }) => id);
  const decide = (approvals, query = "") => post(`/runs/r/decisions${query}`, { approvals });

  assert.equal(refusal(await decide({ [ada]: true, "chat:2:pay": true })), "409 NOT_WAITING");
  assert.deepEqual((await decide({ [ada]: true })).decided, [ada]);
  assert.equal(refusal(await decide({ [ada]: true })), "409 ALREADY_DECIDED");
  const second = decide({ [bob]: false }, "?wait=true");
  release.resolve("paid");
  const { status, result } = await second;
  assert.deepEqual([status, paid], ["completed", ["ada"]]);
  assert.match(toolResults(result).join(), /^paid,.*denied/i);
});

test("approvals that are sent at once, to two instances, all count", async (t) => {
  const [start, ids] = [cluster(t), ["a", "b", "c", "d"]];
  const echoes = harness(agent({ nodes: ids.map((id) => node(id)) }));
  const options = { beforeNode: () => ({ suspend: true }) };
  const instances = [await start(echoes, options), await start(echoes, options)];
  await instances[0].post("/runs?wait=true", { id: "r" });
  const approve = async (id, at) => {
    const approvals = { [id]: true };
    return (await instances[at % 2].post("/runs/r/decisions", { approvals })).http;
  };
  assert.deepEqual(await Promise.all(ids.map(approve)), [200, 200, 200, 200]);
  assert.equal((await instances[0].get("/runs/r?wait=true")).status, "completed");
  assert.deepEqual(echoes.ran.toSorted(), ids);
});

test("a call that is no tool cannot be denied, and one that is uncertain is resolved", async (t) => {
  const steps = stepping(inOrder(["a"]), () => Promise.reject(new Error("No reply")));
  const { post } = await serve(t, steps, { beforeNode: () => ({ suspend: true }) });
  const decide = (body) => post("/runs/r/decisions?wait=true", body);
  await post("/runs?wait=true", { id: "r" });
  assert.equal(refusal(await decide({ approvals: { a: false } })), "409 NODE_REFUSED");
  const { status, uncertain } = await decide({ approvals: { a: true } });
  assert.deepEqual([status, uncertain.map(({ id }) => id)], ["failed", ["a@2"]]);
  assert.equal(refusal(await decide({ approvals: { "a@2": true } })), "409 NOT_WAITING");
  assert.equal((await decide({ resolutions: { "a@2": { output: 7 } } })).result, 7);
});

for (const [where, at] of [
  ["that holds it", 0],
  ["that does not hold it", 1],
]) {
  test(`a cancel at an instance ${where} aborts the call in progress, for good`, async (t) => {
    const [start, steps] = [cluster(t), stepping(inOrder(["a", "b"]), hang)];
    const instances = [await start(steps), await start(steps)];
    await instances[0].post("/runs", { id: "r" });
    await eventually(() => steps.ran.length > 0);
    const { post, get } = instances[at];
    assert.equal(refusal(await post("/runs/r/resume")), "409 RUN_BUSY");
    assert.equal((await post("/runs/r/cancel?wait=true")).status, "cancelled");
    assert.equal(refusal(await post("/runs/r/resume")), "409 RUN_CANCELLED");
    assert.equal((await get("/runs?status=cancelled")).runs.length, 1);
    assert.deepEqual([steps.ran, instances[0].errors], [["a"], []]);
  });
}

test("a fork goes on from a boundary with a changed state", async (t) => {
  const { post } = await serve(t, harness(counting));
  await post("/runs?wait=true", { id: "r", input: 3 });
  const fork = await post("/runs/r/fork", { id: "f", iteration: 1, update: { step: 10 } });
  assert.deepEqual(
    [fork.http, fork.status, fork.forkedFrom],
    [201, "paused", { id: "r", iteration: 1 }],
  );
  assert.deepEqual((await post("/runs/f/resume?wait=true")).result, [1, 11]);
  assert.equal(refusal(await post("/runs/r/fork", { iteration: 9 })), "409 BOUNDARY_NOT_FOUND");
});

test("a run goes on under its recorded definition, unless the served one is asked for", async (t) => {
  const start = cluster(t);
  const beforeNode = ({ id }) => ({ suspend: id === "b" });
  const old = await start(stepping(inOrder(["a", "b"])), { beforeNode });
  for (const id of ["r", "s"]) await old.post("/runs?wait=true", { id, input: 1 });
  const { post } = await start(stepping(inOrder(["a", "b", "c"])));
  const approve = async (id) =>
    (await post(`/runs/${id}/decisions?wait=true`, { approvals: { b: true } })).result;
  assert.deepEqual(await approve("r"), ["b", 1]);
  await post("/runs/s/resume?wait=true", { allowChangedDefinition: true });
  assert.deepEqual(await approve("s"), ["c", 1]);
});

test("a mistaken request is told its cause, and starts nothing", async (t) => {
  const agents = ["one", "two"].map((id) => harness(agent({ nodes: [node("a")] }, { id })));
  const { get, post, remove, store, errors } = await serve(t, agents);
  const start = (text) => post("/runs", `{"agent":"one",${text}}`);
  for (const [answer, expected, cause] of [
    [post("/runs", {}), "400 INVALID_INPUT", /one, two/],
    [post("/runs", { agent: "three" }), "404 AGENT_NOT_FOUND", /one, two/],
    [post("/runs", "{"), "400 INVALID_INPUT", /JSON/],
    [post("/runs", "null"), "400 INVALID_INPUT", /object/],
    [post("/runs", new Uint8Array([0xff])), "400 INVALID_INPUT", /UTF-8/],
    [start('"inptu":1'), "400 INVALID_INPUT", /inptu/],
    [start('"id":"ada/r"'), "400 INVALID_INPUT", /id/],
    [start('"input":12345678901234567891'), "422 UNREADABLE_JSON", /lose digits/],
    [
      start(`"input":${"[".repeat(200_000)}${"]".repeat(200_000)}`),
      "400 INVALID_INPUT",
      /deep|nest/,
    ],
    [post("/runs?wait=1", { agent: "one" }), "400 INVALID_INPUT", /wait/],
    [get("/runs?limit=0"), "400 INVALID_INPUT", /limit/],
    [get("/runs?status=done"), "400 INVALID_INPUT", /completed/],
    [get("/runs/r/events?after=x"), "400 INVALID_INPUT", /after/],
    [get(`/runs/${"x".repeat(300)}`), "404 RUN_NOT_FOUND", /run/],
    [get("/run"), "404 NOT_FOUND", /openapi/],
    [remove("/runs"), "405 METHOD_NOT_ALLOWED", /GET or POST/],
  ]) {
    const { http, error } = await answer;
    assert.equal(refusal({ http, error }), expected, `${cause}`);
    assert.match(error.message, cause);
  }
  assert.deepEqual([await store.list(), errors], [[], []]);
  assert.equal(
    (await post("/runs", '\uFEFF{"agent":"one","input":"\\ud800"}\r\n')).input,
    "\ud800",
  );
});

test("no answer shows a secret, a path or a stack, and the host is told all", async (t) => {
  process.env.SHOP_API_KEY = "plain-looking-words";
  t.after(() => delete process.env.SHOP_API_KEY);
  const thrown = new Error(
    "Refused plain-looking-words by postgres://app:hunter2@db/shop, see '/srv/app/shop.db'\n    at pay (/srv/app/pay.js:3:9)",
  );
  const steps = stepping(inOrder(["a"]), () => Promise.reject(thrown));
  const { get, post, request, store, errors } = await serve(t, steps);
  assert.match((await post("/runs?wait=true", { id: "r" })).error.message, /^Refused /);
  for (const path of ["", "/r", "/r/calls", "/r/events"])
    assert.doesNotMatch(
      await (await request(`/runs${path}`)).text(),
      /looking|hunter2|srv|pay\.js/,
    );

  for (const failure of [thrown, "/srv/app"]) {
    store.get = () => Promise.reject(failure);
    const { http, error } = await get("/runs/r");
    assert.deepEqual([http, error.code, /srv/.test(error.message)], [500, "INTERNAL", false]);
  }
  assert.deepEqual(errors, [thrown, thrown, "/srv/app"]);
});

test("nor do the failures that models and tools report in their outputs", async (t) => {
  process.env.SHOP_API_KEY = "plain-looking-words";
  t.after(() => delete process.env.SHOP_API_KEY);
  const fail = () => {
    throw new Error("Refused plain-looking-words by postgres://app:hunter2@db, see '/srv/shop.db'");
  };
  const own = { status: "failed", error: { code: "MINE", message: "See /srv/mine" } };
  const parts = { tools: [tool("pay", fail)], memory: temporaryMemory(t) };
  const definition = assistant({ tools: ["pay"], thread: "t" });
  const replies = [asks(["pay"]), says("Sorry")];
  const model = () => replies.shift() ?? fail();
  const { post, request } = await serve(t, host(definition, model, parts));
  for (const id of ["tool", "model"]) {
    const run = await post("/runs?wait=true", { id, input: "Pay", metadata: own });
    assert.deepEqual(run.metadata, own);
    for (const path of ["", "/calls", "/events"]
      .map((it) => `/runs/${id}${it}`)
      .concat("/threads/t")) {
      const text = await (await request(path)).text();
      assert.match(text, /Refused/, path);
      assert.doesNotMatch(text, /looking|hunter2|shop\.db/, path);
    }
  }
});

test("a request that waits is told its run's id, or else starts none", async (t) => {
  const steps = stepping(inOrder(["a"], { idempotent: true }), hang);
  const { post, server, store } = await serve(t, steps, { limits: { streams: 1 } });
  const waiting = post("/runs?wait=true", {});
  await eventually(() => steps.ran.length > 0);
  assert.equal(refusal(await post("/runs?wait=true", {})), "429 TOO_MANY_STREAMS");
  const [{ id }, ...others] = await store.list();
  assert.deepEqual(others, []);
  await server.close();
  const answer = await waiting;
  assert.deepEqual([refusal(answer), answer.error.runId], ["424 DRAINING", id]);
});
